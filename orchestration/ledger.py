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

Each format only adds to the one before, so the defaults below are the whole migration.
"""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from statistics import fmean
from typing import Any, Literal, TypeVar

from pydantic import BaseModel, Field, ValidationError

from parser.config.files import load_config, source_of
from parser.config.origin import Origin
from parser.config.schema import Config
from parser.data.preparation import Preparation
from parser.errors import DamageError, InputError
from parser.storage import locked, read_versioned, write_json
from parser.training.history import Epoch, best_epoch
from search_spaces.space import Space

FORMAT = 3
DEFINITION, WARM_START, CONFIRMATION = "sweep.json", "warm-start.json", "confirmation.json"
TRAIN, DEV, HOLDOUT = "data/train.conllu", "data/dev.conllu", "data/holdout.conllu"
VECTORS = "data/vectors.safetensors"
FOLDERS = {"search": "trials", "confirmation": "confirmations"}
RECORD, CONFIG = "trial.json", "artifacts/config.yaml"
LAST_OPTION = "batch_sentences"  # of those that every release has written
WRITING = ".writing"  # the lock of whoever writes records. The usual lock says that trials are being trained.

State = Literal["running", "complete", "pruned", "failed"]
Stored = TypeVar("Stored", bound=BaseModel)

log = logging.getLogger("arcsweep")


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
    space_files: dict[str, str] = {}  # likewise, of the user's files that the space came from
    preparation: Preparation = Preparation()
    origin: Origin | None = None  # of the base
    base_batches: int | None = None  # in an epoch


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
    started: float | None = None  # in seconds since 1970
    lost: bool = Field(False, exclude=True)  # its record was, and this stands in for it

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
        self._said: set[str] = set()

    @property
    def workspace(self) -> Path:
        return self.folder.resolve().parent

    @contextmanager
    def driving(self) -> Iterator[None]:
        """For a process that trains. It refuses a second one, and waits for one that only updates MLflow."""
        with locked(self.folder), self.writing(patience=-1):
            yield

    @contextmanager
    def writing(self, patience: float = 0) -> Iterator[None]:
        with locked(self.folder, WRITING, patience):
            self.definition = read_record(Definition, self.folder / DEFINITION)
            yield

    def read_trials(self, role: str = "search") -> list[Trial]:
        """A trial whose record is lost counts as just begun. If nothing is left of it, it is absent."""
        folder = self.folder / FOLDERS[role]
        numbers = {int(path.name) for path in folder.glob("*") if path.name.isdecimal()}
        trials = (
            self._read_trial(role, number, max(numbers)) for number in range(max(numbers, default=-1) + 1)
        )
        return [trial for trial in trials if trial]

    def read_all_trials(self) -> list[Trial]:
        return [trial for role in FOLDERS for trial in self.read_trials(role)]

    def read(self, schema: type[Stored], name: str) -> Stored | None:
        """One of the records that not every sweep has, and that it can do without."""
        try:
            return read_record(schema, self.folder / name) if (self.folder / name).exists() else None
        except DamageError:
            advice = " `arcsweep confirm` writes it again, from the runs that it has kept." * (
                name == CONFIRMATION
            )
            self._warn(f"{self.folder / name} is damaged, and is left out.{advice}")
            return None

    def write(self, trial: Trial) -> None:
        write_record(self.folder_of(trial) / RECORD, trial)
        trial.lost = False

    def _read_trial(self, role: str, number: int, last: int) -> Trial | None:
        folder = self.folder / FOLDERS[role] / str(number)
        try:
            return read_record(Trial, folder / RECORD)
        except FileNotFoundError:
            if number == last and not (folder / "dev.conllu").exists():
                return None  # it is being begun
        except DamageError:
            pass
        except InputError as error:
            raise InputError(f"{error} To train that run again, delete the file.") from None
        command = "resume" if role == "search" else "confirm"
        self._warn(
            f"{folder / RECORD} is damaged or missing. That run is lost, and `{command}` trains it again."
        )
        return self._begun_again(role, number, folder / CONFIG)

    def _begun_again(self, role: str, number: int, file: Path) -> Trial | None:
        """From the config file that it began with. Formats 1 and 2 put no seed there."""
        definition, config, source = self.definition, None, {}
        with suppress(InputError):
            if file.is_file() and f"\n{LAST_OPTION}: ".encode() in file.read_bytes():  # or it was cut short
                config, source = load_config(file), source_of(file)
        if role == "search" and number == 0:
            config = definition.base
        one_seed = role == "search" and (number == 0 or definition.space.seeds == 1)
        if config is None or not ("seed" in source or one_seed):
            return None
        return Trial.model_validate(
            {
                "number": number,
                "role": role,
                "id": source.get("run"),
                "repeats": None if role == "search" else source["trial"],
                "params": definition.space.searched_in(config.model_dump(mode="json")),
                "config": config,
                "seed": source.get("seed", definition.seed),
                "versions": {},
                "lost": True,
            }
        )

    def _warn(self, message: str) -> None:
        if message not in self._said:
            self._said.add(message)
            log.warning("%s", message)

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


def write_record(path: Path, record: BaseModel, version: int = FORMAT) -> None:
    write_json(path, {"format": version, **record.model_dump(mode="json")})


def read_record(schema: type[Stored], path: Path, supported: int = FORMAT) -> Stored:
    try:
        return schema.model_validate(read_versioned(path, supported))
    except ValidationError as error:
        fault = error.errors()[0]
        place = ".".join(map(str, fault["loc"]))
        raise InputError(f"{path} is damaged, or from a later release: {place}: {fault['msg']}.") from None
