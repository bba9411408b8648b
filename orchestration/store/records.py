"""The record of a trial, and how trials are ranked."""

from collections.abc import Sequence
from functools import cached_property
from itertools import accumulate
from statistics import fmean
from typing import Any, Literal

from pydantic import BaseModel, Field

from parser.config.schema import Config, Position
from parser.evaluation.history import Epoch, parsing_speed, scored_epochs
from parser.evaluation.objective import LAS, Objective
from parser.training.run import Run

Role = Literal["search", "confirmation", "final"]
State = Literal["running", "paused", "complete", "pruned", "failed"]  # the scheduler pauses; it may promote


class Trial(BaseModel):
    """A config with one seed, as it is stored, ranked and shown. `confirm` and `final` have trials too.

    It is a group of runs: one for each fold of each treebank, trained in turn. Most trials have just one.
    """

    number: int  # within its role
    role: Role = "search"
    id: str | None = None  # tells it from the trial that a copy of the folder gives the same number
    repeats: int | None = None  # the search trial whose config `confirm` trains again; None for a rival
    label: str | None = None  # the name of a config that the user added, as a trial or as a rival
    member: int | None = None  # its index in an ensemble
    ensemble_seed: int | None = None  # the seed of `final` which that ensemble is trained for
    state: State = "running"
    params: dict[str, Any] = {}  # the searched options
    config: Config
    seed: int
    last_epoch: Position | None = None
    open_ended: bool = False  # a search may pause it at any epoch, and ranks it as it stands
    objective: Objective = LAS
    versions: dict[str, str] = {}
    datasets: int = 1  # the number of its runs
    earlier: list[list[Epoch]] = []  # the histories of the runs before the present one
    history: list[Epoch] = []
    cut: Epoch | None = None  # the part of its next epoch that a deadline ended, if that scored best
    speed: float | None = None  # in words a CPU-second, if the objective asks for one
    hosts: list[str] = []  # where its epochs ran
    parameters: int | None = None  # trainable ones
    bytes: int | None = None  # of its weights, its vectors and any frozen encoder
    drawn_by: str | None = None  # the way in which the search came to its config
    failure: str | None = None
    mlflow_run_id: str | None = None
    started: float | None = None  # in seconds since 1970
    lost: bool = Field(False, exclude=True)  # its stored record is gone, and this was rebuilt from its config

    def run_on(self, dataset: str) -> Run:
        return Run(self.config, dataset, self.seed, self.objective, self.last_epoch)

    def is_finished(self, history: Sequence[Epoch]) -> bool:
        return self.objective.is_finished(history, self.config, self.last_epoch)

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
        return self.objective.of_datasets(self._scored)

    @property
    def best_las(self) -> float | None:
        """At the epochs that the objective has chosen."""
        return fmean(self.objective.best_epoch(own).las for own in self._scored) if self._scored else None

    @property
    def with_cut(self) -> list[Epoch]:
        return [*self.history, *filter(None, [self.cut])]

    @property
    def words_per_second(self) -> float | None:
        """As it was timed for a least speed, or else in its fastest pass over dev."""
        speeds = (parsing_speed(epoch, self.config) for epoch in [*self.epochs, *self.with_cut[-1:]])
        return self.speed or max(filter(None, speeds), default=None)

    @property
    def _scored(self) -> list[list[Epoch]]:
        return [self.with_cut] if self.cut else self.histories

    @property
    def has_ended(self) -> bool:
        return self.state not in ("running", "paused")

    @property
    def is_ranked(self) -> bool:
        """A trial with a finite schedule, or with several datasets, has no fair score before its end."""
        return self.state == "complete" or (self.open_ended and not self.has_ended and bool(self._scored))

    @property
    def epochs_if_unfinished(self) -> float | None:
        """Up to its last score."""
        if self.state == "complete" or not self._scored or self.datasets > 1:
            return None
        return scored_epochs(self._scored[0])[-1].position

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
            return objective.curve(self.with_cut)
        is_done = self.has_ended or self.is_finished(self.history)
        done = self.histories if is_done else self.earlier
        return list(accumulate(max(objective.curve(history)) / self.datasets for history in done))

    @cached_property
    def identity(self) -> str:
        return self.config.identity()

    @property
    def name(self) -> str:
        if self.role == "search":
            return f"trial {self.number}"
        if self.role == "confirmation":
            return f"{self.label if self.repeats is None else f'trial {self.repeats}'} seed {self.seed}"
        if self.member is None:
            return f"seed {self.seed}"
        return f"seed {self.ensemble_seed} " * (self.ensemble_seed is not None) + f"member {self.member}"


def ranked(trials: Sequence[Trial]) -> list[list[Trial]]:
    """By the objective that they share."""
    return trials[0].objective.ranked(trials, lambda trial: trial.score) if trials else []


def best_trial(trials: Sequence[Trial]) -> Trial | None:
    return next((group[0] for group in ranked(trials)), None)


def pooled_score(group: Sequence[Trial]) -> float:
    return group[0].objective.pooled(trial.score for trial in group)


def rival_numbers(confirmations: Sequence[Trial]) -> dict[str, int]:
    """By config. `confirm` shows its rivals as -1, -2 and so on, in the order in which they first came."""
    rivals = dict.fromkeys(trial.identity for trial in confirmations if trial.repeats is None)
    return {identity: -number for number, identity in enumerate(rivals, 1)}
