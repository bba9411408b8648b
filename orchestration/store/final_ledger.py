"""The folder of a `final` run, and the workspace's list of such folders.

final.json              the recipe, and each finished seed's scores
about.json              the date, the command and the versions
counts/N.json           what lies behind the scores of seed N, so that a report needs no test file
records/N/              the trial of seed N. Its weights and its checkpoint are in its model's folder
                        In an ensemble, each member is a trial with a seed of its own
seed-N/model/           a model folder, which is also an MLflow model
seed-N/config.yaml
seed-N/test.conllu      its predictions
seed-N/test-from-text.conllu    with a tokeniser, which each model has a copy of
"""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Self

from filelock import FileLock
from pydantic import BaseModel

from orchestration.store.ledger import Ledger
from orchestration.store.members_ledger import member_trials
from orchestration.store.records import Trial
from orchestration.store.workspace import FINALS
from parser.config.schema import Config
from parser.data.conllu.sentences import Sentence
from parser.data.description import DataRecord
from parser.errors import DamageError, InputError
from parser.evaluation.history import Epoch
from parser.evaluation.objective import LAS
from parser.evaluation.scores import RelationCounts, counts_by_relation
from parser.model.description import member_folder
from parser.records import read_record, write_record
from parser.training.recipe import Recipe

FINAL_RECORD = "final.json"


class SeedResult(BaseModel):
    test: dict[str, float]
    history: list[Epoch]
    from_text: dict[str, float] | None = None  # with a tokeniser, the F1 scores from raw text
    weights: list[float] | None = None  # of an ensemble's members


class SeedCounts(BaseModel):
    words: list[int]  # of each test sentence
    right: list[int]  # those that count for LAS
    relations: dict[str, RelationCounts]

    @classmethod
    def of(cls, gold: Sequence[Sentence], predicted: Sequence[Sentence]) -> Self:
        return cls(
            words=list(map(len, gold)),
            right=LAS.right_by_sentence(gold, predicted).astype(int).tolist(),
            relations=counts_by_relation(gold, predicted),
        )


class FinalRecord(BaseModel):
    id: str  # ties its seeds to their MLflow runs
    recipe: Recipe
    asked_seeds: list[int] = []
    seeds: dict[int, SeedResult] = {}  # those that are scored
    user: str | None = None
    name: str | None = None  # of the config, with what the command changed
    workspace: str | None = None  # relative to the folder

    @property
    def configs(self) -> list[Config]:
        return self.recipe.configs

    @property
    def data(self) -> DataRecord:
        assert self.recipe.data
        return self.recipe.data

    @property
    def identity(self) -> str:
        return "".join(config.identity() for config in self.configs)


class FinalLedger(Ledger):
    """A trial's number is its seed."""

    def __init__(self, folder: Path, record: FinalRecord) -> None:
        super().__init__(folder)
        self.record = record

    @classmethod
    def open(cls, folder: Path) -> Self:
        if not (folder / FINAL_RECORD).is_file():
            raise InputError(f"{folder} is not a `final` folder: it has no {FINAL_RECORD}.")
        return cls(folder, read_record(FinalRecord, folder / FINAL_RECORD))

    @property
    def workspace(self) -> Path | None:
        """The one that counts its uses of the test set, if that is known."""
        return (self.folder.resolve() / self.record.workspace).resolve() if self.record.workspace else None

    @property
    def is_finished(self) -> bool:
        return bool(self.record.seeds) and self.record.seeds.keys() >= set(self.record.asked_seeds)

    def read_counts(self, seed: int) -> SeedCounts | None:
        with suppress(FileNotFoundError, DamageError):
            return read_record(SeedCounts, self._counts(seed), "counts")
        return None

    def write_counts(self, seed: int, counts: SeedCounts) -> None:
        write_record(self._counts(seed), counts, "counts")

    def save(self) -> None:
        write_record(self.folder / FINAL_RECORD, self.record)

    def read_trial(self, seed: int) -> Trial:
        """The one that has the seed's scores. For an ensemble it only sums up the members."""
        recipe = self.record.recipe
        metric = "las" if recipe.members[1:] else recipe.metric
        single = recipe.model_copy(update={"members": recipe.members[:1], "metric": metric}).on_seed(seed)
        trial = self.stored_or(member_trials(single, seed)[0])
        if result := self.record.seeds.get(seed):
            trial.state, trial.history = "complete", result.history
        return trial

    def read_group(self, seed: int) -> list[Trial]:
        """The trials that are trained for a seed."""
        if not self.record.configs[1:]:
            return [self.read_trial(seed)]
        return [self.stored_or(trial) for trial in member_trials(self.record.recipe.on_seed(seed), seed)]

    def read_all(self) -> list[Trial]:
        trials = (trial for seed in self.record.asked_seeds for trial in self.read_group(seed))
        begun = [trial for trial in trials if trial.history or self.folder_of(trial).exists()]
        return begun + [
            self.read_trial(seed) for seed in sorted(self.record.seeds) if self.record.configs[1:]
        ]

    def checkpoint(self, trial: Trial) -> Path:
        return self.model_of(trial) / super().checkpoint(trial).name

    def weights(self, trial: Trial) -> Path:
        return self.model_of(trial) / super().weights(trial).name

    def of_seed(self, seed: int) -> Path:
        return self.folder / f"seed-{seed}"

    def model(self, seed: int) -> Path:
        return self.of_seed(seed) / "model"

    def model_of(self, trial: Trial) -> Path:
        if trial.member is None:
            return self.model(trial.seed)
        return member_folder(self.model(trial.ensemble_seed or 0), trial.member)

    def test_predictions(self, seed: int) -> Path:
        return self.of_seed(seed) / "test.conllu"

    def _counts(self, seed: int) -> Path:
        return self.folder / "counts" / f"{seed}.json"


class Finals(BaseModel):
    folders: list[str]  # relative to the workspace


def list_final(workspace: Path, folder: Path) -> None:
    """So that the workspace's MLflow store can be made again."""
    workspace.mkdir(parents=True, exist_ok=True)
    with FileLock(workspace / f".{FINALS}.lock"):
        name = os.path.relpath(folder.resolve(), workspace.resolve())
        if name.isprintable() and name not in (known := _listed(workspace)):
            write_record(workspace / FINALS, Finals(folders=[*known, name]))


def finals_of(workspace: Path) -> list[Path]:
    """Those that are listed and still there, and those inside the workspace."""
    folders = [workspace / name for name in _listed(workspace)]
    folders += [record.parent for record in sorted(workspace.glob(f"*/{FINAL_RECORD}"))]
    return list(dict.fromkeys(folder.resolve() for folder in folders if (folder / FINAL_RECORD).exists()))


def _listed(workspace: Path) -> list[str]:
    try:
        return read_record(Finals, workspace / FINALS).folders
    except (FileNotFoundError, DamageError):
        return []
