"""From the public API's plain arguments to the inner packages' types."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from parser.data.treebank import DEMO, Treebank
from parser.errors import InputError

Location = str | PathLike[str]


def path(location: Location) -> Path:
    return Path(location).expanduser()


def optional_path(location: Location | None) -> Path | None:
    return None if location is None else path(location)


def name_or_path(given: Location) -> str | Path:
    """A text may be a shipped name. A path object never is."""
    return given if isinstance(given, str) and not given.startswith("~") else path(given)


def treebank_of(
    treebank: Location | None,
    train: Location | None,
    dev: Location | None,
    test: Location | None,
    share: float,
) -> Treebank:
    location = DEMO if treebank == DEMO else optional_path(treebank)
    return Treebank(location, optional_path(train), optional_path(dev), optional_path(test), share)


def changes_of(overrides: Mapping[str, Any] | None, epochs: int | None) -> dict[str, Any]:
    require_at_least(1, epochs=epochs)
    return {**(overrides or {}), **({} if epochs is None else {"epochs": epochs})}


def require_at_least(least: int, **counts: int | None) -> None:
    for name, count in counts.items():
        if count is not None and count < least:
            raise InputError(f"--{name.replace('_', '-')} is {count}, but must be at least {least}.")
