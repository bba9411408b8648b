"""A search space with every value checked and typed, as sweeps store it."""

import math
from collections.abc import Iterable, Mapping
from typing import Annotated, Any, Literal

from pydantic import Field

from parser.config.schema import Config, Count, Strict, applies, holds

Params = dict[str, Any]  # values of searched options


class Parameter(Strict):
    """Either `choices`, a range from `low` to `high`, or an MLP's `depth` and the `width` of its layers."""

    choices: Annotated[list[Any], Field(min_length=1)] | None = None
    low: Any = None
    high: Any = None
    log: bool = False
    step: Annotated[float, Field(gt=0)] | None = None
    depth: "Parameter | None" = Field(None, exclude_if=lambda part: part is None)
    width: "Parameter | None" = Field(None, exclude_if=lambda part: part is None)
    when: dict[str, Any] = {}  # noqa: RUF012

    @property
    def ends(self) -> list[Any]:
        """Its choices, or else its least and its largest value."""
        if self.depth and self.width:
            return [[end(self.width.ends)] * end(self.depth.ends) for end in (min, max)]
        return self.choices or [self.low, self.high]

    @property
    def is_finite(self) -> bool:
        return bool(self.choices or self.step or self.depth) or isinstance(self.low, int)

    def values(self) -> Iterable[Any]:
        """All of them, if they are finite."""
        if self.choices is not None:
            return self.choices
        if self.depth and self.width:
            return ([width] * depth for depth in self.depth.values() for width in self.width.values())
        if isinstance(self.low, int):
            return range(self.low, self.high + 1, int(self.step or 1))
        assert self.step
        steps = round((self.high - self.low) / self.step)
        return (float(f"{self.low + index * self.step:.12g}") for index in range(steps + 1))

    def contains(self, value: Any) -> bool:
        if self.choices is not None:
            return value in self.choices
        if self.depth and self.width:
            return (
                len(set(value or ())) == 1
                and self.depth.contains(len(value))
                and self.width.contains(value[0])
            )
        if value is None or not self.low <= value <= self.high:
            return False
        steps = (value - self.low) / self.step if self.step else 0
        return abs(steps - round(steps)) < 1e-9

    def nearest(self, wanted: Any) -> Any:
        """None, which stands for no limit, is above any range. Choices that are no numbers give the first."""
        if self.contains(wanted):
            return wanted
        if self.depth and self.width:
            layers = wanted or self.ends[0]
            return [self.width.nearest(layers[0])] * self.depth.nearest(len(layers))
        if self.choices is None:
            return self.high if wanted is None else self.value_at(self.share_of(wanted))
        if all(type(value) in (int, float) for value in [wanted, *self.choices]):
            return min(self.choices, key=lambda choice: abs(choice - wanted))
        return self.choices[0]

    def share_of(self, value: float) -> float:
        """Of the way from `low` to `high`."""
        if self.log:
            return math.log(max(value, 1e-30) / self.low) / math.log(self.high / self.low)
        return (value - self.low) / (self.high - self.low)

    @property
    def least_share(self) -> float:
        """Of a range, that lies between two of its values."""
        return (self.step or isinstance(self.low, int)) / (self.high - self.low)

    def value_at(self, share: float) -> Any:
        if self.depth:
            values = list(self.values())
            return values[int(share * (len(values) - 1))]
        low, high, share = self.low, self.high, min(max(share, 0), 1)
        value = low * (high / low) ** share if self.log else low + share * (high - low)
        if step := self.step or isinstance(low, int):
            value = low + step * round((value - low) / step)
        return type(low)(min(max(value, low), high))


class Space(Strict):
    description: str = ""
    parameters: Annotated[dict[str, Parameter], Field(min_length=1)]  # each after those it depends on
    strategy: Literal["local", "tpe", "random", "grid", "one-factor", "portfolio"] = "tpe"
    seeds: Count = 1  # for each cell of a listed space
    random_trials: Count = 6  # drawn at random before TPE takes over
    keep_weights: Literal["best", "all"] = "best"  # of the trials that are ranked
    balance: str | None = None  # the option whose values each get a search of their own, with equal trials

    @property
    def is_listed(self) -> bool:
        """Whether its trials are known from the start. Such trials are never paused."""
        return self.strategy in ("grid", "one-factor")

    @property
    def parts(self) -> dict[str, Parameter]:
        """The parameters, with a shape's depth and width as two."""
        return {name: part for key in self.parameters for name, part in self.parts_of(key).items()}

    def parts_of(self, key: str) -> dict[str, Parameter]:
        own = self.parameters[key]
        return (
            {f"{key}.depth": own.depth, f"{key}.width": own.width} if own.depth and own.width else {key: own}
        )

    def in_parts(self, params: Params) -> Params:
        """Likewise for values. Layers of unlike widths count with their first."""
        found: Params = {}
        for key, value in params.items():
            if key not in self.parameters or not self.parameters[key].depth:
                found[key] = value
            elif value:
                found |= {f"{key}.depth": len(value), f"{key}.width": value[0]}
        return found

    def values_of(self, key: str, base: Config) -> list[Any]:
        """The values that its trials can have for an option that takes choices."""
        searched = self.parameters[key].choices if key in self.parameters else None
        choices = (tuple(own) if isinstance(own, list) else own for own in searched or [])
        return list(dict.fromkeys([getattr(base, key), *choices]))

    def searched_in(self, values: Mapping[str, Any]) -> dict[str, Any]:
        """Those of a config's values that the space draws."""
        return {key: values[key] for key in self.parameters if self.is_searched(key, values)}

    def is_searched(self, key: str, values: Mapping[str, Any]) -> bool:
        """Whether parameter `key` is drawn in a trial whose other options have these values."""
        return applies(key, values) and holds(self.parameters[key].when, values)
