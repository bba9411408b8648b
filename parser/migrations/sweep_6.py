"""Sweeps 6: the scheduler takes the place of `pruning` and `fit_epochs`."""

from pathlib import Path
from typing import Any


def definition(content: dict[str, Any], path: Path) -> None:
    content["space"].pop("pruning", None)
    content["fills_time"] = content["space"].pop("fit_epochs", False)
