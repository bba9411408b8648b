"""Making a sweep's folder, with its own copy of the data."""

import logging
import re
import tempfile
import uuid
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations, count
from pathlib import Path
from typing import NamedTuple

from orchestration.store.about import About
from orchestration.store.records import write_record
from orchestration.store.sweep_data import fingerprints, kept_checksum, load_gold
from orchestration.store.sweep_ledger import (
    DEFINITION,
    VECTORS,
    WARM_START,
    Data,
    Definition,
    SweepLedger,
    data_folder,
)
from orchestration.store.workspace import RESERVED_NAMES
from parser.config.files import changed
from parser.data.batching import batches_per_epoch
from parser.data.conllu.sentences import Sentence, format_sentences
from parser.data.corpus import Corpus, vectors_for
from parser.data.preparation import CURRENT
from parser.data.treebank import Treebank, checksum, draw_share, folds_of
from parser.data.vectors import Vectors
from parser.encoder.pretrained.encoder import require_encoder
from parser.errors import InputError
from parser.evaluation.objective import LAS, Objective
from parser.model.size import require_room, training_bytes
from parser.storage import write_atomically
from parser.text.training import TOKENIZER, trained_tokenizer
from search_spaces.cells import config_of
from search_spaces.files import Plan
from search_spaces.warm_start import Outcome, WarmStart, carry_over

NAME = re.compile(r"\w[\w .,+=@-]{0,99}")

log = logging.getLogger("arcsweep")


class Source(NamedTuple):
    treebank: Treebank
    vectors: Path | None = None

    @property
    def files(self) -> list[Path]:
        return [*self.treebank.files("train"), *self.treebank.files("dev"), *filter(None, [self.vectors])]


class Copy(NamedTuple):
    """Of one treebank, as the sweep will keep it."""

    trees: dict[str, list[Sentence]]  # by split
    vectors: Vectors | None
    corpus: Corpus

    def described(self, name: str) -> Data:
        sums = {split: checksum(trees) for split, trees in self.trees.items()}
        if not self.vectors:
            return Data(treebank=name, checksums=sums)
        sums["vectors"] = self.vectors.sha256
        return Data(treebank=name, checksums=sums, kept_vectors=kept_checksum(self.vectors))


@dataclass(frozen=True)
class Draft:
    """A sweep whose input has all been checked, and of which nothing is stored yet."""

    folder: Path
    definition: Definition
    copies: list[Copy]
    warm_start: WarmStart | None
    about: About
    tokenizer: bytes | None = None

    def with_tokenizer(self) -> "Draft":
        trees = self.copies[0].trees
        return replace(self, tokenizer=trained_tokenizer(trees["train"], trees["dev"]))

    def create(self) -> SweepLedger:
        """Make the folder in one move."""
        self.folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".", dir=self.folder.parent) as scratch:
            partial = Path(scratch, "sweep")
            for index, copy in enumerate(self.copies):
                for split, trees in copy.trees.items():
                    write_atomically(
                        partial / data_folder(index) / f"{split}.conllu", format_sentences(trees)
                    )
                if copy.vectors:
                    copy.vectors.save(partial / data_folder(index) / VECTORS)
            if self.warm_start:
                write_record(partial / WARM_START, self.warm_start)
            write_record(partial / DEFINITION, self.definition)
            self.about.write(partial)
            if self.tokenizer:
                write_atomically(partial / TOKENIZER, self.tokenizer)
            if self.folder.exists():
                raise InputError(f"Another process has just made {self.folder}. Choose another --name.")
            partial.rename(self.folder)
        return SweepLedger(self.folder)


