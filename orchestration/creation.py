"""Making a sweep's folder, with its own copy of the data, and reading that data back."""

import re
import tempfile
import uuid
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from orchestration.ledger import DEFINITION, Definition, Ledger
from orchestration.workspace import RESERVED_NAMES
from parser.data.corpus import Corpus, checksums, vectors_for
from parser.data.sentences import Sentence, format_sentences, read_trees
from parser.data.treebank import Treebank
from parser.data.vectors import Vectors
from parser.errors import InputError
from parser.storage import write_atomically, write_json
from search_spaces.files import Plan

NAME = re.compile(r"\w[\w .,+=@-]{0,99}")
TRAIN, DEV, VECTORS = "data/train.conllu", "data/dev.conllu", "data/vectors.safetensors"


@dataclass(frozen=True)
class Draft:
    """A sweep whose input has all been checked, and of which nothing is stored yet."""

    folder: Path
    definition: Definition
    train: list[Sentence]
    dev: list[Sentence]
    vectors: Vectors | None

    def create(self) -> Ledger:
        """Make the folder in one move."""
        self.folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".", dir=self.folder.parent) as scratch:
            partial = Path(scratch, "sweep")
            write_atomically(partial / TRAIN, format_sentences(self.train))
            write_atomically(partial / DEV, format_sentences(self.dev))
            if self.vectors:
                self.vectors.save(partial / VECTORS)
            write_json(partial / DEFINITION, self.definition.model_dump(mode="json"))
            partial.rename(self.folder)
        return Ledger(self.folder)


def draft_sweep(
    plan: Plan,
    treebank: Treebank,
    *,
    workspace: Path,
    name: str | None,
    vectors: Path | None,
    seed: int,
) -> Draft:
    """Read and check all input. The test split is not touched."""
    folder = _unused(workspace, name) if name is not None else _numbered(workspace, treebank.name)
    train, dev = treebank.read_train_and_dev()
    kept = vectors_for([*train, *dev], vectors, plan.base.keep_vectors)
    definition = Definition(
        id=uuid.uuid4().hex,
        name=folder.name,
        treebank=treebank.name,
        train_fraction=treebank.train_fraction,
        checksums=checksums(train, dev, kept),
        seed=seed,
        trials=plan.trials,
        base=plan.base,
        space=plan.space,
    )
    return Draft(folder, definition, train, dev, kept)


def load_corpus(ledger: Ledger) -> Corpus:
    folder, expected = ledger.folder, ledger.definition.checksums
    vectors = Vectors.load(folder / VECTORS) if "vectors" in expected else None
    corpus = Corpus.build(read_trees(folder / TRAIN), read_trees(folder / DEV), vectors)
    for part, checksum in expected.items():
        if corpus.checksums[part] != checksum:
            raise InputError(f"The {part} data in {folder / 'data'} has changed since the sweep began.")
    return corpus


def _unused(workspace: Path, name: str) -> Path:
    if not NAME.fullmatch(name) or name in RESERVED_NAMES:
        raise InputError(f"--name cannot be {name!r}. Use up to 100 letters, digits, dots and dashes.")
    folder = workspace / name
    if folder.exists():
        raise InputError(f"{folder} already exists. Choose another --name, or go on with `arcsweep resume`.")
    return folder


def _numbered(workspace: Path, treebank: str) -> Path:
    stem = re.sub(r"[^\w-]+", "_", treebank)[:80]
    return next(folder for n in count(1) if not (folder := workspace / f"{stem}-{n}").exists())
