"""A sweep's folder.

sweep.json              the definition
about.json              the date, the command and the versions
warm-start.json         an older sweep's results, if this one starts from them
confirmation.json       what `confirm` was asked, and what it found
ensemble.json           the trials that `auto` joined
data/                   the train, dev and holdout trees, and the kept vectors
data/N/                 the same for each further treebank
trials/N/               the search's runs. By default the base and the best few keep their weights
confirmations/N/        `confirm`'s runs, with holdout.conllu
"""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from orchestration.store.ledger import CONFIG, DATASETS, FOLDERS, RECORD, Ledger
from orchestration.store.records import Role, Run, Stored, read_record, write_record
from parser.config.files import load_config, source_of
from parser.config.origin import Origin, changes_between
from parser.config.schema import Config
from parser.data.preparation import Preparation
from parser.errors import DamageError, InputError
from parser.evaluation.objective import LAS, Objective
from search_spaces.space import Params, Space

DEFINITION, WARM_START, CONFIRMATION = "sweep.json", "warm-start.json", "confirmation.json"
ENSEMBLE, VECTORS = "ensemble.json", "vectors.safetensors"
LAST_OPTION = "batch_sentences"  # of those that every release has written

log = logging.getLogger("arcsweep")


class Data(BaseModel):
    """What a sweep knows of its copy of one treebank."""

    treebank: str
    checksums: dict[str, str]
    kept_vectors: str | None = None  # the checksum of those in data/; `checksums` has the whole file's


class Definition(Data):
    """Its own fields of `Data` are the first treebank's."""

    id: str  # ties the sweep to its MLflow experiment, wherever the folder is
    name: str
    others: list[Data] = []
    folds: int = 1
    train_fraction: float
    seed: int
    trials: int
    base: Config
    space: Space
    objective: Objective = LAS
    sources: dict[str, str] = {}  # a fingerprint of each file that the data came from, by relative path
    space_files: dict[str, str] = {}  # likewise, of the user's files that the space came from
    preparation: Preparation = Preparation()
    origin: Origin | None = None  # of the base
    base_batches: int | None = None  # in an epoch
    trial_bytes: int = 0  # the memory that is set aside for each trial

    @property
    def treebanks(self) -> list[Data]:
        return [self, *self.others]

    @property
    def names(self) -> list[str]:
        return [data.treebank for data in self.treebanks]

    @property
    def datasets(self) -> int:
        """Each trial trains on the first fold of every treebank, then on the second, and so on."""
        return self.folds * len(self.treebanks)

    @property
    def data_text(self) -> str:
        return " and ".join(self.names) + f" in {self.folds} folds" * (self.folds > 1)

    def scores_by_treebank(self, run: Run, objective: Objective | None = None) -> dict[str, float]:
        """A complete run's mean over the folds of each, if there are several."""
        if not self.others or run.state != "complete":
            return {}
        of_datasets = (objective or self.objective).of_datasets
        return {
            name: of_datasets(run.histories[i :: len(self.names)]) or 0.0 for i, name in enumerate(self.names)
        }

    def params_of(self, config: Config) -> Params:
        """Its searched options, and any other in which a config that the user added differs from the base."""
        changes = {key: change.after for key, change in changes_between(self.base, config).items()}
        return self.space.searched_in(config.model_dump(mode="json")) | changes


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

    def read_runs(self, role: Role = "search") -> list[Run]:
        """A run whose record is lost counts as just begun. If nothing is left of it, it is absent."""
        names = (path.name for path in (self.folder / FOLDERS[role]).glob("*"))
        last = max((int(name) for name in names if name.isdecimal()), default=-1)
        return [run for number in range(last + 1) if (run := self._read_run(role, number, last))]

    def read_all(self) -> list[Run]:
        return [*self.read_runs("search"), *self.read_runs("confirmation")]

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

    def _read_run(self, role: Role, number: int, last: int) -> Run | None:
        folder = self.folder / FOLDERS[role] / str(number)
        try:
            return read_record(Run, folder / RECORD)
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

    def _begun_again(self, role: Role, number: int, file: Path) -> Run | None:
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
        return Run.model_validate(
            {
                "number": number,
                "role": role,
                "id": source.get("run"),
                "repeats": None if role == "search" else source["trial"],
                "params": definition.params_of(config),
                "label": source.get("label"),
                "datasets": definition.datasets,
                "config": config,
                "seed": source.get("seed", definition.seed),
                "objective": definition.objective,
                "lost": True,
            }
        )

    def _warn(self, message: str) -> None:
        if message not in self._said:
            self._said.add(message)
            log.warning("%s", message)
