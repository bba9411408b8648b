"""A hidden list that tells the files that we wrote into a folder from those that the user added or edited."""

import hashlib
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel

from parser.errors import DamageError, InputError
from parser.records import read_record, write_record
from parser.storage import write_atomically
from reports.rendering.files import DOCUMENT

TABLES_LIST = ".arcsweep-tables.json"
COMPILED = {f"{DOCUMENT}.{end}" for end in ("aux", "log", "pdf")}  # what LaTeX leaves, which stays


class Listing(BaseModel):
    subjects: list[str] = []  # the ids of the sweep or the `final` runs that the files are of
    files: list[str] = []  # each a path from the folder, and a checksum


class OwnFiles:
    def __init__(self, file: Path, subjects: list[str]) -> None:
        """Files that were written for other subjects are not ours."""
        self.file, self.subjects, self.entries, self.is_listed = file, subjects, set[str](), False
        with suppress(FileNotFoundError, NotADirectoryError, DamageError):
            if set((listing := read_record(Listing, file)).subjects) <= set(subjects):
                self.entries, self.is_listed = set(listing.files), True

    def __contains__(self, path: Path) -> bool:
        return path.is_file() and self._entry(path, path.read_bytes()) in self.entries

    def add(self, contents: Mapping[Path, bytes]) -> None:
        """Before they are written, so that a stop half-way leaves both the old and the new files ours."""
        self.entries |= {self._entry(path, content) for path, content in contents.items()}
        write_record(self.file, Listing(subjects=self.subjects, files=sorted(self.entries)))

    def _entry(self, path: Path, content: bytes) -> str:
        return f"{path.relative_to(self.file.parent).as_posix()} {hashlib.sha256(content).hexdigest()}"


def _earlier_tables(folder: Path, own: OwnFiles) -> list[Path]:
    """Refuses a folder that holds anything else, such as another sweep's tables, or one that was edited."""
    present = sorted(folder.iterdir()) if folder.exists() else []
    files = [path for path in present if not path.name.startswith(".") and path.name not in COMPILED]
    if others := [path for path in files if path not in own]:
        raise InputError(
            f"{folder} holds files that are not this report's tables as it wrote them, such as "
            f"{others[0].name}. Choose another --tables."
        )
    return files


def replace_tables(folder: Path, subjects: list[str], tables: dict[str, str]) -> None:
    own = OwnFiles(folder / TABLES_LIST, subjects)
    earlier = _earlier_tables(folder, own)
    contents = {folder / name: text.encode() for name, text in tables.items()}
    own.add(contents)
    for path, content in contents.items():
        write_atomically(path, content)
    for path in set(earlier) - contents.keys():
        path.unlink()
