"""When, how and from what data a sweep, a model or a `final` folder was made."""

import platform
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from itertools import chain
from pathlib import Path
from typing import Self

from pydantic import BaseModel

from orchestration.store.command import COMMAND
from parser.data.credits import Credit
from parser.data.description import DataRecord
from parser.errors import DamageError
from parser.records import read_record, write_record
from reports.text import labelled_note, overlap_notes

ABOUT = "about.json"
PACKAGES = ["arcsweep", "torch", "numba", "ray", "optuna", "mlflow"]


class About(BaseModel):
    date: str  # in ISO 8601
    command: str | None = None  # None for a call from Python
    treebanks: list[str] = []
    release: str | None = None  # of UD, if the data tells it
    versions: dict[str, str] = {}
    scores: dict[str, dict[str, float]] = {}  # of a model, by split and metric
    notes: list[str] = []  # that must go with those
    # Of a model alone
    credits: list[Credit] = []
    columns: dict[str, float | None] = {}  # that it fills, each with its accuracy on a sample of dev
    words_per_second: float | None = None  # on one CPU thread, where it was made
    card: str | None = None  # the checksum of the README that was written with this

    @classmethod
    def now(cls, data: Sequence[DataRecord]) -> Self:
        releases = {own.release for own in data}
        notes: Iterable[str] = (
            note for own in data for note in overlap_notes(own.overlap, own.keep_overlap, own.unscored)
        )
        notes = chain(
            notes, (labelled_note(own.teacher, own.words["labelled"]) for own in data if own.teacher)
        )
        return cls(
            date=_text(datetime.now(UTC)),
            command=COMMAND.get(),
            treebanks=list(dict.fromkeys(own.name for own in data if own.name)),
            release=releases.pop() if len(releases) == 1 else None,
            versions=versions(),
            notes=list(dict.fromkeys(notes)),
        )

    @classmethod
    def stored(cls, folder: Path) -> Self | None:
        with suppress(FileNotFoundError, DamageError):
            return read_record(cls, folder / ABOUT)
        return None

    @classmethod
    def of(cls, record: Path, treebanks: Sequence[str] = ()) -> Self:
        """Of the record's folder. Without a file of its own, the date is that of the record's file."""
        written = datetime.fromtimestamp(record.stat().st_mtime, UTC)
        return cls.stored(record.parent) or cls(date=_text(written), treebanks=list(treebanks))

    def write(self, folder: Path) -> None:
        write_record(folder / ABOUT, self)


def _text(moment: datetime) -> str:
    return moment.isoformat(timespec="seconds")


@cache
def versions() -> dict[str, str]:
    """A single model trains without some of the packages."""
    found = {"python": platform.python_version()}
    for package in PACKAGES:
        with suppress(PackageNotFoundError):
            found[package] = version(package)
    return found
