"""A search that fits its trials to a time budget.

A learning rate's schedule spans a trial's epochs, so their number must be known before it starts. Each
config is therefore first timed on a worker, in a run that is not stored.
"""

import logging
import math
import time
from statistics import median

from orchestration.drivers.driver import OnChange
from orchestration.drivers.search import Search
from orchestration.execution.worker import EpochResult, Job, Resumption
from orchestration.store.records import State, Trial
from orchestration.store.sweep_ledger import SweepLedger
from orchestration.tracking.sweep_view import experiment_of
from parser.config.files import changed
from parser.config.origin import Change
from search_spaces.trials import Allowance, Draw

SPARE_SECONDS, SPARE_SHARE = 8.0, 0.04  # of the budget: for trials that run late, and for what comes after
LEAST_SHARE = 0.03  # of the budget; a shorter trial adds nothing to the longer ones before it
MOST_IN_A_ROW = 3  # with time for more trials than this, the next keeps the length that it was drawn with

log = logging.getLogger("arcsweep")


class TimedSearch(Search):
    def __init__(self, ledger: SweepLedger, on_change: OnChange, deadline: float, most: float) -> None:
        """`most` limits the trials in all, and may be infinite."""
        budget = deadline - time.monotonic()
        self.horizon = deadline - SPARE_SHARE * budget - min(SPARE_SECONDS, budget / 10)
        self.least_seconds, self.most = LEAST_SHARE * budget, most
        self.base_epoch: float | None = None  # in seconds
        self.timing: dict[int, Draw | None] = {}  # by the run that times it; None times the base
        self.timed = 0
        self.closed = False
        self.forecasts: dict[int, tuple[float, float]] = {}  # a trial's start, and its epoch as timed
        self.delays: list[float] = []  # how many times longer than that the complete trials took
        super().__init__(ledger, on_change)
        self._count_trials()

    @property
    def total(self) -> int:
        return 0 if math.isinf(self.most) else super().total

    @property
    def seconds_left(self) -> float:
        return self.horizon - time.monotonic()

    def can_begin(self) -> bool:
        drawn = len(self.trials) + len(self._pending())
        enough = self.seconds_left > max(self.least_seconds, self.base_epoch or 0)
        return drawn < self.most and not self.closed and enough

    def begin(self) -> Trial | None:
        """Until the base has been timed, every free worker times it, and so gets ready."""
        base, draw = self.ledger.definition.base, None
        if self.base_epoch is not None:
            allowance = Allowance(max(self.seconds_left, self.base_epoch), self.base_epoch)
            if (draw := self.study.propose(allowance, self._pending())) is None:
                log.info("The space has no config left to try.")
                self.closed = True
                return None
        self.timed += 1
        self.timing[-self.timed] = draw
        config = changed(base, draw.params) if draw else base
        return Trial(number=-self.timed, config=config, seed=0, only_timed=True)

    def stored_for(self, job: Job) -> Resumption:
        trial = self.handed_out[job.trial]
        if trial.only_timed:
            return Resumption(None, None, 0)
        if not trial.history and trial.number in self.forecasts:
            self.forecasts[trial.number] = time.monotonic(), self.forecasts[trial.number][1]
        return super().stored_for(job)

    def store(self, trial: Trial, result: EpochResult) -> None:
        if result.epoch_seconds is None:
            return super().store(trial, result)
        trial.state = "complete"
        if draw := self.timing.pop(trial.number):
            self._add_fitted(draw, result.epoch_seconds)
        elif self.base_epoch is None:
            self.base_epoch = result.epoch_seconds
            if not self.trials:
                self._add_base(result.epoch_seconds)

    def record(self, trial: Trial) -> None:
        if not trial.only_timed:
            super().record(trial)

    def end(self, trial: Trial, state: State, failure: str | None = None) -> None:
        if trial.only_timed:
            trial.state = state
            return self._fail(self.timing.pop(trial.number), failure)
        if state == "complete" and trial.number in self.forecasts:
            start, seconds = self.forecasts[trial.number]
            self.delays.append((time.monotonic() - start) / (seconds * len(trial.history)))
        super().end(trial, state, failure)

    def _add_base(self, seconds: float) -> None:
        """It is cut only if it cannot finish, and then all that states a gain over it says so."""
        definition, epochs = self.ledger.definition, self._epochs_left(seconds)
        if not epochs:
            self.closed = True
            return
        if epochs < definition.base.epochs and (origin := definition.origin):
            before = origin.changes["epochs"].before if "epochs" in origin.changes else definition.base.epochs
            changes = origin.changes | {"epochs": Change(before=before, after=epochs)}
            base = changed(definition.base, {"epochs": epochs})
            self.ledger.redefine(base=base, origin=origin.model_copy(update={"changes": changes}))
            log.warning("The time holds only %d of the base config's %d epochs.", epochs, before)
            self.study = self._rebuilt_study()
            assert self.tracker
            self.tracker.publisher.experiment = experiment_of(self.ledger)
        draw = self.study.propose()
        assert draw
        self._queue(draw, seconds)

    def _add_fitted(self, draw: Draw, seconds: float) -> None:
        space, most = self.ledger.definition.space, self._epochs_left(seconds)
        wanted = draw.params.get("epochs", self.ledger.definition.base.epochs)
        if draw.seed != self.study.seed and wanted <= most:  # a repeat stays as it is
            epochs = wanted
        else:
            epochs = min(fitted_epochs(wanted, most), max(wanted, space.parameters["epochs"].high))
        if epochs:
            self._queue(draw._replace(params=draw.params | {"epochs": epochs}), seconds)
        else:
            self.closed = True

    def _queue(self, draw: Draw, seconds: float) -> None:
        self.waiting.insert(0, trial := self._add(draw))
        self.forecasts[trial.number] = time.monotonic(), seconds

    def _add(self, draw: Draw) -> Trial:
        trial = self.begin_with(draw._replace(seed=self.study.free_seed(draw)))
        self._count_trials()
        return trial

    def _fail(self, draw: Draw | None, failure: str | None) -> None:
        """What cannot be timed becomes a failed trial. Without the base's time, nothing can be planned."""
        if draw is None and self.base_epoch is None:
            self.closed = True
            log.warning("The base config could not be timed, so no trial is begun. %s", failure)
            draw = None if self.trials else self.study.propose()
        if draw:
            self.end(self._add(draw), "failed", failure)

    def _epochs_left(self, seconds: float) -> int:
        return max(0, int(self.seconds_left / (seconds * median([1.0, *self.delays]))))

    def _pending(self) -> list[Draw]:
        return [draw for draw in self.timing.values() if draw]

    def _count_trials(self) -> None:
        if math.isinf(self.most):
            self.ledger.redefine(trials=max(1, len(self.trials)))


def fitted_epochs(wanted: int, most: int) -> int:
    """Near `wanted`, and such that a whole number of such trials fills a time of `most` epochs."""
    in_a_row = max(1, round(most / wanted))
    return wanted if in_a_row > MOST_IN_A_ROW else most // in_a_row
