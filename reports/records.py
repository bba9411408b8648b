"""The plain tables that a report is made from."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import AfterValidator, BaseModel, computed_field

from parser.config.origin import Change, Origin, changes_text
from parser.evaluation.objective import LAS, Objective
from reports.text import counted, listed, speed_text, value_text

WIDEST_GAP = 100.0


def possible(interval: tuple[float, float]) -> tuple[float, float]:
    """On two or three seeds, Student's t can reach past any gap that two scores can have."""
    return max(interval[0], -WIDEST_GAP), min(interval[1], WIDEST_GAP)


class Base(Origin):
    """The config that a sweep's gains are measured against."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def description(self) -> str:
        changes = f" with {changes_text(self.own_changes)}" if self.own_changes else ""
        level = ", trained until it levels off" * (self.own_changes != self.changes)
        return f"The base config is {self.config}{changes + level or ', unchanged'}."

    @property
    def own_changes(self) -> dict[str, Change]:
        """All but that of a search which lifts the limit on epochs."""
        return {key: own for key, own in self.changes.items() if (key, own.after) != ("epochs", None)}


class Baseline(BaseModel):
    base: Base
    warnings: list[str] = []  # against trusting a gain over it

    @property
    def description(self) -> str:
        return self.base.description

    @property
    def caveats(self) -> list[str]:
        """What must go with any statement of a gain."""
        return [self.description] * bool(self.base.own_changes) + self.warnings


class Delivery(BaseModel):
    """A model that `auto` has written."""

    model: str  # its folder. As stored, from the sweep's
    config: str
    dev: dict[str, float]
    words_per_second: float
    bytes: int
    is_student: bool = False

    def summary(self, objective: Objective) -> str:
        return f"{self.dev[objective.metric]:.2f} dev {objective.label}, {speed_text(self.words_per_second)}"


class Ensembling(BaseModel):
    """The ensemble that was chosen among a sweep's trials. It has one member if none beat the best trial."""

    members: list[int]  # trials
    weights: list[float]
    candidates: int
    las: float  # on dev
    uas: float
    unseen_gain: float  # over the best trial, on dev sentences that chose neither
    objective: Objective
    score: float  # by the objective
    unfinished: list[int] = []  # the members that had not levelled off
    # Under `auto`
    delivered: Delivery | None = None  # those members, or else a student of theirs that beat them
    fast: Delivery | None = None
    student: str | None = None  # the name of its sweep, in the same workspace
    epochs: int | None = None  # that all trials had trained by then
    current: bool = True  # False once the search has gone on

    @property
    def result_score(self) -> float:
        return self.delivered.dev[self.objective.metric] if self.delivered else self.score

    @property
    def subject(self) -> str:
        if not self.members[1:]:
            return f"trial {self.members[0]}"
        weights = listed(f"{weight:.2f}" for weight in self.weights)
        return f"the ensemble of trials {listed(self.members)} (weights {weights})"

    @property
    def choice(self) -> str:
        """Why it has these members."""
        last, unseen = self.members[-1], "dev sentences that did not choose it"
        if self.candidates == 1:
            return f"Only trial {last} has weights, so there is no ensemble."
        if not self.members[1:]:
            return f"No ensemble of the {self.candidates} best trials was shown to beat trial {last} on dev."
        metric = self.objective.label
        gain = f"On {unseen}, the ensemble gains {self.unseen_gain:+.2f} {metric} over the best single trial."
        if self.delivered and not self.delivered.is_student:  # whose description has the score
            return gain
        return f"The ensemble of trials {listed(self.members)} has {self.score:.2f} dev {metric}. {gain}"

    @computed_field  # type: ignore[prop-decorator]
    @property
    def description(self) -> str:
        """The result, as `status`, MLflow and the report all give it."""
        model, objective = self.delivered, self.objective
        what = "a student of " * bool(model and model.is_student) + self.subject
        said = [f"The result of auto is {what}, with {self.result_score:.2f} dev {objective.label}."]
        if self.unfinished:
            said.append(
                f"{'Trials' if self.unfinished[1:] else 'Trial'} {listed(self.unfinished)} "
                "had not levelled off."
            )
        if model:
            said.append(f"It parses about {speed_text(model.words_per_second)}, and is in {model.model}.")
        if self.fast:
            said.append(f"A faster parser is in {self.fast.model}: {self.fast.summary(objective)}.")
        if not self.current:
            said.append(
                "That result is out of date: the search has gone on since. Repeat `auto` for a new one."
            )
        return " ".join(said)


class SourceGain(BaseModel):
    """What a parser gains from something beyond its treebank."""

    kind: Literal["encoder", "text", "vectors", "treebank"]
    name: str
    used: bool = False  # by the result
    gain: float | None = None  # on dev, between two trials that differ in nothing else
    epochs: int | None = None  # that both had trained for
    trials: list[int] = []  # with it, and without
    left_out: str | None = None  # why no trial has it

    @computed_field  # type: ignore[prop-decorator]
    @property
    def description(self) -> str:
        if self.left_out:
            return f"{self.name}: left out. {self.left_out}"
        use = f"The result {'reads' if self.used else 'does not read'} it."
        if self.gain is None:
            return f"{self.name}: not measured, since no two trials differ in it alone. {use}"
        epochs = counted(self.epochs or 0, "epoch")
        trials = "trial {} against {}".format(*self.trials)
        return f"{self.name}: {self.gain:+.2f} after {epochs}, {trials}. {use}"


