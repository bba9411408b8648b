"""A search space with every value checked and typed, as sweeps store it."""

from collections.abc import Iterable, Mapping
from typing import Annotated, Any, Literal

from pydantic import Field

from parser.config.schema import Config, Count, Strict, applies, holds

Params = dict[str, Any]  # values of searched options


class Parameter(Strict):
    """Either `choices`, or a range from `low` to `high`."""

    choices: Annotated[list[Any], Field(min_length=1)] | None = None
    low: Any = None
    high: Any = None
    log: bool = False
    step: Annotated[float, Field(gt=0)] | None = None
    when: dict[str, Any] = {}  # noqa: RUF012

    @property
    def is_finite(self) -> bool:
        return self.choices is not None or self.step is not None or isinstance(self.low, int)

    def values(self) -> Iterable[Any]:
        """All of them, if they are finite."""
        if self.choices is not None:
            return self.choices
        if isinstance(self.low, int):
            return range(self.low, self.high + 1, int(self.step or 1))
        assert self.step
        steps = round((self.high - self.low) / self.step)
        return (float(f"{self.low + index * self.step:.12g}") for index in range(steps + 1))

    def contains(self, value: Any) -> bool:
        if self.choices is not None:
            return value in self.choices
        if value is None or not self.low <= value <= self.high:
            return False
        steps = (value - self.low) / self.step if self.step else 0
        return abs(steps - round(steps)) < 1e-9


class Pruning(Strict):
    """Early scores favour fast starters. The grace period and the spared trials give the others a chance."""

    grace: Annotated[float, Field(ge=0, le=1)] = 0.25  # the share of its epochs that every trial gets
    spare: Annotated[float, Field(ge=0, le=1)] = 0.1  # the share of trials that are never pruned
    keep: Annotated[float, Field(gt=0, le=1)] = 0.5  # go on while among this top share of complete trials
    after_trials: Count = 2  # complete trials needed to compare with
    by: Literal["epoch", "schedule"] = "epoch"  # what must be alike in the trials that are compared


class Space(Strict):
    description: str = ""
    parameters: Annotated[dict[str, Parameter], Field(min_length=1)]  # each after those it depends on
    strategy: Literal["tpe", "random", "grid", "one-factor", "portfolio"] = "tpe"
    seeds: Count = 1  # for each cell of a listed space
    random_trials: Count = 6  # drawn at random before TPE takes over
    pruning: Pruning = Pruning()
    fit_epochs: bool = False  # under a time budget, each trial gets the epochs that fit
    keep_weights: Literal["best", "all"] = "best"  # of the complete trials
    balance: str | None = None  # the option whose values each get a search of their own, with equal trials

    def over_datasets(self) -> "Space":
        """For trials over several datasets. They keep their epochs, and are compared between datasets."""
        pruning = self.pruning.model_copy(update={"by": "epoch"})
        return self.model_copy(update={"fit_epochs": False, "pruning": pruning})

    def values_of(self, key: str, base: Config) -> list[Any]:
        """The values that its trials can have for an option that takes choices."""
        searched = self.parameters[key].choices if key in self.parameters else None
        return list(dict.fromkeys([getattr(base, key), *(searched or [])]))

    def searched_in(self, values: Mapping[str, Any]) -> dict[str, Any]:
        """Those of a config's values that the space draws."""
        return {key: values[key] for key in self.parameters if self.is_searched(key, values)}

    def is_searched(self, key: str, values: Mapping[str, Any]) -> bool:
        """Whether parameter `key` is drawn in a trial whose other options have these values."""
        return applies(key, values) and holds(self.parameters[key].when, values)
