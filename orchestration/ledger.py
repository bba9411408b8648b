"""A sweep's folder, and the one record of what happened in it. Optuna and MLflow are views of this.

sweep.json                  the definition
data/                       the train and dev trees, and the kept vectors
trials/N/trial.json         the record
trials/N/dev.conllu         dev predictions of the best epoch
trials/N/artifacts/         what MLflow shows
trials/N/checkpoint.safetensors, while the trial is unfinished
"""

from pathlib import Path
from statistics import fmean
from typing import Any, Literal, TypeVar

from pydantic import BaseModel, ValidationError

from parser.config.schema import Config
from parser.errors import InputError
from parser.storage import read_versioned, write_json
from parser.training.history import Epoch, best_epoch
from search_spaces.space import Space

FORMAT = 1
DEFINITION = "sweep.json"

State = Literal["running", "complete", "pruned", "failed"]
Stored = TypeVar("Stored", bound=BaseModel)


class Definition(BaseModel):
    format: int = FORMAT
    id: str  # ties the sweep to its MLflow experiment, wherever the folder is
    name: str
    treebank: str
    train_fraction: float
    checksums: dict[str, str]
    seed: int
    trials: int
    base: Config
    space: Space


class Trial(BaseModel):
    format: int = FORMAT
    number: int
    role: Literal["search"] = "search"
    state: State = "running"
    params: dict[str, Any]  # the searched options
    config: Config
    seed: int
    versions: dict[str, str]
    history: list[Epoch] = []
    failure: str | None = None
    mlflow_run_id: str | None = None

    @property
    def best_las(self) -> float | None:
        return best_epoch(self.history).las if self.history else None


class Ledger:
    def __init__(self, folder: Path) -> None:
        if not (folder / DEFINITION).is_file():
            raise InputError(f"{folder} is not a sweep folder: it has no {DEFINITION}.")
        self.folder = folder
        self.definition = _read(Definition, folder / DEFINITION)

    @property
    def workspace(self) -> Path:
        return self.folder.resolve().parent

    def read_trials(self) -> list[Trial]:
        trials = [_read(Trial, path) for path in self.folder.glob("trials/*/trial.json")]
        return sorted(trials, key=lambda trial: trial.number)

    def write(self, trial: Trial) -> None:
        write_json(self._folder_of(trial) / "trial.json", trial.model_dump(mode="json"))

    def set_total(self, trials: int) -> None:
        self.definition.trials = trials
        write_json(self.folder / DEFINITION, self.definition.model_dump(mode="json"))

    def checkpoint(self, trial: Trial) -> Path:
        return self._folder_of(trial) / "checkpoint.safetensors"

    def predictions(self, trial: Trial) -> Path:
        return self._folder_of(trial) / "dev.conllu"

    def artifacts(self, trial: Trial) -> Path:
        return self._folder_of(trial) / "artifacts"

    def _folder_of(self, trial: Trial) -> Path:
        return self.folder / "trials" / str(trial.number)


def repeats(trials: list[Trial]) -> list[list[Trial]]:
    """The complete trials, those of one config together. No other trial's score is final."""
    groups: dict[str, list[Trial]] = {}
    for trial in trials:
        if trial.state == "complete":
            groups.setdefault(trial.config.identity(), []).append(trial)
    return list(groups.values())


def mean_las(trials: list[Trial]) -> float:
    return fmean(trial.best_las or 0.0 for trial in trials)


def best_trial(trials: list[Trial]) -> Trial | None:
    """The first trial of the config with the best mean dev LAS over its seeds; the earliest of equals."""
    groups = repeats(trials)
    return max(groups, key=mean_las)[0] if groups else None


def _read(schema: type[Stored], path: Path) -> Stored:
    try:
        return schema.model_validate(read_versioned(path, FORMAT))
    except ValidationError as error:
        fault = error.errors()[0]
        place = ".".join(map(str, fault["loc"]))
        raise InputError(f"{path} is damaged, or from a later release: {place}: {fault['msg']}.") from None
