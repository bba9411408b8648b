"""Users' files, which may be compressed. The end of the name says how."""

import lzma
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO
from zipfile import BadZipFile, ZipFile

from fsspec.compression import compr
from fsspec.utils import infer_compression

from parser.errors import InputError

SUFFIXES = (".gz", ".xz", ".bz2", ".zip")
ADVICE = f"A compressed file's name must end in {', '.join(SUFFIXES[:-1])} or {SUFFIXES[-1]}."


@contextmanager
def open_decompressed(path: Path) -> Iterator[BinaryIO]:
    """`fsspec.open` would also read a pattern or an address into the name, and it fails on a pipe."""
    kind = infer_compression(path.name)
    with path.open("rb") as file:
        try:
            member = {"filename": _only_member(file, path)} if kind == "zip" else {}
            with compr[kind](file, mode="rb", **member) as stream:
                yield stream
        except (OSError, EOFError, BadZipFile, lzma.LZMAError, zlib.error) as error:
            if kind is None or getattr(error, "errno", None):
                raise
            raise InputError(f"{path} is not a whole {kind} file: {error}") from None


def plain_name(path: Path) -> Path:
    return path.with_suffix("") if path.suffix.lower() in SUFFIXES else path


def _only_member(file: BinaryIO, path: Path) -> str:
    """macOS adds hidden files to an archive, which do not count."""
    names = [n for n in ZipFile(file).namelist() if not n.endswith("/") and not Path(n).name.startswith(".")]
    if len(names) != 1:
        raise InputError(f"{path} holds {len(names)} files, not one. Unpack it, and name the one to read.")
    return names[0]
