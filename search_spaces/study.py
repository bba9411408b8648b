"""A space as an Optuna study, held in memory and rebuilt from the trials so far."""

import json
import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from itertools import accumulate, count
from typing import Any

import numpy as np
import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution
from optuna.trial import TrialState

from parser.config.files import changed
from parser.config.schema import Config
from search_spaces.cells import TooManyConflictsError, cells, config_of
from search_spaces.space import Parameter, Params, Space
from search_spaces.strategies import strategy_of
from search_spaces.strategies.strategy import Progress
from search_spaces.trials import Allowance, Draw, Trial, is_behind
from search_spaces.warm_start import WarmStart

ENDINGS = {"complete": TrialState.COMPLETE, "pruned": TrialState.PRUNED, "failed": TrialState.FAIL}
TRIES = 55  # at a new config that can work
WARMUPS_OF_GRACE = 2  # until then a score tells how high the learning rate is, and little else


class Study:
    """Trials are numbered in the order in which they are drawn or adopted. Trial 0 is the base config."""

    def __init__(self, space: Space, base: Config, seed: int) -> None:
        self.space, self.base, self.seed = space, base, seed
        self.strategy = strategy_of(space)
        self.distributions = {key: _distribution(parameter) for key, parameter in space.parameters.items()}
        optuna.logging.set_verbosity(optuna.logging.WARNING)
        pruner = optuna.pruners.PercentilePruner(
            100 * space.pruning.keep, n_startup_trials=space.pruning.after_trials
        )
        self.study = optuna.create_study(direction="maximize", pruner=pruner)
        self.trials: list[Trial] = []
        self.asked: list[optuna.Trial] = []  # the same, as Optuna has them
        self.older: list[Trial] = []
        self.taken: set[tuple[str, int]] = set()
        self.leaders: list[Draw] = []  # an older sweep's
        self.unexplored = list(space.parameters)  # drawn at random in the first trials
        # All cells on one seed before any on the next, so that a sweep cut short has covered the most
        seeds = range(seed, seed + space.seeds)
        self.listed = (Draw(params, seed) for seed in seeds for params in cells(space, base))

    def start_from(self, older: WarmStart, shift: float) -> None:
        """Before any trial, tell the sampler an older sweep's results, with `shift` added to each score."""
        self.leaders, self.unexplored = [Draw(params, self.seed) for params in older.leaders()], older.widened
        for trial in older.trials:
            best = [score + shift for score in accumulate(trial.scores, max)]
            inside, state = self._inside(trial.params), "complete" if trial.complete else "pruned"
            self.older.append(
                replace(self._trial(Draw(trial.params, self.seed)), state=state, best_so_far=best)
            )
            self.study.add_trial(
                optuna.trial.create_trial(
                    state=ENDINGS[state],
                    value=best[-1],
                    params=inside,
                    distributions={key: self.distributions[key] for key in inside},
                    # The pruner reads complete trials' curves, and may see only those that compare
                    intermediate_values=dict(enumerate(best, 1)) if trial.exact or not trial.complete else {},
                )
            )
            if trial.exact and Draw(trial.params, self.seed) not in self.leaders:
                self.taken.add((changed(self.base, trial.params).identity(), self.seed))

    def draw(self) -> Draw | None:
        """Propose the next trial, and adopt it."""
        if draw := self.propose():
            self.adopt(draw)
        return draw

    def propose(self, allowance: Allowance | None = None, pending: Sequence[Draw] = ()) -> Draw | None:
        """None if no config is left that has not been trained on its seeds. `pending` are about to begin."""
        if not self.trials and not pending:
            return Draw(self.space.searched_in(self.base.model_dump(mode="json")), self.seed)

        def is_new(draw: Draw) -> bool:
            config = config_of(self.base, draw.params)
            return (
                config is not None
                and (config.identity(), draw.seed) not in self.taken
                and draw not in pending
            )

        if leader := next(filter(is_new, self.leaders), None):
            return leader
        progress = Progress(
            self.study,
            self.distributions,
            len(self.trials) + len(pending),
            len(self.leaders),
            self.unexplored,
            self.base.model_dump(mode="json"),
            [*self.older, *self.trials, *map(self._trial, pending)],
            allowance,
        )
        if again := self.strategy.repeat(progress):
            return next(filter(is_new, (Draw(again.draw.params, seed) for seed in count(self.seed + 1))))
        if not self.strategy.is_listed and (sampled := next(filter(is_new, self._samples(progress)), None)):
            return sampled
        if all(parameter.is_finite for parameter in self.space.parameters.values()):
            with suppress(TooManyConflictsError):
                return next(filter(is_new, self.listed), None)
        return None

    def _samples(self, progress: Progress) -> Iterator[Draw]:
        for attempt in range(TRIES):
            rng = np.random.default_rng([self.seed, progress.trials, attempt])  # so that a resume draws anew
            self.study.sampler = self.strategy.sampler(progress, int(rng.integers(2**32)), attempt)
            if not attempt and (fixed := self.strategy.fixed_values(progress, rng)) is not None:
                self.study.enqueue_trial(fixed)
            trial, draw = self.study.ask(), Draw({}, self.seed)
            for key in self.space.parameters:
                if self.space.is_searched(key, progress.base | draw.params):
                    draw.params[key] = _suggest(trial, key, self.distributions[key])
            # The sampler and the pruner ignore a failed trial. This one holds unrounded values, and they
            # must learn from those that are trained and stored, as they do after a resume.
            self.study.tell(trial, state=TrialState.FAIL)
            yield draw

    def adopt(self, draw: Draw) -> None:
        """Add a trial whose values are known. Optuna does not see a value outside the space."""
        inside = self._inside(draw.params)
        self.study.sampler = optuna.samplers.RandomSampler()  # draws nothing, and does no work to get ready
        self.study.enqueue_trial(inside)
        self.asked.append(self.study.ask({key: self.distributions[key] for key in inside}))
        self.trials.append(trial := self._trial(draw))
        self.taken.add((trial.identity, draw.seed))

    def free_seed(self, draw: Draw) -> int:
        """Its own, unless its config has been trained on that."""
        identity = self._trial(draw).identity
        return next(seed for seed in count(draw.seed) if (identity, seed) not in self.taken)

    def report(self, number: int, scores: Sequence[float], epoch_seconds: float | None = None) -> None:
        """Give a trial's dev score for each epoch so far. Trials are compared by their best so far."""
        trial, best = self.trials[number], list(accumulate(scores, max))
        for index in range(len(trial.best_so_far), len(best)):
            self.asked[number].report(best[index], step=index + 1)
        trial.best_so_far, trial.epoch_seconds = best, epoch_seconds

    def should_prune(self, number: int, epochs: int, warmup_epochs: float = 0.0) -> bool:
        """Whether to stop a trial that could go on to `epochs` epochs."""
        trial, pruning = self.trials[number], self.space.pruning
        grace = max(pruning.grace * epochs, WARMUPS_OF_GRACE * warmup_epochs)
        is_repeat = trial.draw.seed != self.seed  # pruned, only its good luck would count
        if len(trial.best_so_far) < grace or is_repeat or self.is_spared(number):
            return False
        if pruning.by == "schedule":
            return is_behind(trial, self.trials, pruning)
        return self.asked[number].should_prune()

    def is_spared(self, number: int) -> bool:
        """Spared trials are evenly spaced, after the base config and an older sweep's leaders."""
        share = Fraction(str(self.space.pruning.spare))
        in_turn = math.floor(number * share) > math.floor((number - 1) * share)
        return self.strategy.is_listed or number <= len(self.leaders) or in_turn

    def end(self, number: int, state: str) -> None:
        trial = self.trials[number]
        trial.state = state
        self.study.tell(self.asked[number], trial.score if state == "complete" else None, ENDINGS[state])

    def _trial(self, draw: Draw) -> Trial:
        config = changed(self.base, draw.params)
        return Trial(draw, config.identity(), config.epochs)

    def _inside(self, params: Params) -> Params:
        """The values that lie in the space, as Optuna holds them."""
        parameters = self.space.parameters
        inside = {
            key: value
            for key, value in params.items()
            if key in parameters and parameters[key].contains(value)
        }
        return {key: json.dumps(value) if parameters[key].choices else value for key, value in inside.items()}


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
