"""The record of a run, and how records are ranked, written and read."""

from collections.abc import Sequence
from functools import cached_property
from itertools import accumulate
from pathlib import Path
from typing import Any, Literal, TypeVar

from pydantic import BaseModel, Field, ValidationError

from parser.config.schema import Config
from parser.errors import InputError
from parser.evaluation.history import Epoch
from parser.evaluation.objective import LAS, Objective
from parser.storage import read_versioned, write_json

FORMAT = 4  # Each format only adds to the one before, so the fields' defaults are the whole migration.

MEMBER_SEEDS = 1000  # member i of an ensemble with seed s has the seed s * MEMBER_SEEDS + i

Role = Literal["search", "confirmation", "final"]
State = Literal["running", "complete", "pruned", "failed"]
Stored = TypeVar("Stored", bound=BaseModel)


class Run(BaseModel):
    """A config with one seed. Each trial is one, and `confirm` and `final` add more.

    In a sweep with folds or several treebanks, it trains on each such dataset in turn.
    """

    number: int  # within its role
    role: Role = "search"
    id: str | None = None  # tells it from the run that a copy of the folder gives the same number
    repeats: int | None = None  # the search trial whose config a confirmation trains again; below 0, a rival
    label: str | None = None  # the name of a config that the user added, as a trial or as a rival
    member: int | None = None  # its index in an ensemble
    state: State = "running"
    params: dict[str, Any] = {}  # the searched options
    config: Config
    seed: int
    objective: Objective = LAS
    versions: dict[str, str] = {}
    datasets: int = 1
    earlier: list[list[Epoch]] = []  # the history on each dataset before the present one
    history: list[Epoch] = []
    speed: float | None = None  # in words a CPU-second, if the objective asks for one
    hosts: list[str] = []  # where its epochs ran
    parameters: int | None = None  # trainable ones
    failure: str | None = None
    mlflow_run_id: str | None = None
    started: float | None = None  # in seconds since 1970
    lost: bool = Field(False, exclude=True)  # its record was, and this stands in for it
    only_timed: bool = Field(False, exclude=True)  # a worker says how long an epoch takes; nothing is stored

    @property
    def dataset(self) -> int:
        """The index of the present one."""
        return len(self.earlier)

    @property
    def histories(self) -> list[list[Epoch]]:
        """On each dataset that has an epoch."""
        return [*self.earlier, self.history] if self.history else self.earlier

    @property
    def epochs(self) -> list[Epoch]:
        return [epoch for history in self.histories for epoch in history]

    @property
    def score(self) -> float | None:
        return self.objective.of_datasets(self.histories)

    @property
    def best_las(self) -> float | None:
        """Whatever the objective."""
        return LAS.of_datasets(self.histories)

    @property
    def is_repeat(self) -> bool:
        """Of a search's trial."""
        return self.repeats is not None and self.repeats >= 0

    @property
    def is_too_slow(self) -> bool:
        return self.speed is not None and self.speed < (self.objective.min_speed or 0)

    @property
    def slowness(self) -> str:
        return (
            f"It parses {self.speed:,.0f} words a second, under --min-speed {self.objective.min_speed:,.0f}."
        )

    def curve(self, objective: Objective | None = None) -> list[float]:
        """Its score at each point where trials are compared. The highest is a complete trial's score.

        That is each epoch's score. Over several datasets, it is how much those that are done add to the mean.
        """
        objective = objective or self.objective
        if self.datasets == 1:
            return objective.curve(self.history)
        is_done = self.state != "running" or self.objective.is_finished(self.history, self.config)
        done = self.histories if is_done else self.earlier
        return list(accumulate(max(objective.curve(history)) / self.datasets for history in done))

    @cached_property
    def identity(self) -> str:
        return self.config.identity()

    @property
    def name(self) -> str:
        if self.role == "search":
            return f"trial {self.number}"
        if self.member is not None:
            return f"seed {self.seed // MEMBER_SEEDS} member {self.member}"
        if self.repeats is None:
            return f"seed {self.seed}"
        return f"{f'trial {self.repeats}' if self.is_repeat else self.label} seed {self.seed}"


def member_runs(members: Sequence[Config], seed: int) -> list[Run]:
    """A member's number is its seed."""
    return [
        Run(number=own, role="final", config=config, seed=own, member=own % MEMBER_SEEDS)
        for own, config in enumerate(members, seed * MEMBER_SEEDS)
    ]


def ranked(runs: Sequence[Run]) -> list[list[Run]]:
    """By the objective that they share."""
    return runs[0].objective.ranked(runs, lambda run: run.score) if runs else []


def best_trial(runs: Sequence[Run]) -> Run | None:
    return next((group[0] for group in ranked(runs)), None)


def pooled_score(group: Sequence[Run]) -> float:
    return group[0].objective.pooled(run.score for run in group)


def pooled_las(group: Sequence[Run]) -> float:
    return LAS.pooled(run.best_las for run in group)


def write_record(path: Path, record: BaseModel, version: int = FORMAT) -> None:
    write_json(path, {"format": version, **record.model_dump(mode="json")})


def read_record(schema: type[Stored], path: Path, supported: int = FORMAT) -> Stored:
    try:
        return schema.model_validate(read_versioned(path, supported))
    except ValidationError as error:
        fault = error.errors()[0]
        field = ".".join(map(str, fault["loc"]))
        raise InputError(f"{path} is damaged, or from a later release: {field}: {fault['msg']}.") from None
