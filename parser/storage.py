"""Rules for everything that is stored: written whole or not at all, and never overwritten."""

import logging
import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import BinaryIO

from filelock import FileLock, Timeout

from parser.errors import FolderGoneError, InputError, InUseError

LOCK = ".lock"
WRITING = ".writing"  # a second lock, where a writer need not be one that trains

log = logging.getLogger("arcsweep")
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
        partial.unlink(missing_ok=True)  # it may be a link, in a folder that came from someone else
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


@contextmanager
def new_folder(folder: Path, advice: str) -> Iterator[Path]:
    """Gives a hidden folder to fill, which then becomes `folder` in one move."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".", suffix=".partial", dir=folder.parent) as scratch:
        yield (partial := Path(scratch, "new"))
        if folder.exists():
            raise InputError(f"Another process has just made {folder}. {advice}")
        partial.rename(folder)


def remove(path: Path) -> None:
    require_still_ours(path)
    path.unlink(missing_ok=True)


def require_inside(folder: Path, path: Path) -> Path:
    """For a file that is to be copied. Through a link, it could be any file of the user's."""
    if not path.resolve().is_relative_to(folder.resolve()):
        raise InputError(f"{path} is a link that leads out of {folder}. Put the file itself there.")
    return path


def free_name(path: Path, is_free: Callable[[Path], bool]) -> Path:
    """The path itself, or else the first free one of NAME-2, NAME-3 and so on."""
    if is_free(path):
        return path
    other = next(filter(is_free, (path.with_stem(f"{path.stem}-{number}") for number in count(2))))
    log.warning("%s is of other work or may have been edited, so it stays. The new one is %s.", path, other)
    return other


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
