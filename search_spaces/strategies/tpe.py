"""Optuna's multivariate TPE, after a few trials that spread over the space."""

import warnings
from collections import Counter

import numpy as np
import optuna
from optuna.distributions import CategoricalDistribution
from optuna.trial import TrialState

from search_spaces.space import Params
from search_spaces.strategies.strategy import Progress, Strategy

TRIES = 5  # at a new config, before random draws take over


class TPE(Strategy):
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
                constant_liar=True,  # keeps parallel trials apart
            )

    def fixed_values(self, progress: Progress, rng: np.random.Generator) -> Params | None:
        """By chance alone, the few trials before TPE could miss a choice, and TPE would seldom try it.

        After a warm start TPE draws at once, and would keep to the older sweep's ranges.
        """
        if progress.trials > self.space.random_trials + progress.leaders:
            return None
        chosen, earlier = {}, progress.study.get_trials(deepcopy=False)
        for key in progress.unexplored:
            among = progress.distributions[key]
            if isinstance(among, CategoricalDistribution):
                tried = Counter(trial.params.get(key) for trial in earlier if trial.state != TrialState.FAIL)
                chosen[key] = min(among.choices, key=lambda choice: (tried[choice], rng.random()))
            elif progress.leaders:
                sampler = optuna.samplers.RandomSampler(int(rng.integers(2**32)))
                chosen[key] = sampler.sample_independent(progress.study, earlier[0], key, among)
        return chosen
