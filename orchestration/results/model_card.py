"""What a model folder says of itself: `about.json`, and a README for whoever gets it."""

import logging
from collections.abc import Sequence
from pathlib import Path

from orchestration.store.about import About
from parser.config.schema import Config, tags_read_by
from parser.storage import write_atomically
from reports.rendering.tables import markdown_text
from reports.text import counted, listed, metric_text

README = "README.md"
NEEDS = {
    "none": "It reads the words alone, and needs no part-of-speech tags.",
    "predicted": "It reads the words alone, and fills in UPOS with a tagger of its own.",
    "gold": "Its input must have UPOS. Its scores are with gold tags, so expect less from predicted ones.",
}

log = logging.getLogger("arcsweep")


def describe_model(
    folder: Path, configs: Sequence[Config], about: About, scores: dict[str, dict[str, float]]
) -> None:
    """`scores` are by split and metric. A model whose scores have not changed keeps its date and command."""
    earlier, readme = About.stored(folder), folder / README
    if earlier and earlier.scores == scores and readme.exists():
        return
    about = about.model_copy(update={"scores": scores})
    if earlier and readme.exists() and readme.read_bytes() != _readme(configs, earlier).encode():
        log.warning("%s has been edited, and is left with its old scores.", readme)
    else:
        write_atomically(readme, _readme(configs, about))
    about.write(folder)


def _readme(configs: Sequence[Config], about: About) -> str:
    kind = (
        f"An ensemble of {counted(len(configs), 'dependency parser')}"
        if configs[1:]
        else "A dependency parser"
    )
    data = f" for {markdown_text(listed(about.treebanks))}" if about.treebanks else ""
    release = f" The data is from Universal Dependencies {about.release}." if about.release else ""
    scores = [
        f"- On {split}: " + ", ".join(f"{metric_text(name)} {score:.2f}" for name, score in own.items())
        for split, own in about.scores.items()
    ]
    encoders = sorted({config.pretrained for config in configs if config.pretrained_use != "none"})
    needs = [NEEDS[tags_read_by(configs)]]
    if encoders:
        needs.append(f"It needs `arcsweep[transformers]` and the encoder {markdown_text(listed(encoders))}.")
    paragraphs = [
        f"# {kind}{data}",
        f"Made on {about.date[:10]} with arcsweep.{release}",
        *(["The command was:", "    " + " ".join(about.command.splitlines())] if about.command else []),
        *(
            [
                "Scores on gold tokens. Dev chose the model, so its scores are a little high.",
                "\n".join(scores),
            ]
            if scores
            else []
        ),
        "With arcsweep installed, this command parses tokenised CoNLL-U from within this folder:",
        "    arcsweep parse . input.conllu > parsed.conllu",
        "For plain text, add `--input text` if this folder has `tokenizer.udpipe`, and else `--input lines`.",
        " ".join(needs),
        "Versions: " + ", ".join(f"{name} {version}" for name, version in about.versions.items()) + ".",
    ]
    return "\n\n".join(paragraphs) + "\n"
