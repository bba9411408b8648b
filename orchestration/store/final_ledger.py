"""The folder of a `final` run, and the workspace's list of such folders.

final.json              the config, the data's checksums, and each finished seed's scores
records/N/              the run of seed N. Its weights and its checkpoint are in its model's folder
seed-N/model/           a model folder, which is also an MLflow model
seed-N/config.yaml
seed-N/test.conllu      its predictions
"""

import os
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

from filelock import FileLock
from pydantic import BaseModel

from orchestration.store.ledger import FOLDERS, RECORD, Ledger
from orchestration.store.records import Run, read_record, write_record
from orchestration.store.workspace import FINALS
from parser.config.schema import Config
from parser.data.preparation import Preparation
from parser.errors import DamageError
from parser.evaluation.history import Epoch
from parser.storage import read_versioned, write_json

FORMAT = 2  # which only adds to format 1, so the defaults below are the whole migration
LIST_FORMAT = 1
FINAL_RECORD = "final.json"


class SeedResult(BaseModel):
    test: dict[str, float]
    history: list[Epoch]


class FinalRecord(BaseModel):
    id: str  # ties its seeds to their MLflow runs
    config: Config
    checksums: dict[str, str]
    seeds: dict[int, SeedResult] = {}
    preparation: Preparation = Preparation()
    tags: dict[str, str] = {}  # of its MLflow runs
    source: dict[str, Any] = {}  # as the exported config gave it


class FinalLedger(Ledger):
    """A run's number is its seed."""

    def __init__(self, folder: Path, record: FinalRecord) -> None:
        super().__init__(folder)
        self.record = record

    @classmethod
    def open(cls, folder: Path) -> Self:
        return cls(folder, read_record(FinalRecord, folder / FINAL_RECORD, FORMAT))

    def save(self) -> None:
        write_record(self.folder / FINAL_RECORD, self.record, FORMAT)

    def read_run(self, seed: int) -> Run:
        """A finished seed needs no record of its own, and format 1 wrote none. Any other begins again."""
        run = Run(number=seed, role="final", config=self.record.config, seed=seed)
        with suppress(FileNotFoundError, DamageError):
            run = read_record(Run, self.folder_of(run) / RECORD)
        if result := self.record.seeds.get(seed):
            run.state, run.history = "complete", result.history
        return run

    def read_all(self) -> list[Run]:
        begun = {
            int(path.name) for path in (self.folder / FOLDERS["final"]).glob("*") if path.name.isdecimal()
        }
        return [self.read_run(seed) for seed in sorted(begun | set(self.record.seeds))]

    def checkpoint(self, run: Run) -> Path:
        return self.model(run.seed) / super().checkpoint(run).name

    def weights(self, run: Run) -> Path:
        return self.model(run.seed) / super().weights(run).name

    def of_seed(self, seed: int) -> Path:
        return self.folder / f"seed-{seed}"

    def model(self, seed: int) -> Path:
        return self.of_seed(seed) / "model"

    def test_predictions(self, seed: int) -> Path:
        return self.of_seed(seed) / "test.conllu"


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
