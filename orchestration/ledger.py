"""A sweep's folder, and the one record of what happened in it. Optuna and MLflow are views of this.

sweep.json                  the definition
warm-start.json             an older sweep's results, if this one starts from them
confirmation.json           what `confirm` was asked, and what it found
data/                       the train, dev and holdout trees, and the kept vectors
trials/N/trial.json         the record
trials/N/dev.conllu         dev predictions of the best epoch
trials/N/artifacts/         what MLflow shows
trials/N/weights.safetensors      of the best epoch, for the base and the best few
trials/N/checkpoint.safetensors   while the trial is unfinished
taggers/                    those that trials share, by their options
confirmations/N/            like trials/N, for `confirm`'s runs; also holdout.conllu

Format 2 only adds to format 1, so the defaults below are the whole migration.
"""

from functools import cached_property
from pathlib import Path
from statistics import fmean
from typing import Any, Literal, TypeVar

from pydantic import BaseModel, ValidationError

from parser.config.schema import Config
from parser.errors import InputError
from parser.storage import read_versioned, write_json
from parser.training.history import Epoch, best_epoch
from search_spaces.space import Space

FORMAT = 2
DEFINITION, WARM_START, CONFIRMATION = "sweep.json", "warm-start.json", "confirmation.json"
TRAIN, DEV, HOLDOUT = "data/train.conllu", "data/dev.conllu", "data/holdout.conllu"
VECTORS = "data/vectors.safetensors"
FOLDERS = {"search": "trials", "confirmation": "confirmations"}

State = Literal["running", "complete", "pruned", "failed"]
Stored = TypeVar("Stored", bound=BaseModel)


class Definition(BaseModel):
    id: str  # ties the sweep to its MLflow experiment, wherever the folder is
    name: str
    treebank: str
    train_fraction: float
    checksums: dict[str, str]
    seed: int
    trials: int
    base: Config
    space: Space
    kept_vectors: str | None = None  # the checksum of those in data/; `checksums` has the whole file's
    sources: dict[str, str] = {}  # a fingerprint of each file that the data came from, by relative path


class Trial(BaseModel):
    number: int  # within its role
    role: Literal["search", "confirmation", "final"] = "search"
    id: str | None = None  # tells it from the trial that a copy of the folder gives the same number
    repeats: int | None = None  # the search trial whose config a confirmation trains again
    state: State = "running"
    params: dict[str, Any]  # the searched options
    config: Config
    seed: int
    versions: dict[str, str]
    history: list[Epoch] = []
    hosts: list[str] = []  # where its epochs ran
    parameters: int | None = None  # trainable ones
    failure: str | None = None
    mlflow_run_id: str | None = None

    @property
    def best_las(self) -> float | None:
        return best_epoch(self.history).las if self.history else None

    @cached_property
    def identity(self) -> str:
        return self.config.identity()

    @property
    def name(self) -> str:
        if self.role == "search":
            return f"trial {self.number}"
        return f"seed {self.seed}" if self.repeats is None else f"trial {self.repeats} seed {self.seed}"


class Ledger:
    def __init__(self, folder: Path) -> None:
        if not (folder / DEFINITION).is_file():
            raise InputError(f"{folder} is not a sweep folder: it has no {DEFINITION}.")
        self.folder = folder
        self.definition = read_record(Definition, folder / DEFINITION)

    @property
    def workspace(self) -> Path:
        return self.folder.resolve().parent

    def read_trials(self, role: str = "search") -> list[Trial]:
        trials = [read_record(Trial, path) for path in self.folder.glob(f"{FOLDERS[role]}/*/trial.json")]
        return sorted(trials, key=lambda trial: trial.number)

    def read_all_trials(self) -> list[Trial]:
        return [trial for role in FOLDERS for trial in self.read_trials(role)]

    def read(self, schema: type[Stored], name: str) -> Stored | None:
        """One of the records that not every sweep has."""
        return read_record(schema, self.folder / name) if (self.folder / name).exists() else None

    def write(self, trial: Trial) -> None:
        write_record(self.folder_of(trial) / "trial.json", trial)

    def redefine(self, **changes: Any) -> None:
        self.definition = self.definition.model_copy(update=changes)
        write_record(self.folder / DEFINITION, self.definition)

    def checkpoint(self, trial: Trial) -> Path:
        return self.folder_of(trial) / "checkpoint.safetensors"

    def weights(self, trial: Trial) -> Path:
        return self.folder_of(trial) / "weights.safetensors"

    def predictions(self, trial: Trial, split: str = "dev") -> Path:
        return self.folder_of(trial) / f"{split}.conllu"

    def artifacts(self, trial: Trial) -> Path:
        return self.folder_of(trial) / "artifacts"

    def folder_of(self, trial: Trial) -> Path:
        return self.folder / FOLDERS[trial.role] / str(trial.number)


def repeats(trials: list[Trial]) -> list[list[Trial]]:
    """The complete trials, those of one config together. No other trial's score is final."""
    groups: dict[str, list[Trial]] = {}
    for trial in trials:
        if trial.state == "complete":
            groups.setdefault(trial.identity, []).append(trial)
    return list(groups.values())


def mean_las(trials: list[Trial]) -> float:
    return fmean(trial.best_las or 0.0 for trial in trials)


def ranked(trials: list[Trial]) -> list[list[Trial]]:
    """`repeats`, by mean dev LAS from the best down; the earliest of equals first."""
    return sorted(repeats(trials), key=mean_las, reverse=True)


def best_trial(trials: list[Trial]) -> Trial | None:
    return next((group[0] for group in ranked(trials)), None)


def write_record(path: Path, record: BaseModel) -> None:
    write_json(path, {"format": FORMAT, **record.model_dump(mode="json")})


def read_record(schema: type[Stored], path: Path) -> Stored:
    try:
        return schema.model_validate(read_versioned(path, FORMAT))
    except ValidationError as error:
        fault = error.errors()[0]
        place = ".".join(map(str, fault["loc"]))
        raise InputError(f"{path} is damaged, or from a later release: {place}: {fault['msg']}.") from None
