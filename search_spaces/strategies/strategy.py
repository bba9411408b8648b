"""What every strategy is."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import optuna
from optuna.distributions import BaseDistribution

from search_spaces.space import Params, Space
from search_spaces.trials import Trial


class Progress(NamedTuple):
    """What a strategy may know of the search so far."""

    distributions: dict[str, BaseDistribution]
    trials: int  # that were drawn in this sweep
    leaders: int  # taken over from an older sweep
    unexplored: list[str]  # the parameters with values that no older sweep could draw
    base: Params  # all its values
    known: list[Trial]  # an older sweep's and this one's
    barred: Collection[str] = ()  # encoders that cannot be used for now


class Strategy:
    reads_the_study = False  # whether its sampler learns from Optuna's own record of the trials

    def __init__(self, space: Space) -> None:
        self.space = space

    def sampler(self, progress: Progress, seed: int, attempt: int) -> optuna.samplers.BaseSampler:
        """For one draw. `attempt` counts the draws before it that gave no new config."""
        return optuna.samplers.RandomSampler(seed)

    def way(self, progress: Progress, attempt: int) -> str:
        """What that sampler really does."""
        return "random"

    def fixed_values(self, progress: Progress, rng: np.random.Generator) -> Params:
        """Values that the next trial's first draw must have."""
        return {}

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


def least_tried(key: str, choices: Sequence[Any], progress: Progress, rng: np.random.Generator) -> Any:
    tried = [trial.draw.params[key] for trial in progress.known if key in trial.draw.params]
    return min(choices, key=lambda choice: (tried.count(choice), rng.random()))


def untried_values(space: Space, progress: Progress, rng: np.random.Generator) -> Params:
    """For the first trials, which by chance alone could miss a choice, or keep to an older sweep's ranges."""
    if progress.trials > space.random_trials + progress.leaders:
        return {}
    chosen = {}
    for key in progress.unexplored:
        if choices := space.parameters[key].choices:
            chosen[key] = least_tried(key, choices, progress, rng)
        elif progress.leaders:
            chosen[key] = space.parameters[key].value_at(rng.random())
    return chosen