class Candidate(BaseModel):
    trial: int  # 0 is the base config, and a rival is below 0
    label: str | None = None  # of a config that the user gave
    state: Literal["complete", "dropped", "failed"]
    search_score: float | None = None
    scores: list[float] = []  # on each seed
    mean: float | None = None
    std: float | None = None
    by_treebank: dict[str, float] = {}  # if there are several
    failure: str | None = None


class Gap(BaseModel):
    ahead: int
    behind: int
    difference: float
    interval: Annotated[tuple[float, float], AfterValidator(possible)]
    p_value: float
    different: bool


class ValueTuning(BaseModel):
    value: Any
    trials: int  # that have ended
    complete: int
    best: int | None  # its best trial


class Tuning(BaseModel):
    """How much of the search each value of one option had."""

    option: str
    values: list[ValueTuning]

    def value_of(self, trial: int) -> str | None:
        """As `option=value`, if the trial is that value's best."""
        return next((f"{self.option}={value_text(v.value)}" for v in self.values if v.best == trial), None)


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
    objective: Objective = LAS
    current: bool = True  # whether it has tested the search's leader
    by: Tuning | None = None

    @property
    def beats_base(self) -> bool:
        gain = self.over_base(self.winner)
        return gain is not None and gain.different and gain.difference > 0

    def includes(self, trial: int) -> bool:
        return any(candidate.trial == trial for candidate in self.candidates)

    def name_of(self, trial: int) -> str:
        """In a sentence."""
        if trial < 0:
            return f"the rival {self.heading_of(trial)}"
        name = f"trial {trial}" if trial else "the base config"
        return f"{value} ({name})" if self.by and (value := self.by.value_of(trial)) else name

    def heading_of(self, trial: int) -> str:
        """In a table."""
        label = next(candidate.label for candidate in self.candidates if candidate.trial == trial)
        note = (self.by and self.by.value_of(trial)) or label or ("" if trial else "base")
        return note if trial < 0 else f"{trial} ({note})" if note else str(trial)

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
    identity: str  # equal for trials that differ only in their seed
    scores: list[float]  # on dev, by epoch. With several datasets, what those so far add to their mean
    seconds: float = 0.0  # of training and scoring
    speed: float | None = None  # words parsed a second
    size: int | None = None  # trainable parameters
    failure: str | None = None
    label: str | None = None  # of a config that the user added
    by_treebank: dict[str, float] = field(default_factory=dict)  # if there are several
    too_slow: bool = False
    open_ended: bool = False  # it is ranked before its end too
    bytes: int | None = None  # of its model
    epochs: float | None = None  # that it has trained, if it is unfinished

    @property
    def is_ranked(self) -> bool:
        return self.state == "complete" or self.open_ended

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
class GoldWords:
    """What is known of each gold word, in flat arrays."""

    sentence: np.ndarray
    relation: np.ndarray
    arc_length: np.ndarray  # 0 for the root's
    non_projective: np.ndarray


@dataclass(frozen=True)
class Contender:
    name: str
    origin: str  # which trial it is, and how it was chosen
    right: np.ndarray  # [seeds, words]: whether each counts for the objective


@dataclass(frozen=True)
class Matchup:
    """Two models whose errors are compared."""

    title: str
    split: str
    words: GoldWords
    contenders: list[Contender]  # the reference, and usually a challenger
    doubts: list[str] = field(default_factory=list)  # why a gap might not be what the title asks about
    objective: Objective = LAS

    @property
    def label(self) -> str:
        """Words are grouped by their gold arcs, so of CLAS, an F1, only the recall can be split."""
        return "CLAS recall" if self.objective.metric == "clas" else self.objective.label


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
    objective: Objective = LAS
    ensembling: Ensembling | None = None  # the last that `auto` made
    datasets: int = 1  # that each trial trains on
    method: str = ""  # a paragraph for a paper
    sources: list[SourceGain] = field(default_factory=list)
    advice: list[str] = field(default_factory=list)  # what to bring to the next search

    @property
    def drawn(self) -> list[Row]:
        """The trials that came from the space."""
        return [row for row in self.rows if not row.label]

    @property
    def caveats(self) -> list[str]:
        return self.baseline.caveats if self.baseline else []

    @property
    def base_params(self) -> dict[str, Any]:
        """The searched options that have an effect in the base."""
        return self.rows[0].params if self.rows else {}

    @cached_property
    def ranking(self) -> list[list[Row]]:
        return self.objective.ranked(self.rows, lambda row: row.best)

    def pooled(self, rows: list[Row]) -> float:
        return self.objective.pooled(row.best for row in rows)

    @cached_property
    def base(self) -> list[Row] | None:
        """The base config's complete trials."""
        return next((group for group in self.ranking if group[0].identity == self.rows[0].identity), None)

    def changes(self, row: Row) -> dict[str, Any]:
        return {
            key: value for key, value in row.params.items() if (key, value) not in self.base_values.items()
        }
