"""Reading a sweep's own copy of the data, and noticing when that or the originals have changed."""

import hashlib
import json
import logging
import os
from collections.abc import Iterable
from pathlib import Path

from orchestration.store.sweep_ledger import DEV, TRAIN, VECTORS, SweepLedger
from parser.checksums import is_intact_file
from parser.data.conllu.reading import read_trees
from parser.data.conllu.sentences import Sentence
from parser.data.corpus import Corpus
from parser.data.treebank import checksum
from parser.data.vectors import Vectors
from parser.errors import InputError

FINGERPRINTED_BYTES = 2**26  # all of any treebank, and little of a vector file of gigabytes

log = logging.getLogger("arcsweep")


def load_corpus(ledger: SweepLedger) -> Corpus:
    folder, definition = ledger.folder, ledger.definition
    vectors = None
    if "vectors" in definition.checksums:
        _require(is_intact_file(folder / VECTORS), ledger, "vectors")
        vectors = Vectors.load(folder / VECTORS)
    train, dev = (read_trees(folder / name, stored=True) for name in (TRAIN, DEV))
    corpus = Corpus.build(train, dev, vectors, definition.preparation)
    for part, found in corpus.checksums.items():
        _require(found == definition.checksums[part], ledger, part)
    if vectors and definition.kept_vectors:
        _require(kept_checksum(vectors) == definition.kept_vectors, ledger, "vectors")
    return corpus


def load_gold(ledger: SweepLedger, split: str) -> list[Sentence]:
    """The trees of `dev` or `holdout`."""
    trees = read_trees(ledger.folder / "data" / f"{split}.conllu", stored=True)
    _require(checksum(trees) == ledger.definition.checksums[split], ledger, split)
    return trees


def kept_checksum(vectors: Vectors) -> str:
    digest = hashlib.sha256(json.dumps(vectors.keys).encode())
    digest.update(vectors.table.data)
    return digest.hexdigest()


def fingerprints(files: Iterable[Path], sweep: Path) -> dict[str, str]:
    found = {os.path.relpath(file.resolve(), sweep.resolve()): file for file in files if file.is_file()}
    return {name: _fingerprint(file) for name, file in found.items() if name.isprintable()}


def warn_of_changed_sources(ledger: SweepLedger) -> None:
    definition = ledger.definition
    for what, sources in {"data": definition.sources, "space": definition.space_files}.items():
        for name, expected in sources.items():
            file = (ledger.folder / name).resolve()
            if os.access(file, os.R_OK) and file.is_file() and _fingerprint(file) != expected:
                log.warning(
                    "%s has changed since the sweep began. The sweep goes on with its own copy of the "
                    "old %s, so that its trials compare. For the new %s, start another with "
                    "--warm-start.",
                    *(file, what, what),
                )


def _fingerprint(file: Path) -> str:
    with file.open("rb") as stream:
        return f"{file.stat().st_size}:{hashlib.sha256(stream.read(FINGERPRINTED_BYTES)).hexdigest()}"


def _require(unchanged: bool, ledger: SweepLedger, part: str) -> None:
    if not unchanged:
        raise InputError(f"The {part} data in {ledger.folder / 'data'} has changed since the sweep began.")
