"""The page at `/`: a form, and the trees of its text. It has no script, and asks for nothing else."""

import base64
import re
from collections.abc import Mapping, Sequence

from arcsweep.serving.protocol import Served
from parser.data.conllu.sentences import Sentence, format_sentences
from parser.model.predictor import CONFIDENCE
from reports.rendering.pages import TEMPLATES
from reports.rendering.trees import Drawing

UNSURE = 0.8  # the chance of being right, under which an arc is marked
MOST_DRAWN, LONGEST_DRAWN = 200, 200  # sentences, and words
INPUTS = {
    "text": "Running text",
    "sentences": "A sentence a line",
    "horizontal": "A sentence a line, with spaces between all words",
    "conllu": "CoNLL-U",
}
HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; img-src data:; "
    "form-action 'self'",
    "Cache-Control": "no-store",
}
CHANCE = re.compile(rf"{CONFIDENCE}=([\d.]+)$")


def as_call(models: Mapping[str, Served], form: Mapping[str, str]) -> dict[str, str]:
    """The form's fields as UDPipe's parameters."""
    model, kind = models.get(form.get("model", "")) or next(iter(models.values())), form.get("input", "text")
    steps = {"text": {"tokenizer": ""}, "sentences": {"tokenizer": "presegmented"}}.get(kind, {"input": kind})
    return steps | {
        "data": form.get("data", ""),
        "model": model.name,
        "tagger": "",
        "parser": "confidence" * model.is_calibrated,
    }


def page(
    models: Mapping[str, Served], form: Mapping[str, str], parsed: Sequence[Sentence] = (), fault: str = ""
) -> str:
    tokenizes = any("tokenizer" in model.features for model in models.values())
    inputs = {kind: text for kind, text in INPUTS.items() if tokenizes or kind in ("horizontal", "conllu")}
    name, trees = as_call(models, form)["model"], [tree for tree in parsed if len(tree)]
    return TEMPLATES.get_template("serve.html").render(
        models=list(models),
        model=name,
        inputs=inputs,
        input=form.get("input") or ("text" if "tokenizer" in models[name].features else "horizontal"),
        data=form.get("data", "").encode(errors="replace").decode(),
        fault=fault.encode(errors="replace").decode(),
        conllu=base64.b64encode(format_sentences(parsed).encode()).decode(),
        unsure=UNSURE * models[name].is_calibrated,
        sentences=len(trees),
        trees=[_drawing(tree) for tree in trees[:MOST_DRAWN] if len(tree) <= LONGEST_DRAWN],
    )


def _drawing(tree: Sentence) -> Drawing:
    chances = [found[1] if (found := CHANCE.search(misc)) else "" for misc in tree.column("MISC")]
    return Drawing.of(tree, [float(chance or 1) < UNSURE for chance in chances], chances)
