"""Models 2: the lexicon lists the root's relations, and has every table."""

from pathlib import Path
from typing import Any


def description(content: dict[str, Any], path: Path) -> None:
    content["lexicon"] = {"roots": ["root"], "characters": [], "tags": [], "traits": [], **content["lexicon"]}
