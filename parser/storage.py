"""Rules for everything that is stored: written whole or not at all, versioned, never overwritten."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

from filelock import FileLock, Timeout

from parser.errors import DamageError, FolderGoneError, InputError, InUseError

LOCK = ".lock"
WRITING = ".writing"  # a second lock, where a writer need not be one that trains

_held: dict[Path, os.stat_result] = {}  # the lock files that this process holds


def user_cache() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "arcsweep"


def write_atomically(path: Path, content: bytes | str) -> None:
    with replacing(path) as file:
        file.write(content.encode() if isinstance(content, str) else content)


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Replace `path`, so that a reader or a crash finds either the old content or the new."""
    require_still_ours(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.partial")
    try:
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        require_still_ours(path)
        error.filename = error.filename or str(path)  # a full disk names no file
        raise
    finally:
        partial.unlink(missing_ok=True)


def remove(path: Path) -> None:
    require_still_ours(path)
    path.unlink(missing_ok=True)


def write_json(path: Path, content: Any) -> None:
    write_atomically(path, json.dumps(content, ensure_ascii=False, indent=1) + "\n")


def read_versioned(path: Path, supported: int) -> dict[str, Any]:
    """A stored JSON object whose `format` this release can read."""
    try:
        content = json.loads(path.read_bytes())
        version = content["format"]
    except (ValueError, KeyError, TypeError) as error:
        raise DamageError(f"{path} is damaged, or was not written by arcsweep: {error}") from None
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
        not folder.is_dir()
        or any(p.name not in (LOCK, WRITING) and p.suffix != ".partial" for p in folder.iterdir())
    ):
        raise InputError(f"{folder} already exists. {advice}")


@contextmanager
def locked(folder: Path, name: str = LOCK, patience: float = 0.5) -> Iterator[None]:
    """Be the only writer of `folder`. The system frees the lock if this process dies.

    The default `patience`, in seconds, outlasts a glance by `is_locked`. One below 0 has no end.
    """
    folder.mkdir(parents=True, exist_ok=True)
    path = folder.absolute() / name
    lock = FileLock(path)
    try:
        lock.acquire(timeout=patience)
    except Timeout:
        raise InUseError(f"{folder} is in use by another arcsweep process.") from None
    _held[path] = path.stat()
    try:
        yield
    finally:
        del _held[path]
        lock.release()


def require_still_ours(path: Path) -> None:
    """A lock does not keep its folder from being deleted, and another run may then take the name."""
    for lock, ours in list(_held.items()):
        if path.absolute().is_relative_to(lock.parent):
            with suppress(FileNotFoundError):
                if os.path.samestat(ours, lock.stat()):
                    continue
            raise FolderGoneError(
                f"{lock.parent} was deleted or moved while in use, so this run has stopped."
            )


def is_locked(folder: Path) -> bool:
    """Whether a process is writing `folder` now. Asking takes no right to write."""
    import fcntl  # not on Windows, where models can still be loaded

    try:
        with (folder / LOCK).open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False
