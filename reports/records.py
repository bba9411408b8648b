"""The plain tables that a report is made from."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import AfterValidator, BaseModel

from parser.config.origin import Origin, changes_text
from reports.differences import possible


class Baseline(BaseModel):
    """What a sweep's gains are measured against, and what speaks against trusting them."""

    origin: Origin
    warnings: list[str] = []

    @property
    def description(self) -> str:
        changes = self.origin.changes
        return f"The base config is {self.origin.config}" + (
            f" with {changes_text(changes)}." if changes else ", unchanged."
        )

    @property
    def caveats(self) -> list[str]:
        """What must go with any statement of a gain."""
        return [self.description] * bool(self.origin.changes) + self.warnings

    def as_json(self) -> dict[str, Any]:
        return {
            "base": {**self.origin.model_dump(), "description": self.description},
            "warnings": self.warnings,
        }


class Candidate(BaseModel):
    trial: int  # 0 is the base config
    state: Literal["complete", "dropped", "failed"]
    search_las: float | None
    scores: list[float] = []  # LAS on each seed
    mean: float | None = None
    std: float | None = None
    failure: str | None = None


class Gap(BaseModel):
    ahead: int
    behind: int
    difference: float
    interval: Annotated[tuple[float, float], AfterValidator(possible)]
    p_value: float
    different: bool


class Confirmation(BaseModel):
    scored_on: Literal["dev", "holdout"]
    optimistic: bool
    words: int
    seeds: list[int]
    level: float
    winner: int
    verdict: str
    candidates: list[Candidate]  # the best first
    differences: list[Gap]
    current: bool = True  # whether it has tested the search's leader

    @property
    def beats_base(self) -> bool:
        gain = self.over_base(self.winner)
        return gain is not None and gain.different and gain.difference > 0

    def includes(self, trial: int) -> bool:
        return any(candidate.trial == trial for candidate in self.candidates)

    def over_base(self, trial: int) -> Gap | None:
        """The trial's score minus the base's, which may be negative."""
        for gap in self.differences:
            if (gap.ahead, gap.behind) == (trial, 0):
                return gap
            if (gap.ahead, gap.behind) == (0, trial):
                turned = {"difference": -gap.difference, "interval": (-gap.interval[1], -gap.interval[0])}
                return gap.model_copy(update={"ahead": trial, "behind": 0, **turned})
        return None


@dataclass(frozen=True)
class Row:
    """One trial of a search."""

    number: int
    state: str
    params: dict[str, Any]  # the searched options that have an effect in it
    config: str  # equal for trials that differ only in their seed
    scores: list[float]  # dev LAS by epoch
    seconds: float = 0.0  # of training and scoring
    speed: float | None = None  # words parsed a second
    size: int | None = None  # trainable parameters
    failure: str | None = None

    @property
    def best(self) -> float:
        return max(self.scores)


@dataclass(frozen=True)
class Setting:
    """A searched option. `choices` is None for a range."""

    key: str
    choices: list[Any] | None = None
    log: bool = False


@dataclass(frozen=True)
class Words:
    """What is known of each gold word, in flat arrays."""

    sentence: np.ndarray
    relation: np.ndarray
    arc_length: np.ndarray  # 0 for the root's
    non_projective: np.ndarray


@dataclass(frozen=True)
class Contender:
    name: str
    origin: str  # which trial it is, and how it was chosen
    right: np.ndarray  # [seeds, words]: whether head and relation are both right


@dataclass(frozen=True)
class Matchup:
    """Two models whose errors are compared."""

    title: str
    split: str
    words: Words
    contenders: list[Contender]  # the reference, and usually a challenger
    doubts: list[str] = field(default_factory=list)  # why a gap might not be what the title asks about


@dataclass(frozen=True)
class SweepTable:
    name: str
    treebank: str
    strategy: str
    total: int
    active: bool
    settings: list[Setting]
    base_values: dict[str, Any]  # of the searched options, even those with no effect in the base
    rows: list[Row]
    confirmation: Confirmation | None = None
    matchups: list[Matchup] = field(default_factory=list)
    baseline: Baseline | None = None
    identity: str = ""  # tells it from another sweep of its name

    @property
    def caveats(self) -> list[str]:
        return self.baseline.caveats if self.baseline else []

    @property
    def base_params(self) -> dict[str, Any]:
        """The searched options that have an effect in the base."""
        return self.rows[0].params if self.rows else {}

    @cached_property
    def ranking(self) -> list[list[Row]]:
        """The complete trials, those of one config together, from the best mean down."""
        groups: dict[str, list[Row]] = {}
        for row in self.rows:
            if row.state == "complete":
                groups.setdefault(row.config, []).append(row)
        return sorted(groups.values(), key=mean_best, reverse=True)

    @cached_property
    def base(self) -> list[Row] | None:
        """The base config's complete trials."""
        return next((group for group in self.ranking if group[0].config == self.rows[0].config), None)

    def changes(self, row: Row) -> dict[str, Any]:
        return {
            key: value for key, value in row.params.items() if (key, value) not in self.base_values.items()
        }


def mean_best(rows: list[Row]) -> float:
    return sum(row.best for row in rows) / len(rows)
