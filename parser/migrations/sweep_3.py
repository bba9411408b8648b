"""Sweeps 3: a trial's size leaves out its tagger."""

from pathlib import Path
from typing import Any


def trial(content: dict[str, Any], path: Path) -> None:
    if content["config"].get("tags") == "predicted":
        content["parameters"] = None  # a report counts them again
