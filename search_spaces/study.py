"""A space as an Optuna study, held in memory and rebuilt from the trials so far."""

import json
import math
import warnings
from collections.abc import Mapping, Sequence
from fractions import Fraction
from itertools import accumulate
from typing import Any

import numpy as np
import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution
from optuna.trial import TrialState

from parser.config.schema import Config
from search_spaces.space import Parameter, Space

ENDINGS = {"complete": TrialState.COMPLETE, "pruned": TrialState.PRUNED, "failed": TrialState.FAIL}


class Study:
    """Trials are numbered in the order in which they are drawn or adopted. Trial 0 is the base config."""

    def __init__(self, space: Space, base: Config, seed: int) -> None:
        self.space, self.seed = space, seed
        self.base = base.model_dump(mode="json")
        self.distributions = {key: _distribution(parameter) for key, parameter in space.parameters.items()}
        optuna.logging.set_verbosity(optuna.logging.WARNING)
        pruner = optuna.pruners.PercentilePruner(
            100 * space.pruning.keep, n_startup_trials=space.pruning.after_trials
        )
        self.study = optuna.create_study(direction="maximize", pruner=pruner)
        self.trials: list[optuna.Trial] = []
        self.best_so_far: list[list[float]] = []

    def draw(self) -> dict[str, Any]:
        """The next trial's values for the parameters that have an effect in it."""
        if not self.trials:
            params = {k: self.base[k] for k in self.space.parameters if self.space.is_searched(k, self.base)}
            self.adopt(params)
            return params
        self.study.sampler = self._sampler(len(self.trials))
        trial, params = self._ask({}), {}
        for key in self.space.parameters:
            if self.space.is_searched(key, self.base | params):
                params[key] = _suggest(trial, key, self.distributions[key])
        return params

    def adopt(self, params: Mapping[str, Any]) -> None:
        """Add a trial whose values are known. The sampler does not see a value outside the space."""
        inside = {key: value for key, value in params.items() if self.space.parameters[key].contains(value)}
        self.study.sampler = optuna.samplers.RandomSampler()  # draws nothing, and does no work to get ready
        self.study.enqueue_trial(
            {k: json.dumps(v) if self.space.parameters[k].choices else v for k, v in inside.items()}
        )
        self._ask({key: self.distributions[key] for key in inside})

    def report(self, number: int, scores: Sequence[float]) -> None:
        """Give a trial's dev LAS for each epoch so far. Trials are compared by their best up to an epoch."""
        best = list(accumulate(scores, max))
        for index in range(len(self.best_so_far[number]), len(best)):
            self.trials[number].report(best[index], step=index + 1)
        self.best_so_far[number] = best

    def should_prune(self, number: int, epochs: int) -> bool:
        """Whether to stop a trial that could go on to `epochs` epochs."""
        in_grace = len(self.best_so_far[number]) < self.space.pruning.grace * epochs
        return not in_grace and not self.is_spared(number) and self.trials[number].should_prune()

    def is_spared(self, number: int) -> bool:
        """Spared trials are evenly spaced, starting with the base config."""
        share = Fraction(str(self.space.pruning.spare))
        return number == 0 or math.floor(number * share) > math.floor((number - 1) * share)

    def end(self, number: int, state: str) -> None:
        value = self.best_so_far[number][-1] if state == "complete" else None
        self.study.tell(self.trials[number], value, ENDINGS[state])

    def _ask(self, distributions: dict[str, BaseDistribution]) -> optuna.Trial:
        self.trials.append(self.study.ask(distributions))
        self.best_so_far.append([])
        return self.trials[-1]

    def _sampler(self, number: int) -> optuna.samplers.BaseSampler:
        """Seeded for each trial, so that a resumed sweep does not draw its first trials again."""
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", optuna.exceptions.ExperimentalWarning)
            return optuna.samplers.TPESampler(
                seed=int(np.random.SeedSequence([self.seed, number]).generate_state(1)[0]),
                n_startup_trials=self.space.random_trials,
                multivariate=True,
                group=True,  # models conditional parameters together with those they are drawn with
                constant_liar=True,  # keeps parallel trials apart
            )


def _distribution(parameter: Parameter) -> BaseDistribution:
    if parameter.choices is not None:  # as JSON texts, since Optuna takes no lists
        return CategoricalDistribution([json.dumps(choice) for choice in parameter.choices])
    if isinstance(parameter.low, int):
        return IntDistribution(parameter.low, parameter.high, parameter.log, int(parameter.step or 1))
    return FloatDistribution(parameter.low, parameter.high, parameter.log, parameter.step)


def _suggest(trial: optuna.Trial, key: str, among: Any) -> Any:
    if isinstance(among, CategoricalDistribution):
        return json.loads(str(trial.suggest_categorical(key, among.choices)))
    if isinstance(among, IntDistribution):
        return trial.suggest_int(key, among.low, among.high, step=among.step, log=among.log)
    value = trial.suggest_float(key, among.low, among.high, step=among.step, log=among.log)
    readable = float(f"{value:.12g}" if among.step else f"{value:.3g}")  # what users will see and copy
    return readable if among.low <= readable <= among.high else value
