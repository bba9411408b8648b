"""Lifts stored work of an earlier format to today's as it is read. No other code knows of earlier formats.

Each file is one step, and is named after the format that it leads to. It works on plain JSON or YAML values,
and changes nothing on disk. A format that only added optional fields has no step.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from parser.errors import DamageError, InputError
from parser.migrations import (
    about_2,
    config_2,
    final_3,
    model_2,
    model_3,
    sweep_3,
    sweep_5,
    sweep_6,
    tables_2,
    test_uses_3,
)

Step = Callable[[dict[str, Any], Path], None]  # changes the content of the file at that path

# For each kind of file, the steps by the format that they lead to. The last is today's, or else 1 is.
STEPS: dict[str, dict[int, Step]] = {
    "config": {2: config_2.config},
    "model.json": {2: model_2.description, 3: model_3.description},
    "about.json": {2: about_2.about},
    "training.json": {2: model_3.training},
    "final.json": {3: final_3.final},
    "test-uses.json": {3: test_uses_3.uses},
    "sweep.json": {5: sweep_5.definition, 6: sweep_6.definition},
    "trial.json": {3: sweep_3.trial, 5: sweep_5.trial},
    "confirmation.json": {5: sweep_5.confirmation},
    "ensemble.json": {5: sweep_5.ensemble},
    "warm-start.json": {5: sweep_5.warm_start},
    "sweep-id.json": {5: sweep_5.result_files},
    ".arcsweep-tables.json": {2: tables_2.table_files},
}


def stamped(kind: str, content: dict[str, Any]) -> dict[str, Any]:
    """The content with today's format number, to be stored."""
    return {"format": max(STEPS.get(kind, [1])), **content}


def lifted(kind: str, stored: Any, path: Path) -> dict[str, Any]:
    """What was read from `path`, in today's format and without its format number."""
    latest = max(STEPS.get(kind, [1]))
    try:
        content = {**stored}
        if (version := str(content.pop("format"))) not in map(str, range(1, latest + 1)):
            raise InputError(
                f"{path} has format {version:.20}, and this release reads formats up to {latest}. "
                "Upgrade arcsweep."
            )
        for target, step in STEPS.get(kind, {}).items():
            if int(version) < target:
                step(content, path)
    except (AttributeError, LookupError, TypeError) as error:
        raise DamageError(f"{path} is damaged, or was not written by arcsweep: {error}") from None
    return content
