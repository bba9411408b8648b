"""What every strategy is."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import optuna
from optuna.distributions import BaseDistribution

from search_spaces.space import Params, Space
from search_spaces.trials import Allowance, Trial


class Progress(NamedTuple):
    """What a strategy may know of the search so far."""

    study: optuna.Study
    distributions: dict[str, BaseDistribution]
    trials: int  # that were drawn in this sweep
    leaders: int  # taken over from an older sweep
    unexplored: list[str]  # the parameters with values that no older sweep could draw
    base: Params  # all its values
    known: list[Trial]  # an older sweep's, this one's, and those about to begin
    allowance: Allowance | None


class Strategy:
    is_listed = False  # whether its trials are known from the start. Such trials are never pruned.

    def __init__(self, space: Space) -> None:
        self.space = space

    def sampler(self, progress: Progress, seed: int, attempt: int) -> optuna.samplers.BaseSampler:
        """For one draw. `attempt` counts the draws before it that gave no new config."""
        return optuna.samplers.RandomSampler(seed)

    def fixed_values(self, progress: Progress, rng: np.random.Generator) -> Params | None:
        """Values that the next trial's first draw must have, as Optuna holds them."""
        return None

    def repeat(self, progress: Progress) -> Trial | None:
        """A trial whose config should be trained on a fresh seed next."""
        return None

    def cells(self, base: Params) -> Iterator[Params]:
        """Changes to the base, in their order. A sampler falls back on these in a finite space."""
        return self._combinations(base, {}, 0)

    def _combinations(self, base: Params, chosen: Params, index: int) -> Iterator[Params]:
        if index == len(self.space.parameters):
            yield chosen
            return
        key, parameter = list(self.space.parameters.items())[index]
        if not self.space.is_searched(key, base | chosen):
            yield from self._combinations(base, chosen, index + 1)
            return
        for value in parameter.values():
            yield from self._combinations(base, chosen | {key: value}, index + 1)
