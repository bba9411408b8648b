"""A space as an Optuna study.

A paused trial's score may rise again, and Optuna cannot change a trial that it was told of. So each draw gets
a new study, of the trials as they stand.
"""

import json
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

import numpy as np
import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution

from parser.config.files import changed
from parser.config.schema import Config
from search_spaces.cells import TooManyConflictsError, cells, config_of
from search_spaces.space import Parameter, Params, Space
from search_spaces.strategies import strategy_of
from search_spaces.strategies.strategy import Progress
from search_spaces.trials import Draw, Trial
from search_spaces.warm_start import WarmStart

TRIES = 55  # at a new config that can work

IsAllowed = Callable[[Config], bool]


class Study:
    """Trials are numbered in the order in which they are drawn or adopted. Trial 0 is the base config."""

    def __init__(
        self, space: Space, base: Config, seed: int, is_allowed: IsAllowed = lambda config: True
    ) -> None:
        self.space, self.base, self.seed, self.is_allowed = space, base, seed, is_allowed
        self.strategy = strategy_of(space)
        self.distributions = {key: _distribution(parameter) for key, parameter in space.parts.items()}
        optuna.logging.set_verbosity(optuna.logging.WARNING)
        self.trials: list[Trial] = []
        self.older: list[Trial] = []
        self.taken: set[tuple[str, int]] = set()
        self.leaders: list[Draw] = []  # an older sweep's
        self.barred: set[str] = set()  # encoders that no new trial may read
        self.unexplored = list(space.parameters)  # drawn at random in the first trials
        # All cells on one seed before any on the next, so that a sweep cut short has covered the most
        seeds = range(seed, seed + space.seeds)
        self.listed = (
            Draw(params, seed, space.strategy if space.is_listed else "grid")
            for seed in seeds
            for params in cells(space, base)
        )

    def start_from(self, older: WarmStart, shift: float) -> None:
        """Tell the sampler an older sweep's results, with `shift` added to each score."""
        self.leaders, self.unexplored = (
            [Draw(params, self.seed, "warm start") for params in older.leaders()],
            older.widened,
        )
        self.older = [Trial(Draw(own.params, self.seed), max(own.scores) + shift) for own in older.trials]
        for trial in older.trials:
            if trial.exact and Draw(trial.params, self.seed) not in self.leaders:
                self.taken.add((changed(self.base, trial.params).identity(), self.seed))

    def draw(self) -> Draw | None:
        """Propose the next trial, and adopt it."""
        if draw := self.propose():
            self.adopt(draw)
        return draw

    def propose(self) -> Draw | None:
        """None if no config is left that has not been trained on its seeds."""
        if not self.trials:
            return Draw(self.space.searched_in(self.base.model_dump(mode="json")), self.seed, "base")
        if leader := next(filter(self._is_new, self.leaders), None):
            return leader
        if not self.space.is_listed and (sampled := next(filter(self._is_new, self._samples()), None)):
            return sampled
        if all(parameter.is_finite for parameter in self.space.parameters.values()):
            with suppress(TooManyConflictsError):
                return next(filter(self._is_new, self.listed), None)
        return None

    def adopt(self, draw: Draw) -> None:
        """Add a trial whose values are known."""
        self.trials.append(Trial(draw))
        self.taken.add((changed(self.base, draw.params).identity(), draw.seed))

    def report(self, number: int, score: float | None) -> None:
        self.trials[number].score = score

    def _is_new(self, draw: Draw) -> bool:
        config = config_of(self.base, draw.params)
        if config is None or config.encoder_name in self.barred:
            return False
        return (config.identity(), draw.seed) not in self.taken and self.is_allowed(config)

    def _samples(self) -> Iterator[Draw]:
        base, known = self.base.model_dump(mode="json"), [*self.older, *self.trials]
        progress = Progress(
            self.distributions, len(self.trials), len(self.leaders), self.unexplored, base, known, self.barred
        )
        study = optuna.create_study(direction="maximize")
        if self.strategy.reads_the_study:
            study.add_trials(self._frozen(trial) for trial in known if trial.score is not None)
        for attempt in range(TRIES):
            rng = np.random.default_rng([self.seed, progress.trials, attempt])  # so that a resume draws anew
            study.sampler = self.strategy.sampler(progress, int(rng.integers(2**32)), attempt)
            if not attempt and (fixed := self.strategy.fixed_values(progress, rng)):
                study.enqueue_trial(self._inside(fixed))
            trial, draw = study.ask(), Draw({}, self.seed, self.strategy.way(progress, attempt))
            for key in self.space.parameters:
                if self.space.is_searched(key, base | draw.params):
                    values = [
                        _suggest(trial, part, self.distributions[part]) for part in self.space.parts_of(key)
                    ]
                    draw.params[key] = [values[1]] * values[0] if values[1:] else values[0]
            study.tell(trial, state=optuna.trial.TrialState.FAIL)  # which samplers ignore
            yield draw

    def _frozen(self, trial: Trial) -> optuna.trial.FrozenTrial:
        inside = self._inside(trial.draw.params)
        distributions = {key: self.distributions[key] for key in inside}
        return optuna.trial.create_trial(value=trial.score, params=inside, distributions=distributions)

    def _inside(self, params: Params) -> Params:
        """The values that lie in the space, as Optuna holds them."""
        parameters = self.space.parameters
        inside = {
            key: value
            for key, value in params.items()
            if key in parameters and parameters[key].contains(value)
        }
        parts = self.space.in_parts(inside)
        return {
            key: json.dumps(value) if self.space.parts[key].choices else value for key, value in parts.items()
        }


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
