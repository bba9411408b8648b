"""Reading a sweep's own copy of the data, and noticing when that or the originals have changed."""

import hashlib
import json
import logging
import os
from collections.abc import Iterable
from pathlib import Path

from orchestration.store.sweep_ledger import TEXT, VECTORS, SweepLedger, data_folder
from parser.checksums import is_intact_file
from parser.data.conllu.reading import read_trees
from parser.data.conllu.sentences import Sentence
from parser.data.dataset import Dataset
from parser.data.plain_text import PlainText
from parser.data.treebank import checksum
from parser.data.vectors import Vectors
from parser.errors import InputError

FINGERPRINTED_BYTES = 2**26  # all of any treebank, and little of a vector file of gigabytes

log = logging.getLogger("arcsweep")


def load_datasets(ledger: SweepLedger) -> list[Dataset]:
    """The first fold of every treebank, then the second, and so on."""
    by_treebank = []
    for index, record in enumerate(ledger.definition.treebanks):
        train, dev = (_trees(ledger, split, index) for split in ("train", "dev"))
        extra = {name: _trees(ledger, f"extra-{n}", index) for n, name in enumerate(record.extra_names, 1)}
        labelled = _trees(ledger, "labelled", index) if "labelled" in record.checksums else []
        dataset = Dataset(record, train, dev, extra=extra, vectors=_vectors(ledger, index), labelled=labelled)
        by_treebank.append(dataset.folds(ledger.definition.folds))
    return [dataset for fold in zip(*by_treebank, strict=True) for dataset in fold]


def load_text(ledger: SweepLedger) -> PlainText:
    folder = ledger.folder / data_folder(0)
    text = PlainText.loads((folder / TEXT).read_bytes().decode(errors="replace"))
    _require(text.checksum == ledger.definition.data.checksums["text"], folder, "text")
    return text


def load_gold(ledger: SweepLedger, split: str) -> list[list[Sentence]]:
    """For each dataset, the trees of its `dev` or `holdout`. The folds of a treebank share a holdout."""
    if split == "dev" and ledger.definition.folds > 1:
        return [dataset.dev for dataset in load_datasets(ledger)]
    return [
        _trees(ledger, split, i) for i in range(len(ledger.definition.treebanks))
    ] * ledger.definition.folds


def _trees(ledger: SweepLedger, split: str, treebank: int) -> list[Sentence]:
    record, folder = ledger.definition.treebanks[treebank], ledger.folder / data_folder(treebank)
    trees = read_trees(folder / f"{split}.conllu", stored=True, partial=record.partial)
    _require(checksum(trees) == record.checksums[split], folder, split)
    return trees


def _vectors(ledger: SweepLedger, treebank: int) -> Vectors | None:
    record, folder = ledger.definition.treebanks[treebank], ledger.folder / data_folder(treebank)
    if "vectors" not in record.checksums:
        return None
    _require(is_intact_file(folder / VECTORS), folder, "vectors")
    vectors = Vectors.load(folder / VECTORS)
    is_same = record.kept_vectors in (None, kept_checksum(vectors))
    _require(is_same and vectors.sha256 == record.checksums["vectors"], folder, "vectors")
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
