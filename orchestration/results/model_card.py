"""What a model folder says of itself: `about.json`, and a README for whoever gets it."""

import logging
from collections.abc import Sequence
from pathlib import Path

from orchestration.store.about import About
from parser.config.schema import Config, tags_read_by
from parser.storage import write_atomically
from reports.rendering.tables import markdown_text
from reports.text import counted, listed, metric_text

README, NEW_README = "README.md", "README.new.md"
NEEDS = {
    "none": "It reads the words alone, and needs no part-of-speech tags.",
    "predicted": "It reads the words alone, and fills in UPOS with a tagger of its own.",
    "gold": "Its input must have UPOS. Its scores are with gold tags, so expect less from predicted ones.",
}

log = logging.getLogger("arcsweep")


def write_card(folder: Path, configs: Sequence[Config], about: About) -> None:
    """A model whose scores have not changed keeps its date and command. A README that was edited stays."""
    earlier, readme = About.stored(folder), folder / README
    if earlier and earlier.scores == about.scores and readme.exists():
        return
    if readme.exists() and not has_unedited_card(folder, configs):
        log.warning("%s has been edited, so the new scores go to %s.", readme, NEW_README)
        readme = folder / NEW_README
    write_atomically(readme, _readme(configs, about))
    about.write(folder)


def has_unedited_card(folder: Path, configs: Sequence[Config]) -> bool:
    about, readme = About.stored(folder), folder / README
    return about is not None and readme.is_file() and readme.read_bytes() == _readme(configs, about).encode()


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
        *about.notes,
        "With arcsweep installed, this command parses tokenised CoNLL-U from within this folder:",
        "    arcsweep parse . input.conllu > parsed.conllu",
        "For plain text, add `--input text` if this folder has `tokenizer.udpipe`, and else `--input lines`.",
        " ".join(needs),
        "Versions: " + ", ".join(f"{name} {version}" for name, version in about.versions.items()) + ".",
    ]
    return "\n\n".join(paragraphs) + "\n"
