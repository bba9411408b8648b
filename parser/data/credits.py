"""What a model learned from, as each source's own files state it. No path is kept."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

STATED = re.compile(r"^licen[sc]e: *(\S.{0,199})", re.IGNORECASE | re.MULTILINE)  # as UD and the hub write it
MOST_READ = 200_000  # bytes of a README


class Credit(BaseModel, frozen=True, extra="forbid"):
    kind: Literal["treebank", "text", "vectors", "encoder"]
    name: str
    release: str | None = None
    size: str | None = None  # with its unit
    licence: str | None = None
    through: Literal["parent", "teacher"] | None = None  # the model that learned from it, if not this one


def licence_in(folder: Path) -> str | None:
    """From the README's metadata, or else the first line of the licence's own file."""
    for text in _texts(folder.glob("README*")):
        if found := STATED.search(text):
            return found[1].strip()
    firsts = (text.strip().partition("\n")[0][:200].strip() for text in _texts(folder.glob("LICEN[SC]E*")))
    return next(firsts, None) or None


def _texts(files: Iterable[Path]) -> Iterable[str]:
    for file in sorted(file for file in files if file.is_file()):
        with file.open("rb") as stream:
            yield stream.read(MOST_READ).decode(errors="replace")


def passed_on(credits: Iterable[Credit], through: str) -> list[Credit]:
    return [credit.model_copy(update={"through": credit.through or through}) for credit in credits]
