"""A sweep's folder.

sweep.json              the definition
about.json              the date, the command and the versions
warm-start.json         an older sweep's results, if this one starts from them
confirmation.json       what `confirm` was asked, and what it found
stages.json             the stages of `auto`, with their inputs and results
ensemble.json           the trials that `auto` joined, and what it delivered
teacher-seen.json       under `distill`, hashes of the sentences that the teacher had
data/                   the train, dev, holdout and further trees, the sample of text, and the kept vectors
data/N/                 the same for each further treebank
trials/N/               the search's trials. By default the base and the best few keep their weights
confirmations/N/        `confirm`'s trials, with holdout.conllu
"""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Literal, get_args

from pydantic import BaseModel

from orchestration.store.ledger import CONFIG, DATASETS, FOLDERS, RECORD, Ledger
from orchestration.store.records import Role, Trial
from parser.config.files import load_config, source_of
from parser.config.origin import Origin, changes_between
from parser.config.schema import Config
from parser.data.description import DataRecord
from parser.errors import DamageError, InputError
from parser.evaluation.objective import LAS, Objective
from parser.records import Record, read_record, write_record
from parser.training.recipe import Teacher
from search_spaces.space import Params, Space

KEPT_WEIGHTS = 3  # of the best configs, besides the base
DEFINITION, WARM_START, CONFIRMATION = "sweep.json", "warm-start.json", "confirmation.json"
ENSEMBLE, STAGES, VECTORS, TEXT = "ensemble.json", "stages.json", "vectors.safetensors", "text.tsv"
TEACHERS_SENTENCES = "teacher-seen.json"
LAST_OPTION = "batch_sentences"  # a config file without it was cut short

log = logging.getLogger("arcsweep")

Command = Literal["sweep", "auto", "distill"]


class Definition(BaseModel):
    id: str  # ties the sweep to its MLflow experiment, wherever the folder is
    name: str
    command: Command  # which began it
    treebanks: list[DataRecord]
    folds: int = 1
    seed: int
    trials: int
    fills_time: bool = False  # under a time budget it has no total, and `trials` counts those begun
    base: Config
    space: Space
    objective: Objective = LAS
    sources: dict[str, str] = {}  # a fingerprint of each file that the data came from, by relative path
    space_files: dict[str, str] = {}  # likewise, of the user's files that the space came from
    origin: Origin | None = None  # of the base
    base_batches: int | None = None  # in an epoch
    trial_bytes: int = 0  # the memory that is set aside for each trial
    encoding_seconds: dict[str, float] = {}  # that one core takes to read the data, by encoder
    left_out: dict[str, str] = {}  # the encoders that `auto` could not use, each with the reason
    max_size: float | None = None  # in MB. No larger config is drawn
    teacher: Teacher | None = None  # which labelled the text, under `distill`

    @property
    def data(self) -> DataRecord:
        """Of the first treebank. The flags are the same for all."""
        return self.treebanks[0]

    @property
    def names(self) -> list[str]:
        return [data.name for data in self.treebanks]

    @property
    def datasets(self) -> int:
        """Each trial trains on the first fold of every treebank, then on the second, and so on."""
        return self.folds * len(self.treebanks)

    @property
    def data_text(self) -> str:
        return " and ".join(self.names) + f" in {self.folds} folds" * (self.folds > 1)

    def scores_by_treebank(self, trial: Trial, objective: Objective | None = None) -> dict[str, float]:
        """A complete run's mean over the folds of each, if there are several."""
        if not self.treebanks[1:] or trial.state != "complete":
            return {}
        of_datasets = (objective or self.objective).of_datasets
        return {
            name: of_datasets(trial.histories[i :: len(self.names)]) or 0.0
            for i, name in enumerate(self.names)
        }

    def is_open_ended(self, config: Config) -> bool:
        """Whether a trial of the search may be paused at any epoch."""
        return config.is_open_ended and self.datasets == 1 and not self.space.is_listed

    def params_of(self, config: Config) -> Params:
        """Its searched options, and any other in which a config that the user added differs from the base."""
        changes = {key: change.after for key, change in changes_between(self.base, config).items()}
        return self.space.searched_in(config.model_dump(mode="json")) | changes


