"""The folder of a `final` run, and the workspace's list of such folders.

final.json              the config, the data's checksums, and each finished seed's scores
seed-N/model/           a model folder, which is also an MLflow model
seed-N/config.yaml
seed-N/test.conllu      its predictions
"""

import os
from pathlib import Path
from typing import Any, Self

from filelock import FileLock
from pydantic import BaseModel

from orchestration.ledger import Trial, read_record, write_record
from orchestration.workspace import FINALS
from parser.config.schema import Config
from parser.data.preparation import Preparation
from parser.errors import DamageError
from parser.storage import read_versioned, write_json
from parser.training.history import Epoch

FORMAT = 2  # which only adds to format 1, so the defaults below are the whole migration
LIST_FORMAT = 1
RECORD = "final.json"


class SeedResult(BaseModel):
    test: dict[str, float]
    history: list[Epoch]
    started: float | None = None  # in seconds since 1970


class FinalRecord(BaseModel):
    id: str  # ties its seeds to their MLflow runs
    config: Config
    checksums: dict[str, str]
    seeds: dict[int, SeedResult] = {}
    preparation: Preparation = Preparation()
    tags: dict[str, str] = {}  # of its MLflow runs
    source: dict[str, Any] = {}  # as the exported config gave it


class FinalFolder:
    def __init__(self, path: Path, record: FinalRecord) -> None:
        self.path, self.record = path, record

    @classmethod
    def open(cls, path: Path) -> Self:
        return cls(path, read_record(FinalRecord, path / RECORD, FORMAT))

    def save(self) -> None:
        write_record(self.path / RECORD, self.record, FORMAT)

    def trial(self, seed: int) -> Trial:
        """A seed is a trial, whose number is the seed."""
        trial = Trial(number=seed, role="final", params={}, config=self.record.config, seed=seed, versions={})
        if result := self.record.seeds.get(seed):
            trial.state, trial.history, trial.started = "complete", result.history, result.started
        return trial

    def of_seed(self, seed: int) -> Path:
        return self.path / f"seed-{seed}"

    def model(self, seed: int) -> Path:
        return self.of_seed(seed) / "model"

    def predictions(self, seed: int) -> Path:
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
    folders += [record.parent for record in sorted(workspace.glob(f"*/{RECORD}"))]
    return list(dict.fromkeys(folder.resolve() for folder in folders if (folder / RECORD).exists()))


def _listed(workspace: Path) -> list[str]:
    try:
        return read_versioned(workspace / FINALS, LIST_FORMAT)["folders"]
    except (FileNotFoundError, DamageError):
        return []
