"""The folder that `report --tables` fills. A hidden list tells the report's files from the user's own."""

import hashlib
from contextlib import suppress
from pathlib import Path

from parser.errors import DamageError, InputError
from parser.storage import read_versioned, write_atomically, write_json
from reports.rendering.files import DOCUMENT

FORMAT = 1
LIST = ".arcsweep-tables.json"
KINDS = (
    "leaderboard",
    "confirmation",
    "differences",
    "settings",
    "grid",
    "one-factor",
    "errors-",
    "failures",
)
COMPILED = {f"{DOCUMENT}.{end}" for end in ("aux", "log", "pdf")}  # what LaTeX leaves, which stays
LATEX_START = b"\\begin{table}\n\\centering\n\\begin{tabular}"


def earlier_tables(folder: Path) -> list[Path]:
    """Refuses a folder that holds anything else, such as a table that the user has edited."""
    present = sorted(folder.iterdir()) if folder.exists() else []
    files = [path for path in present if not path.name.startswith(".") and path.name not in COMPILED]
    listed = None
    with suppress(FileNotFoundError, DamageError):
        listed = read_versioned(folder / LIST, FORMAT)["files"]
    for path in files:
        if not path.is_file() or not (
            _is_unlisted_table(path) if listed is None else _digest(path.read_bytes()) in listed
        ):
            raise InputError(
                f"{folder} holds files that are not a report's tables as it wrote them, such as {path.name}. "
                "Choose another --tables."
            )
    return files


def replace_tables(folder: Path, tables: dict[str, str]) -> None:
    """Until the end, the list has both the old and the new, so that a stop half-way does no harm."""
    earlier, digests = earlier_tables(folder), [_digest(text.encode()) for text in tables.values()]
    write_json(
        folder / LIST, {"format": FORMAT, "files": digests + [_digest(p.read_bytes()) for p in earlier]}
    )
    for name, text in tables.items():
        write_atomically(folder / name, text)
    for path in earlier:
        if path.name not in tables:
            path.unlink()
    write_json(folder / LIST, {"format": FORMAT, "files": digests})


def _is_unlisted_table(path: Path) -> bool:
    """A release that kept no list wrote each table in three formats."""
    trio = markdown, latex, _ = [path.with_suffix(suffix) for suffix in (".md", ".tex", ".csv")]
    if not path.name.startswith(KINDS) or path not in trio or not all(each.is_file() for each in trio):
        return False
    return latex.read_bytes().startswith(LATEX_START) and b"\n| ---" in markdown.read_bytes()


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
