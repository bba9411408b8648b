"""Rules for everything that is stored: written whole or not at all, versioned, never overwritten."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from parser.errors import InputError

LOCK = ".lock"


def write_atomically(path: Path, content: bytes | str) -> None:
    """Replace `path`, so that a reader or a crash finds either the old content or the new."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.partial")
    try:
        with partial.open("wb") as file:
            file.write(content.encode() if isinstance(content, str) else content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        error.filename = error.filename or str(path)  # a full disk names no file
        raise
    finally:
        partial.unlink(missing_ok=True)


def write_json(path: Path, content: Any) -> None:
    write_atomically(path, json.dumps(content, ensure_ascii=False, indent=1) + "\n")


def read_versioned(path: Path, supported: int) -> dict[str, Any]:
    """A stored JSON object whose `format` this release can read."""
    try:
        content = json.loads(path.read_bytes())
        version = content["format"]
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path} is damaged, or was not written by arcsweep: {error}") from None
    check_format(version, supported, path)
    return content


def check_format(version: object, supported: int, source: Path | str) -> None:
    if str(version) not in {str(known) for known in range(1, supported + 1)}:
        raise InputError(
            f"{source} has format {version}, and this release reads formats up to {supported}. "
            "Upgrade arcsweep."
        )


def require_unused(folder: Path, advice: str) -> None:
    """Refuse a path that holds anything. What a write that was cut short leaves behind does not count."""
    if folder.exists() and (
        not folder.is_dir() or any(p.name != LOCK and p.suffix != ".partial" for p in folder.iterdir())
    ):
        raise InputError(f"{folder} already exists. {advice}")


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Be the only writer of `folder`. The system frees the lock if this process dies."""
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / LOCK)
    try:
        lock.acquire(timeout=0.5)  # outlasts a glance by `is_locked`
    except Timeout:
        raise InputError(f"{folder} is in use by another arcsweep process.") from None
    try:
        yield
    finally:
        lock.release()


def is_locked(folder: Path) -> bool:
    """Whether a process is writing `folder` now."""
    if not os.access(folder, os.W_OK):
        return False
    try:
        with FileLock(folder / LOCK, timeout=0):
            return False
    except Timeout:
        return True
