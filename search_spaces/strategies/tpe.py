"""Optuna's multivariate TPE, after a few trials that spread over the space."""

import warnings

import numpy as np
import optuna

from search_spaces.space import Params
from search_spaces.strategies.strategy import Progress, Strategy, untried_values

TRIES = 5  # at a new config, before random draws take over


class TPE(Strategy):
    reads_the_study = True

    def sampler(self, progress: Progress, seed: int, attempt: int) -> optuna.samplers.BaseSampler:
        if attempt >= TRIES:
            return super().sampler(progress, seed, attempt)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", optuna.exceptions.ExperimentalWarning)
            return optuna.samplers.TPESampler(
                seed=seed,
                n_startup_trials=self.space.random_trials,
                multivariate=True,
                group=True,  # models conditional parameters together with those they are drawn with
            )

    def way(self, progress: Progress, attempt: int) -> str:
        has_learned = sum(trial.score is not None for trial in progress.known) >= self.space.random_trials
        is_spreading = progress.trials <= self.space.random_trials + progress.leaders and progress.unexplored
        return "tpe" if attempt < TRIES and has_learned and not is_spreading else "random"

    def fixed_values(self, progress: Progress, rng: np.random.Generator) -> Params:
        return untried_values(self.space, progress, rng)
