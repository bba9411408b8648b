"""Reading a sweep's own copy of the data, and noticing when that or the originals have changed."""

import hashlib
import json
import logging
import os
from collections.abc import Iterable
from pathlib import Path

from orchestration.store.sweep_ledger import VECTORS, SweepLedger, data_folder
from parser.checksums import is_intact_file
from parser.data.conllu.reading import read_trees
from parser.data.conllu.sentences import Sentence
from parser.data.corpus import Corpus
from parser.data.treebank import checksum, folds_of
from parser.data.vectors import Vectors
from parser.errors import InputError
from parser.text.training import train_tokenizer

FINGERPRINTED_BYTES = 2**26  # all of any treebank, and little of a vector file of gigabytes

log = logging.getLogger("arcsweep")


def load_corpora(ledger: SweepLedger) -> list[Corpus]:
    """One for each dataset."""
    definition = ledger.definition
    by_treebank = []
    for index in range(len(definition.treebanks)):
        vectors, train, dev = (
            _vectors(ledger, index),
            _trees(ledger, "train", index),
            _trees(ledger, "dev", index),
        )
        splits = folds_of([*train, *dev], definition.folds) if definition.folds > 1 else [(train, dev)]
        by_treebank.append([Corpus.build(*split, vectors, definition.preparation) for split in splits])
    return [corpus for fold in zip(*by_treebank, strict=True) for corpus in fold]


def add_tokenizer(ledger: SweepLedger) -> None:
    with ledger.driving():
        train_tokenizer(ledger.folder, _trees(ledger, "train", 0), _trees(ledger, "dev", 0))


def load_gold(ledger: SweepLedger, split: str) -> list[list[Sentence]]:
    """For each dataset, the trees of its `dev` or `holdout`. The folds of a treebank share a holdout."""
    folds, by_treebank = ledger.definition.folds, []
    for index in range(len(ledger.definition.treebanks)):
        trees = _trees(ledger, split, index)
        if split == "dev" and folds > 1:
            by_treebank.append([dev for _, dev in folds_of([*_trees(ledger, "train", index), *trees], folds)])
        else:
            by_treebank.append([trees] * folds)
    return [trees for fold in zip(*by_treebank, strict=True) for trees in fold]


def _trees(ledger: SweepLedger, split: str, treebank: int) -> list[Sentence]:
    folder = ledger.folder / data_folder(treebank)
    trees = read_trees(folder / f"{split}.conllu", stored=True)
    _require(checksum(trees) == ledger.definition.treebanks[treebank].checksums[split], folder, split)
    return trees


def _vectors(ledger: SweepLedger, treebank: int) -> Vectors | None:
    data, folder = ledger.definition.treebanks[treebank], ledger.folder / data_folder(treebank)
    if "vectors" not in data.checksums:
        return None
    _require(is_intact_file(folder / VECTORS), folder, "vectors")
    vectors = Vectors.load(folder / VECTORS)
    is_same = vectors.sha256 == data.checksums["vectors"] and data.kept_vectors in (
        None,
        kept_checksum(vectors),
    )
    _require(is_same, folder, "vectors")
    return vectors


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


def _require(unchanged: bool, folder: Path, part: str) -> None:
    if not unchanged:
        raise InputError(f"The {part} data in {folder} has changed since the sweep began.")
