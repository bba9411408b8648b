"""The one record of what was trained, for a search, `confirm` and `final` alike. Optuna and MLflow are views.

A trial has a folder of its own:

    trial.json                  its record
    dev.conllu                  dev predictions of the best epoch
    weights.safetensors         of the best epoch
    checkpoint.safetensors      while it is unfinished
    cut-2.5/                    better predictions and weights, from where a deadline ended an epoch
    artifacts/                  what MLflow shows

With several datasets, its predictions, weights and checkpoint are in `datasets/N`.
"""

import shutil
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from orchestration.store.records import Trial
from parser.errors import DamageError
from parser.records import read_record, write_record
from parser.storage import WRITING, locked

FOLDERS = {"search": "trials", "confirmation": "confirmations", "final": "records"}
RECORD, CONFIG, DATASETS = "trial.json", "artifacts/config.yaml", "datasets"
CUT = "cut-"


class Ledger(ABC):
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.taggers = folder / "taggers"  # those that trials share, by their options
        self.log_file = folder / "tune.log"

    @abstractmethod
    def read_all(self) -> list[Trial]: ...

    def stored_or(self, fresh: Trial) -> Trial:
        """The trial as it is recorded. One without a whole record begins again."""
        with suppress(FileNotFoundError, DamageError):
            return read_record(Trial, self.folder_of(fresh) / RECORD)
        return fresh

    def write(self, trial: Trial) -> None:
        write_record(self.folder_of(trial) / RECORD, trial)
        trial.lost = False

    @contextmanager
    def driving(self) -> Iterator[None]:
        """For a process that trains. It refuses a second one, and waits for one that only updates MLflow."""
        with locked(self.folder), self.writing(patience=-1):
            yield

    @contextmanager
    def writing(self, patience: float = 0) -> Iterator[None]:
        with locked(self.folder, WRITING, patience):
            yield

    def checkpoint(self, trial: Trial) -> Path:
        return self._of_dataset(trial, trial.dataset) / "checkpoint.safetensors"

    def weights(self, trial: Trial) -> Path:
        return self._of_best(trial, trial.dataset) / "weights.safetensors"

    def predictions(self, trial: Trial, split: str = "dev", dataset: int | None = None) -> Path:
        return self._of_best(trial, trial.dataset if dataset is None else dataset) / f"{split}.conllu"

    def artifacts(self, trial: Trial) -> Path:
        return self.folder_of(trial) / "artifacts"

    def folder_of(self, trial: Trial) -> Path:
        return self.folder / FOLDERS[trial.role] / str(trial.number)

    def discard_earlier_cuts(self, trial: Trial) -> None:
        for folder in self.folder_of(trial).glob(f"{CUT}*"):
            if folder != self._of_best(trial, 0):
                shutil.rmtree(folder, ignore_errors=True)

    def _of_best(self, trial: Trial, dataset: int) -> Path:
        return self._of_dataset(trial, dataset) / (f"{CUT}{trial.cut.position}" if trial.cut else "")

    def _of_dataset(self, trial: Trial, dataset: int) -> Path:
        return (
            self.folder_of(trial) / DATASETS / str(dataset) if trial.datasets > 1 else self.folder_of(trial)
        )
