"""Word vectors from fastText, GloVe and word2vec text files."""

import codecs
import hashlib
import json
import logging
import re
import unicodedata
from collections import Counter
from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice, takewhile
from pathlib import Path

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError, safe_open

from parser.checksums import UNSEALED, require_intact_file, sealed
from parser.data.compression import ADVICE, open_decompressed
from parser.errors import InputError
from parser.storage import write_atomically

HEADER = re.compile(rb"([0-9]+) ([0-9]+)")
NUMBER = re.compile(rb"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?")
ROWS_TO_FIND_WIDTH = 100
MOST_SKIPPED = 0.01  # of the header's rows, for a key that ends in a number. More mean a faulty file
BINARY = (
    "Binary vector files are not read. For fastText's, take the .vec file that is published beside it. "
    "Convert word2vec's with gensim: "
    "KeyedVectors.load_word2vec_format('in.bin', binary=True).save_word2vec_format('out.vec')"
)

log = logging.getLogger("arcsweep")


class _LongRowError(ValueError):
    """A row has a value too many, or else its key ends in a number."""


@dataclass(frozen=True)
class Vectors:
    keys: list[str]
    table: np.ndarray  # float32 [keys, width]
    sha256: str  # of the whole text file, uncompressed

    def save(self, path: Path) -> None:
        keys = np.frombuffer(json.dumps(self.keys).encode(), np.uint8)
        arrays = {"table": self.table, "keys": keys}
        write_atomically(path, sealed(safetensors.numpy.save(arrays, {"sha256": self.sha256, **UNSEALED})))

    @classmethod
    def load(cls, path: Path) -> "Vectors":
        require_intact_file(path)
        try:
            with safe_open(path, "np") as file:
                keys = json.loads(file.get_tensor("keys").tobytes())
                return cls(keys, file.get_tensor("table"), file.metadata()["sha256"])
        except SafetensorError as error:
            raise InputError(f"{path} is damaged: {error}") from None


def read_vectors(path: Path, first: int, wanted: Container[str]) -> Vectors:
    """The file's `first` vectors and those of the `wanted` keys, in one pass. A key's first row wins."""
    digest = hashlib.sha256()

    def rows(lines: Iterable[bytes]) -> Iterator[tuple[int, bytes]]:
        for number, line in enumerate(chain.from_iterable(text.splitlines(True) for text in lines), start=1):
            digest.update(line)
            if row := line.removeprefix(codecs.BOM_UTF8).rstrip().replace(b"\t", b" "):
                yield number, row

    with open_decompressed(path) as file:
        try:
            kept = _select(rows(file), path, first, wanted)
        except InputError:
            if ".bin" in path.suffixes:
                raise InputError(f"{path} is not text. {BINARY}") from None
            raise
    if not kept:
        raise InputError(f"{path} holds no vectors to keep.")
    return Vectors(list(kept), np.stack(list(kept.values())), digest.hexdigest())


def _select(
    rows: Iterator[tuple[int, bytes]], path: Path, first: int, wanted: Container[str]
) -> dict[str, np.ndarray]:
    opening = list(islice(rows, ROWS_TO_FIND_WIDTH))
    if not opening:
        return {}
    if header := HEADER.fullmatch(opening[0][1]):
        promised, width = int(header[1]), int(header[2])
        del opening[0]
    else:
        promised, width = 0, Counter(_trailing_numbers(row) for _, row in opening).most_common(1)[0][0]
    if not width:
        raise InputError(
            f"{path} is not a UTF-8 text file of vectors, with a word and its values on each line. "
            f"{ADVICE} {BINARY}"
        )
    kept: dict[str, np.ndarray] = {}
    count = cut = 0
    long_rows: list[str] = []  # the fault of each
    for number, row in chain(opening, rows):
        count += 1
        try:
            key, values = _split(row, width)
            if key is None:
                cut += 1
            elif key not in kept and (len(kept) < first or key in wanted):
                kept[key] = _values(values)
        except _LongRowError as error:
            long_rows.append(f"{path}, line {number}: {error}")
            if len(long_rows) > MOST_SKIPPED * promised:
                raise InputError(long_rows[0]) from None
        except ValueError as error:
            raise InputError(f"{path}, line {number}: {error}") from None
    if count < promised:
        raise InputError(
            f"{path} holds {count:,} vectors, but its header says {promised:,}. Download it again. "
            "If you have shortened it, delete its first line."
        )
    for skipped, ending in ((cut, "within a character"), (len(long_rows), "in a number")):
        if skipped:
            log.warning("%s: skipped %d of %d rows, whose key ends %s.", path, skipped, count, ending)
    return kept


def _trailing_numbers(row: bytes) -> int:
    return len(list(takewhile(NUMBER.fullmatch, reversed(row.split(b" ")[1:]))))


def _split(row: bytes, width: int) -> tuple[str | None, bytes]:
    """A row's key, which may hold spaces, and its values as text.

    word2vec cuts a long key after so many bytes. One that is cut within a character is None.
    """
    found = row.count(b" ")
    key = row[: row.index(b" ")] if found == width else row.rsplit(b" ", width)[0]
    values = row[len(key) + 1 :]
    try:
        text, used = codecs.utf_8_decode(key, "strict", False)
        values.decode()
    except UnicodeDecodeError:
        raise ValueError(f"not UTF-8 text. Save the file as UTF-8. {BINARY}") from None
    if found < width or (found > width and _ends_in_a_value(key, values)):
        fault = ValueError if found < width else _LongRowError
        raise fault(f"expected a word and {width} values with one space between, found {found} values.")
    return unicodedata.normalize("NFC", text) if used == len(key) else None, values


def _ends_in_a_value(key: bytes, values: bytes) -> bool:
    """Tells a row that is too long from a key such as `route 66`, as far as that can be done."""
    start, _, last = key.rpartition(b" ")
    if not last:  # two spaces in a row, unless the key is itself a space
        return bool(start)
    return bool(NUMBER.fullmatch(last)) and (b"." in last or b"." not in values)


def _values(text: bytes) -> np.ndarray:
    try:
        values = np.array(text.split(b" "), dtype=np.float32)
    except ValueError:
        wrong = next(value for value in text.split(b" ") if not NUMBER.fullmatch(value))
        raise ValueError(f"{wrong.decode()!r} is not a number.") from None
    if not np.isfinite(values).all():
        raise ValueError("a value is not finite.")
    return values
