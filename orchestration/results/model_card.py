"""What a model folder says of itself: `about.json`, and a README for whoever gets it."""

import hashlib
import logging
import os
import re
import shlex
from collections.abc import Sequence
from pathlib import Path

from orchestration.store.about import About
from parser.config.schema import Config, tags_read_by
from parser.storage import write_atomically
from parser.text.training import TOKENIZER
from reports.rendering.tables import Cell, Table, markdown_text
from reports.text import counted, listed, metric_text, speed_text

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
    if readme.exists() and not has_unedited_card(folder):
        log.warning("%s has been edited, so the new scores go to %s.", readme, NEW_README)
        readme = folder / NEW_README
    about = about.model_copy(update={"command": about.command and _without_paths(about.command)})
    write_atomically(readme, card := _readme(configs, about, (folder / TOKENIZER).exists()).encode())
    about.model_copy(update={"card": hashlib.sha256(card).hexdigest()}).write(folder)


def has_unedited_card(folder: Path) -> bool:
    about, readme = About.stored(folder), folder / README
    return (
        about is not None
        and readme.is_file()
        and hashlib.sha256(readme.read_bytes()).hexdigest() == about.card
    )


def _without_paths(command: str) -> str:
    """Only the last part of each is left. A name on the hub is no path."""
    words = []
    for word in shlex.split(command):
        key, sign, value = word.partition("=") if re.match(r"[\w-]+=", word) else ("", "", word)
        is_path = value.startswith(("/", "~", ".")) or os.path.lexists(value.partition("/")[0])
        words.append(key + sign + ((Path(value).name or value) if is_path else value))
    return shlex.join(words)


def _readme(configs: Sequence[Config], about: About, has_tokenizer: bool) -> str:
    kind = (
        f"An ensemble of {counted(len(configs), 'dependency parser')}"
        if configs[1:]
        else "A dependency parser"
    )
    data = f" for {markdown_text(listed(about.treebanks))}" if about.treebanks else ""
    versions = ", ".join(f"{name} {version}" for name, version in about.versions.items())
    paragraphs = [
        f"# {kind}{data}",
        "## How to use it",
        *_use(configs, about, has_tokenizer),
        "## How well it works",
        *_scores(about),
        *(["## What it learned from", _credits(about)] if about.credits else []),
        "## How it was made",
        f"Made on {about.date[:10]} with {versions or 'arcsweep'}.",
        *(["The command was:", "    " + " ".join(about.command.splitlines())] if about.command else []),
    ]
    return "\n\n".join(paragraphs) + "\n"


def _use(configs: Sequence[Config], about: About, has_tokenizer: bool) -> list[str]:
    tags, commands = tags_read_by(configs), ["arcsweep parse . input.conllu > parsed.conllu"]
    if tags != "gold":
        commands.append(
            f"arcsweep parse . input.txt --input {'text' if has_tokenizer else 'lines'} > parsed.conllu"
        )
    needs = [
        NEEDS[tags],
        *["It has no tokeniser, so its text needs a sentence a line, and spaces between words."]
        * (tags != "gold" and not has_tokenizer),
    ]
    if encoders := [
        credit.name for credit in about.credits if credit.kind == "encoder" and not credit.through
    ]:
        needs.append(f"It needs `transformers`, and the encoder {markdown_text(listed(encoders))}.")
    return [
        "Install arcsweep, or its light wheel arcsweep-parse. Then, from within this folder:",
        "\n".join(f"    {command}" for command in [*commands, "arcsweep serve ."]),
        " ".join(needs),
    ]


def _scores(about: About) -> list[str]:
    lines = [
        f"- On {split}: " + ", ".join(f"{metric_text(name)} {score:.2f}" for name, score in own.items())
        for split, own in about.scores.items()
    ]
    columns = [
        name.upper() + ("" if score is None else f" ({score:.1f}% right)")
        for name, score in about.columns.items()
    ]
    if columns:
        sample = "Those figures are from a sample of dev." * any(about.columns.values())
        lines.append(f"- Besides HEAD and DEPREL it fills {listed(columns)}. {sample}".strip())
    if about.words_per_second:
        lines.append(
            f"- It parsed about {speed_text(about.words_per_second)} on one core, where it was made."
        )
    opening = "Scores on gold tokens. Dev chose the model, so its scores are a little high."
    return [opening, "\n".join(lines), *map(markdown_text, about.notes)]


def _credits(about: About) -> str:
    rows: list[list[Cell]] = [
        [
            credit.kind + (f", through its {credit.through}" if credit.through else ""),
            credit.name,
            credit.release,
            credit.size,
            credit.licence or "not stated",
        ]
        for credit in about.credits
    ]
    caption = "Releases and licences are as each source's own files state them."
    return Table("credits", caption, ["Kind", "Name", "Release", "Size", "Licence"], rows).markdown().strip()
