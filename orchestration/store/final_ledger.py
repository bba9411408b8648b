"""The folder of a `final` run, and the workspace's list of such folders.

final.json              the config, the data's checksums, and each finished seed's scores
about.json              the date, the command and the versions
counts/N.json           what lies behind the scores of seed N, so that a report needs no test file
records/N/              the run of seed N. Its weights and its checkpoint are in its model's folder
                        In an ensemble, each member is a run with a seed of its own
seed-N/model/           a model folder, which is also an MLflow model
seed-N/config.yaml
seed-N/test.conllu      its predictions
seed-N/test-from-text.conllu    with a tokeniser, which each model has a copy of
"""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

from filelock import FileLock
from pydantic import BaseModel

from orchestration.store.ledger import FOLDERS, Ledger
from orchestration.store.records import MEMBER_SEEDS, Run, member_runs, read_record, write_record
from orchestration.store.workspace import FINALS
from parser.config.schema import Config
from parser.data.conllu.sentences import Sentence
from parser.data.preparation import Preparation
from parser.errors import DamageError, InputError
from parser.evaluation.history import Epoch
from parser.evaluation.objective import LAS
from parser.evaluation.scores import RelationCounts, counts_by_relation
from parser.model.description import member_folder
from parser.storage import read_versioned, write_json

FORMAT = 2  # which only adds to format 1, so the defaults below are the whole migration
LIST_FORMAT, COUNTS_FORMAT = 1, 1
FINAL_RECORD = "final.json"


class SeedResult(BaseModel):
    test: dict[str, float]
    history: list[Epoch]
    from_text: dict[str, float] | None = None  # with a tokeniser, the F1 scores from raw text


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
    config: Config
    members: list[Config] = []  # of an ensemble, whose `config` is the first of them
    checksums: dict[str, str]
    seeds: dict[int, SeedResult] = {}
    preparation: Preparation = Preparation()
    tags: dict[str, str] = {}  # of its MLflow runs
    source: dict[str, Any] = {}  # as the exported config gave it
    name: str | None = None  # of the config, with what the command changed
    workspace: str | None = None  # relative to the folder

    @property
    def configs(self) -> list[Config]:
        return self.members or [self.config]

    @property
    def identity(self) -> str:
        return "".join(config.identity() for config in self.configs)


class FinalLedger(Ledger):
    """A run's number is its seed."""

    def __init__(self, folder: Path, record: FinalRecord) -> None:
        super().__init__(folder)
        self.record = record

    @classmethod
    def open(cls, folder: Path) -> Self:
        if not (folder / FINAL_RECORD).is_file():
            raise InputError(f"{folder} is not a `final` folder: it has no {FINAL_RECORD}.")
        return cls(folder, read_record(FinalRecord, folder / FINAL_RECORD, FORMAT))

    @property
    def workspace(self) -> Path | None:
        """The one that counts its uses of the test set, if that is known."""
        return (self.folder.resolve() / self.record.workspace).resolve() if self.record.workspace else None

    @property
    def is_finished(self) -> bool:
        begun = {int(path.name[5:]) for path in self.folder.glob("seed-*") if path.name[5:].isdecimal()}
        return bool(self.record.seeds) and begun <= self.record.seeds.keys()

    def read_counts(self, seed: int) -> SeedCounts | None:
        with suppress(FileNotFoundError, DamageError):
            return read_record(SeedCounts, self._counts(seed), COUNTS_FORMAT)
        return None

    def write_counts(self, seed: int, counts: SeedCounts) -> None:
        write_record(self._counts(seed), counts, COUNTS_FORMAT)

    def save(self) -> None:
        write_record(self.folder / FINAL_RECORD, self.record, FORMAT)

    def read_run(self, seed: int) -> Run:
        """A finished seed needs no record of its own, and format 1 wrote none. Any other begins again."""
        run = self.stored_or(Run(number=seed, role="final", config=self.record.config, seed=seed))
        if result := self.record.seeds.get(seed):
            run.state, run.history = "complete", result.history
        return run

    def read_members(self, seed: int) -> list[Run]:
        return [self.stored_or(run) for run in member_runs(self.record.members, seed)]

    def read_all(self) -> list[Run]:
        begun = {
            int(path.name) for path in (self.folder / FOLDERS["final"]).glob("*") if path.name.isdecimal()
        }
        if not self.record.members:
            return [self.read_run(seed) for seed in sorted(begun | set(self.record.seeds))]
        seeds = sorted({number // MEMBER_SEEDS for number in begun} - {0})
        members = [run for seed in seeds for run in self.read_members(seed) if run.number in begun]
        return members + [self.read_run(seed) for seed in sorted(self.record.seeds)]

    def checkpoint(self, run: Run) -> Path:
        return self.model_of(run) / super().checkpoint(run).name

    def weights(self, run: Run) -> Path:
        return self.model_of(run) / super().weights(run).name

    def of_seed(self, seed: int) -> Path:
        return self.folder / f"seed-{seed}"

    def model(self, seed: int) -> Path:
        return self.of_seed(seed) / "model"

    def model_of(self, run: Run) -> Path:
        if run.member is None:
            return self.model(run.seed)
        return member_folder(self.model(run.seed // MEMBER_SEEDS), run.member)

    def test_predictions(self, seed: int) -> Path:
        return self.of_seed(seed) / "test.conllu"

    def _counts(self, seed: int) -> Path:
        return self.folder / "counts" / f"{seed}.json"


def list_final(workspace: Path, folder: Path) -> None:
    """So that the workspace's MLflow store can be made again."""
    workspace.mkdir(parents=True, exist_ok=True)
    with FileLock(workspace / f".{FINALS}.lock"):
        name = os.path.relpath(folder.resolve(), workspace.resolve())
        if name.isprintable() and name not in (known := _listed(workspace)):
            write_json(workspace / FINALS, {"format": LIST_FORMAT, "folders": [*known, name]})


def finals_of(workspace: Path) -> list[Path]:
    """Those that are listed and still there, and those inside the workspace."""
    folders = [workspace / name for name in _listed(workspace)]
    folders += [record.parent for record in sorted(workspace.glob(f"*/{FINAL_RECORD}"))]
    return list(dict.fromkeys(folder.resolve() for folder in folders if (folder / FINAL_RECORD).exists()))


def _listed(workspace: Path) -> list[str]:
    try:
        return read_versioned(workspace / FINALS, LIST_FORMAT)["folders"]
    except (FileNotFoundError, DamageError):
        return []
