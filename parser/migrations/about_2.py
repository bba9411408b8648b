"""about.json 2: the checksum of a model's card, by which an edited one is told."""

import hashlib
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

# The card as format 1 wrote it, with any values
CARD = re.compile(
    r"# (A dependency parser|An ensemble of \d+ dependency parsers)( for .*)?\n\n"
    r"Made on [\d-]+ with arcsweep\.( The data is from Universal Dependencies [\d.]+)?\n\n"
    r"(The command was:\n\n    arcsweep .*\n\n)?"
    r"(Scores on gold tokens\. Dev chose the model, so its scores are a little high\.\n\n"
    r"(- On (dev|test): [A-Z\d., ]+\n)+\n)?"
    r"((Training|Scoring) (left out|kept any) [^.]*\.\n\n)*"
    r"With arcsweep installed, this command parses tokenised CoNLL-U from within this folder:\n\n"
    r"    arcsweep parse \. input\.conllu > parsed\.conllu\n\n"
    r"(For plain text, add `--input text` [^\n]* `--input lines`\.\n\n)?"
    r"(It reads the words alone, [^.]*|Its input must have UPOS\. [^.]*)\.( It needs `arcsweep.*)?\n\n"
    r"Versions: [\w+., ]*\.\n"
)


def about(content: dict[str, Any], path: Path) -> None:
    with suppress(OSError):
        if CARD.fullmatch((card := path.with_name("README.md").read_bytes()).decode(errors="replace")):
            content["card"] = hashlib.sha256(card).hexdigest()