StageName = Literal["prepare", "search", "join", "distil"]


class Stage(BaseModel):
    """One step of `auto`."""

    name: StageName
    inputs: dict[str, Any] = {}
    result: dict[str, Any] | None = None  # None until it is done


class Stages(BaseModel):
    stages: list[Stage]


def data_folder(treebank: int) -> Path:
    return Path("data", str(treebank or ""))


class SweepLedger(Ledger):
    def __init__(self, folder: Path) -> None:
        if not (folder / DEFINITION).is_file():
            raise InputError(f"{folder} is not a sweep folder: it has no {DEFINITION}.")
        super().__init__(folder)
        self.definition = read_record(Definition, folder / DEFINITION)
        self._said: set[str] = set()

    @property
    def workspace(self) -> Path:
        return self.folder.resolve().parent

    @contextmanager
    def writing(self, patience: float = 0) -> Iterator[None]:
        with super().writing(patience):
            self.definition = read_record(Definition, self.folder / DEFINITION)  # as the last writer left it
            yield

    def redefine(self, **changes: Any) -> None:
        self.definition = self.definition.model_copy(update=changes)
        write_record(self.folder / DEFINITION, self.definition)

    def read_trials(self, role: Role = "search") -> list[Trial]:
        """A trial whose record is lost counts as just begun. If nothing is left of it, it is absent."""
        names = (path.name for path in (self.folder / FOLDERS[role]).glob("*"))
        last = max((int(name) for name in names if name.isdecimal()), default=-1)
        return [trial for number in range(last + 1) if (trial := self._read_trial(role, number, last))]

    def read_all(self) -> list[Trial]:
        return [*self.read_trials("search"), *self.read_trials("confirmation")]

    def read(self, schema: type[Record], name: str) -> Record | None:
        """One of the records that not every sweep has, and that it can do without."""
        try:
            return read_record(schema, self.folder / name) if (self.folder / name).exists() else None
        except DamageError:
            advice = " `arcsweep confirm` writes it again, from the runs that it has kept." * (
                name == CONFIRMATION
            )
            self._warn(f"{self.folder / name} is damaged, and is left out.{advice}")
            return None

    @property
    def stages(self) -> dict[StageName, Stage]:
        """In their order. A plain sweep has none."""
        names = [*get_args(StageName)] if self.definition.command == "auto" else []
        names = [name for name in names if name != "distil" or "text" in self.definition.data.checksums]
        stored = {stage.name: stage for stage in (self.read(Stages, STAGES) or Stages(stages=[])).stages}
        return {name: stored.get(name, Stage(name=name)) for name in names}

    @property
    def stages_done(self) -> list[StageName]:
        return [name for name, stage in self.stages.items() if stage.result is not None]

    def store_stage(self, stage: Stage) -> None:
        """The stages after it are then to be done again."""
        if stages := list(self.stages.values()):
            earlier = stages[: get_args(StageName).index(stage.name)]
            write_record(self.folder / STAGES, Stages(stages=[*earlier, stage]))

    def _read_trial(self, role: Role, number: int, last: int) -> Trial | None:
        folder = self.folder / FOLDERS[role] / str(number)
        try:
            return read_record(Trial, folder / RECORD)
        except FileNotFoundError:
            if number == last and not any((folder / name).exists() for name in ("dev.conllu", DATASETS)):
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

    def _begun_again(self, role: Role, number: int, file: Path) -> Trial | None:
        """From the config file that it began with, if that leaves no doubt about its seed."""
        definition, config, source = self.definition, None, {}
        with suppress(InputError):
            if file.is_file() and f"\n{LAST_OPTION}: ".encode() in file.read_bytes():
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
                "repeats": None if role == "search" else source.get("trial"),
                "params": definition.params_of(config),
                "label": source.get("label"),
                "datasets": definition.datasets,
                "config": config,
                "open_ended": role == "search" and definition.is_open_ended(config),
                "seed": source.get("seed", definition.seed),
                "objective": definition.objective,
                "lost": True,
            }
        )

    def _warn(self, message: str) -> None:
        if message not in self._said:
            self._said.add(message)
            log.warning("%s", message)