def draft_sweep(
    plan: Plan,
    sources: Sequence[Source],
    *,
    workspace: Path,
    name: str | None,
    seed: int,
    holdout: float = 0.0,
    folds: int = 1,
    older: SweepLedger | None = None,
    trains_here: bool = True,
    objective: Objective = LAS,
) -> Draft:
    """Read and check all input. No test split is touched."""
    names = _distinct([source.treebank.name for source in sources])
    folder = _unused(workspace, name) if name is not None else _numbered(workspace, "-".join(names))
    copies = [_copy_of(source, plan, holdout, folds, objective) for source in sources]
    first, *others = described = [copy.described(own) for copy, own in zip(copies, names, strict=True)]
    if any(one.checksums == other.checksums for one, other in combinations(described, 2)):
        raise InputError("The same treebank is given twice.")
    for copy in copies if trains_here else []:
        require_room(plan.base, copy.corpus.lexicon)
    if plan.space.values_of("pretrained_use", plan.base) != ["none"]:
        for encoder in plan.space.values_of("pretrained", plan.base):
            require_encoder(
                changed(plan.base, {"pretrained": encoder}).pretrained, plan.base.pretrained_revision
            )
    definition = Definition(
        **first.model_dump(),
        id=uuid.uuid4().hex,
        name=folder.name,
        others=others,
        folds=folds,
        train_fraction=sources[0].treebank.train_fraction,
        seed=seed,
        trials=plan.trials,
        base=plan.base,
        space=plan.space.over_datasets() if others or folds > 1 else plan.space,
        objective=objective,
        sources=fingerprints([file for source in sources for file in source.files], folder),
        space_files=fingerprints(plan.files, folder),
        preparation=CURRENT,
        origin=plan.origin,
        base_batches=min(batches_per_epoch(copy.corpus.train.lengths, plan.base) for copy in copies),
        trial_bytes=max(_trial_bytes(plan, copy.corpus) for copy in copies) if plan.space.fit_epochs else 0,
    )
    warm_start = _warm_start(older, definition, copies) if older else None
    return Draft(folder, definition, copies, warm_start, About.now([source.treebank for source in sources]))


def _copy_of(source: Source, plan: Plan, holdout: float, folds: int, objective: Objective) -> Copy:
    train, whole_dev = source.treebank.read_train_and_dev()
    aside, dev = _set_aside(whole_dev, holdout)
    if not all(objective.words_by_sentence(trees).any() for trees in (dev, aside or dev)):
        raise InputError(
            f"{dev[0].source} has none of the UD relations that CLAS counts. Choose another --metric."
        )
    corpus = Corpus.build(*(folds_of([*train, *dev], folds)[0] if folds > 1 else (train, dev)))
    for kind in plan.space.values_of("tags", plan.base):
        corpus.require_input(kind)
        corpus.require_parsable(whole_dev, kind)
    kept = vectors_for([*train, *whole_dev], source.vectors, plan.base.keep_vectors)
    return Copy({"train": train, "dev": dev} | ({"holdout": aside} if aside else {}), kept, corpus)


def _distinct(names: list[str]) -> list[str]:
    return [
        f"{name} ({n + 1})" if (n := names[:index].count(name)) else name for index, name in enumerate(names)
    ]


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


def _warm_start(older: SweepLedger, definition: Definition, copies: list[Copy]) -> WarmStart:
    for aside in filter(None, (copy.trees.get("holdout") for copy in copies)):
        seen = {tuple(tree.forms) for trees in load_gold(older, "dev") for tree in trees}
        if sum(tuple(tree.forms) in seen for tree in aside) > len(aside) / 10:  # some sentences recur
            raise InputError(
                f"{older.folder} chose its trials on the sentences that --holdout would set aside. "
                "Give the --holdout that it had, or none."
            )
    then, now = (
        (own.folds, [data.checksums for data in own.treebanks]) for own in (older.definition, definition)
    )
    try:
        outcomes = [
            Outcome(
                trial.config,
                trial.state == "complete",
                trial.curve(definition.objective),
                comparable=then == now and trial.seed == definition.seed,
            )
            for trial in older.read_runs()
            if trial.state in ("complete", "pruned")
        ]
    except AttributeError:
        raise InputError(
            f"--warm-start: {older.folder} is from a release that kept no {definition.objective.label}."
        ) from None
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
