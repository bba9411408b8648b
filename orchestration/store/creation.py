"""Making a sweep's folder, with its own copy of the data."""

import re
import uuid
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, combinations, count
from pathlib import Path

from orchestration.store.about import About
from orchestration.store.encoders import Encoders, full_name
from orchestration.store.sweep_data import fingerprints, kept_checksum, load_gold
from orchestration.store.sweep_ledger import (
    DEFINITION,
    KEPT_WEIGHTS,
    TEXT,
    VECTORS,
    WARM_START,
    Command,
    Definition,
    SweepLedger,
    data_folder,
)
from orchestration.store.workspace import RESERVED_NAMES
from parser.clock import clock
from parser.config.schema import Config
from parser.data.batching import batches_per_epoch
from parser.data.conllu.sentences import format_sentences
from parser.data.corpus import Corpus
from parser.data.dataset import Dataset, treebank_of
from parser.data.description import Data
from parser.data.treebank import distinct, extra_files
from parser.encoder.pretrained.encoder import encoding_seconds, require_encoder
from parser.errors import InputError
from parser.evaluation.objective import LAS, Objective
from parser.model.size import model_bytes, require_disk, require_room, training_bytes
from parser.records import write_record
from parser.storage import new_folder, write_atomically
from parser.text.sampling import read_sources, text_files
from search_spaces.cells import config_of
from search_spaces.files import Plan
from search_spaces.source_options import with_sources
from search_spaces.sources import encoders_of
from search_spaces.warm_start import Outcome, WarmStart, carry_over

NAME = re.compile(r"\w[\w .,+=@-]{0,99}")


@dataclass(frozen=True)
class Draft:
    """A sweep whose input has all been checked, and of which nothing is stored yet."""

    folder: Path
    definition: Definition
    datasets: list[Dataset]  # one for each treebank
    warm_start: WarmStart | None

    def create(self) -> SweepLedger:
        with new_folder(self.folder, "Choose another --name.") as partial:
            for index, dataset in enumerate(self.datasets):
                for split, trees in dataset.splits.items():
                    write_atomically(
                        partial / data_folder(index) / f"{split}.conllu", format_sentences(trees)
                    )
                if dataset.text:
                    write_atomically(partial / data_folder(index) / TEXT, dataset.text.dumps())
                if dataset.vectors:
                    dataset.vectors.save(partial / data_folder(index) / VECTORS)
            if self.warm_start:
                write_record(partial / WARM_START, self.warm_start)
            write_record(partial / DEFINITION, self.definition)
            About.now(self.definition.treebanks).write(partial)
        return SweepLedger(self.folder)


