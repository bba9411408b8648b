"""Making a sweep's folder, with its own copy of the data."""

import logging
import re
import tempfile
import uuid
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from orchestration.store.records import write_record
from orchestration.store.sweep_data import fingerprints, kept_checksum, load_gold
from orchestration.store.sweep_ledger import (
    DEFINITION,
    DEV,
    HOLDOUT,
    TRAIN,
    VECTORS,
    WARM_START,
    Definition,
    SweepLedger,
)
from orchestration.store.workspace import RESERVED_NAMES
from parser.config.files import changed
from parser.data.batching import batches_per_epoch
from parser.data.conllu.sentences import Sentence, format_sentences
from parser.data.corpus import Corpus, checksums, vectors_for
from parser.data.preparation import CURRENT
from parser.data.treebank import Treebank, checksum, draw_share
from parser.data.vectors import Vectors
from parser.encoder.pretrained.encoder import require_encoder
from parser.errors import InputError
from parser.evaluation.objective import LAS, Objective
from parser.model.size import require_room, training_bytes
from parser.storage import write_atomically
from search_spaces.cells import config_of
from search_spaces.files import Plan
from search_spaces.warm_start import Outcome, WarmStart, carry_over

NAME = re.compile(r"\w[\w .,+=@-]{0,99}")

log = logging.getLogger("arcsweep")


@dataclass(frozen=True)
class Draft:
    """A sweep whose input has all been checked, and of which nothing is stored yet."""

    folder: Path
    definition: Definition
    trees: dict[str, list[Sentence]]  # by file
    vectors: Vectors | None
    warm_start: WarmStart | None

    def create(self) -> SweepLedger:
        """Make the folder in one move."""
        self.folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".", dir=self.folder.parent) as scratch:
            partial = Path(scratch, "sweep")
            for name, trees in self.trees.items():
                write_atomically(partial / name, format_sentences(trees))
            if self.vectors:
                self.vectors.save(partial / VECTORS)
            if self.warm_start:
                write_record(partial / WARM_START, self.warm_start)
            write_record(partial / DEFINITION, self.definition)
            if self.folder.exists():
                raise InputError(f"Another process has just made {self.folder}. Choose another --name.")
            partial.rename(self.folder)
        return SweepLedger(self.folder)


def draft_sweep(
    plan: Plan,
    treebank: Treebank,
    *,
    workspace: Path,
    name: str | None,
    vectors: Path | None,
    seed: int,
    holdout: float = 0.0,
    older: SweepLedger | None = None,
    trains_here: bool = True,
    objective: Objective = LAS,
) -> Draft:
    """Read and check all input. The test split is not touched."""
    folder = _unused(workspace, name) if name is not None else _numbered(workspace, treebank.name)
    train, whole_dev = treebank.read_train_and_dev()
    corpus = Corpus.build(train, whole_dev)
    for kind in plan.space.values_of("tags", plan.base):
        corpus.require_input(kind)
    if trains_here:
        require_room(plan.base, corpus.lexicon)
    if plan.space.values_of("pretrained_use", plan.base) != ["none"]:
        for source in plan.space.values_of("pretrained", plan.base):
            require_encoder(
                changed(plan.base, {"pretrained": source}).pretrained, plan.base.pretrained_revision
            )
    aside, dev = _set_aside(whole_dev, holdout)
    kept = vectors_for([*train, *whole_dev], vectors, plan.base.keep_vectors)
    sources = [*treebank.files("train"), *treebank.files("dev"), *([vectors] if vectors else [])]
    definition = Definition(
        id=uuid.uuid4().hex,
        name=folder.name,
        treebank=treebank.name,
        train_fraction=treebank.train_fraction,
        checksums=checksums(train, dev, kept) | ({"holdout": checksum(aside)} if aside else {}),
        seed=seed,
        trials=plan.trials,
        base=plan.base,
        space=plan.space,
        objective=objective,
        kept_vectors=kept_checksum(kept) if kept else None,
        sources=fingerprints(sources, folder),
        space_files=fingerprints(plan.files, folder),
        preparation=CURRENT,
        origin=plan.origin,
        base_batches=batches_per_epoch(corpus.train.lengths, plan.base),
        trial_bytes=_trial_bytes(plan, corpus) if plan.space.fit_epochs else 0,
    )
    trees = {TRAIN: train, DEV: dev} | ({HOLDOUT: aside} if aside else {})
    return Draft(folder, definition, trees, kept, _warm_start(older, definition, aside) if older else None)


def _trial_bytes(plan: Plan, corpus: Corpus) -> int:
    """For a config at the top of every range, with each option's last choice."""
    largest = {key: (p.choices or [p.high])[-1] for key, p in plan.space.parameters.items()}
    return training_bytes(config_of(plan.base, largest) or plan.base, corpus.lexicon)


def _set_aside(dev: list[Sentence], share: float) -> tuple[list[Sentence], list[Sentence]]:
    if not 0 <= share < 1:
        raise InputError(f"--holdout is {share}, but must be a share of dev, from 0 to below 1.")
    if not share:
        return [], dev
    aside, rest = draw_share(dev, share, together=True)
    if len(aside) < 2 or not rest:
        raise InputError(f"--holdout {share} leaves too few of dev's {len(dev)} sentences on one side.")
    log.info("%d of dev's %d sentences are set aside for `confirm`.", len(aside), len(dev))
    return aside, rest


def _warm_start(older: SweepLedger, definition: Definition, aside: list[Sentence]) -> WarmStart:
    if aside:
        seen = {tuple(tree.forms) for tree in load_gold(older, "dev")}
        if sum(tuple(tree.forms) in seen for tree in aside) > len(aside) / 10:  # some sentences recur
            raise InputError(
                f"{older.folder} chose its trials on the sentences that --holdout would set aside. "
                "Give the --holdout that it had, or none."
            )
    same_data = older.definition.checksums == definition.checksums
    outcomes = [
        Outcome(
            trial.config,
            trial.state == "complete",
            definition.objective.curve(trial.history),
            comparable=same_data and trial.seed == definition.seed,
        )
        for trial in older.read_runs()
        if trial.state in ("complete", "pruned")
    ]
    return carry_over(
        older.definition.name, older.definition.space, outcomes, definition.space, definition.base
    )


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
