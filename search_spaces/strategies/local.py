"""Configs near the base and the leaders. The longer the search, the further from them it goes."""

import json
from typing import Any

import numpy as np
import optuna
from optuna.distributions import BaseDistribution

from search_spaces.space import Parameter, Params, Space
from search_spaces.strategies.strategy import Progress, Strategy, least_tried, untried_values

TRIES = 25  # at a new config, before random draws take over
LEADERS = 3
FIRST_CHANGES, TRIALS_PER_CHANGE = 2, 6  # the most options that a draw changes, at first, and for one more
FIRST_STEP, STEP_PER_TRIAL, MOST_STEP = 0.2, 0.005, 0.35  # a change's deviation, as a share of its range


class Local(Strategy):
    inherited: tuple[str, ...] = ()  # options that a draw takes from its leader as they are

    def sampler(self, progress: Progress, seed: int, attempt: int) -> optuna.samplers.BaseSampler:
        if attempt >= TRIES:
            return super().sampler(progress, seed, attempt)
        return ChosenValues(self.space, progress, self.values(progress, np.random.default_rng(seed), attempt))

    def way(self, progress: Progress, attempt: int) -> str:
        return "local" if attempt < TRIES else "random"

    def fixed_values(self, progress: Progress, rng: np.random.Generator) -> Params:
        return untried_values(self.space, progress, rng) if progress.leaders else {}

    def values(self, progress: Progress, rng: np.random.Generator, attempt: int) -> Params:
        """For every parameter. An option that a change gives an effect is changed too."""
        scored = [trial for trial in progress.known if trial.score is not None]
        leaders = sorted(scored, key=lambda trial: -(trial.score or 0))[:LEADERS] or progress.known[:1]
        shares = 1 / np.arange(1, len(leaders) + 1) ** 2
        leader = leaders[rng.choice(len(leaders), p=shares / shares.sum())].draw.params
        parameters = self.space.parameters
        values = {key: p.nearest((progress.base | leader)[key]) for key, p in parameters.items()}
        held = {*self.inherited, *(key for key, p in parameters.items() if p.choices and not p.choices[1:])}
        free = [key for key in parameters if key in leader and key not in held]
        most = FIRST_CHANGES + (progress.trials + attempt) // TRIALS_PER_CHANGE
        changed = set(rng.permutation(free)[: rng.integers(1, most + 1)])
        step = min(FIRST_STEP + STEP_PER_TRIAL * progress.trials, MOST_STEP)
        for key, parameter in parameters.items():
            if key in leader and key not in changed:
                continue
            if parameter.choices:
                others = [own for own in parameter.choices if own != values[key] or key not in leader]
                values[key] = least_tried(key, others, progress, rng)
            elif parameter.depth and parameter.width:
                layers = values[key]
                depth, width = len(layers), layers[0]
                if rng.random() < 0.5:
                    depth = _moved(parameter.depth, depth, step, rng)
                else:
                    width = _moved(parameter.width, width, step, rng)
                values[key] = [width] * depth
            else:
                values[key] = _moved(parameter, values[key], step, rng)
        return values


def _moved(parameter: Parameter, value: Any, step: float, rng: np.random.Generator) -> Any:
    if parameter.choices:  # a shape's depths or widths
        return parameter.choices[rng.integers(len(parameter.choices))]
    least = parameter.least_share * rng.choice([-1, 1])
    move, share = max(rng.normal(0, step), least, key=abs), parameter.share_of(value)
    return parameter.value_at(share + move if 0 <= share + move <= 1 else share - move)


class ChosenValues(optuna.samplers.BaseSampler):
    """Gives Optuna all of a trial's values together."""

    def __init__(self, space: Space, progress: Progress, values: Params) -> None:
        self.distributions = progress.distributions
        self.values = {
            k: json.dumps(v) if space.parts[k].choices else v for k, v in space.in_parts(values).items()
        }

    def infer_relative_search_space(self, study: optuna.Study, trial: Any) -> dict[str, BaseDistribution]:
        return self.distributions

    def sample_relative(self, study: optuna.Study, trial: Any, search_space: Any) -> dict[str, Any]:
        return self.values

    def sample_independent(self, study: optuna.Study, trial: Any, name: str, among: BaseDistribution) -> Any:
        return self.values[name]