def draft_sweep(
    plan: Plan,
    data: Sequence[Data],
    *,
    workspace: Path,
    name: str | None,
    seed: int,
    command: Command = "sweep",
    folds: int = 1,
    older: SweepLedger | None = None,
    trains_here: bool = True,
    objective: Objective = LAS,
    has_budget: bool = False,
    max_size: float | None = None,
    encoders: Encoders = Encoders(),  # noqa: B008
    datasets: Sequence[Dataset] = (),
) -> Draft:
    """Read and check all input. There is one `Data` for each treebank, unless the `datasets` are given."""
    plan = plan if data[1:] or folds > 1 else plan.until_level()
    treebanks = list(map(treebank_of, data))
    names = distinct([treebank.name for treebank in treebanks]) or [own.record.name for own in datasets]
    folder = _unused(workspace, name) if name is not None else _numbered(workspace, "-".join(names))
    datasets = [*datasets] or [
        read_sources(own, plan.base.keep_vectors, scores_train=folds > 1) for own in data
    ]
    if any(not one.record.differences(other.record) for one, other in combinations(datasets, 2)):
        raise InputError("The same treebank is given twice.")
    has_vectors = all(dataset.vectors for dataset in datasets)
    plan = plan.for_data(has_vectors, datasets[0].record.partial)
    corpora = [_checked(dataset.folds(folds)[0], plan, objective) for dataset in datasets]
    with clock.stopped():  # it may download
        usable, left_out = encoders.fetch(plan.base.pretrained_revision, datasets)
        plan = with_sources(plan, usable, encoders.tunes, has_vectors, len(datasets[0].extra))
        seconds = {
            name: _encoding_seconds(name, plan.base, datasets) for name in _encoders(plan, usable, datasets)
        }
    for corpus in corpora if trains_here else []:
        require_room(plan.base, corpus.lexicon)
    if max_size and (size := model_bytes(plan.base, corpora)) > 1e6 * max_size:
        raise InputError(
            f"The base config takes {size / 1e6:.1f} MB, over --max-size {max_size:g}. "
            "Give a smaller one with --base or --set."
        )
    uses = plan.space.values_of("pretrained_use", plan.base)
    dearest = plan.base.model_copy(update={"pretrained_use": "tuned"}) if "tuned" in uses else plan.base
    require_disk([dearest] * (KEPT_WEIGHTS + 1) * len(datasets) * folds, corpora[0].lexicon, folder)
    files = [file for treebank in treebanks for split in ("train", "dev") for file in treebank.files(split)]
    for own in data:
        files += [
            *chain(*extra_files(own.extra_train).values()),
            *text_files(own.text),
            *filter(None, [own.vectors]),
        ]
    definition = Definition(
        id=uuid.uuid4().hex,
        name=folder.name,
        command=command,
        treebanks=[
            own.record.model_copy(
                update={"name": name, "kept_vectors": own.vectors and kept_checksum(own.vectors)}
            )
            for own, name in zip(datasets, names, strict=True)
        ],
        folds=folds,
        seed=seed,
        trials=1 if has_budget and not plan.has_total else plan.trials,
        fills_time=has_budget and not plan.has_total,
        base=plan.base,
        space=plan.space,
        objective=objective,
        sources=fingerprints(files, folder),
        space_files=fingerprints(plan.files, folder),
        origin=plan.origin,
        base_batches=min(batches_per_epoch(corpus.epoch_lengths(plan.base), plan.base) for corpus in corpora),
        trial_bytes=max(_trial_bytes(plan, corpus) for corpus in corpora)
        if plan.space.strategy == "portfolio" or encoders_of(plan.space, plan.base)
        else 0,
        encoding_seconds=seconds,
        left_out=left_out,
        max_size=max_size,
    )
    return Draft(folder, definition, datasets, _warm_start(older, definition, datasets) if older else None)


def _encoders(plan: Plan, fetched: list[str], datasets: list[Dataset]) -> list[str]:
    """All that the trials may read. The space and its base cannot do without their own."""
    names = [full_name(name) for name in encoders_of(plan.space, plan.base)]
    for name in (name for name in names if name not in fetched):
        require_encoder(name, plan.base.pretrained_revision, *(own.words for own in datasets))
    return names


def _encoding_seconds(encoder: str, base: Config, datasets: list[Dataset]) -> float:
    sentences = [tree.forms for own in datasets for tree in (*own.trained_on, *own.dev)]
    return encoding_seconds(encoder, base.pretrained_revision, base.pretrained_depth, sentences)


def _checked(dataset: Dataset, plan: Plan, objective: Objective) -> Corpus:
    if not all(
        objective.words_by_sentence(trees).any() for trees in (dataset.dev, dataset.holdout or dataset.dev)
    ):
        raise InputError(
            f"{dataset.dev[0].source} has none of the UD relations that CLAS counts. Choose another --metric."
        )
    for key in ("tags", "system", "error_states", "extra_share"):
        for value in plan.space.values_of(key, plan.base):
            dataset.require_usable(plan.base.model_copy(update={key: value}))
    return dataset.corpus


def _trial_bytes(plan: Plan, corpus: Corpus) -> int:
    """For a config at the top of every range, with each option's last choice."""
    largest = {key: p.ends[-1] for key, p in plan.space.parameters.items()}
    return training_bytes(config_of(plan.base, largest) or plan.base, corpus.lexicon)


def _warm_start(older: SweepLedger, definition: Definition, datasets: list[Dataset]) -> WarmStart:
    for aside in filter(None, (dataset.holdout for dataset in datasets)):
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
                trial.is_ranked,
                trial.curve(definition.objective),
                comparable=then == now and trial.seed == definition.seed,
            )
            for trial in older.read_trials()
            if trial.is_ranked or trial.state in ("pruned", "paused")
        ]
    except AttributeError:
        raise InputError(
            f"--warm-start: {older.folder} has not kept its trials' {definition.objective.label}."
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
