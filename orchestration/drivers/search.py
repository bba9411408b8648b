"""The decisions of a sweep: which trial is trained next, and whose files are kept."""

import logging
import math

import torch

from orchestration.drivers.curves import TrialScheduler
from orchestration.drivers.driver import OnChange
from orchestration.drivers.sweep_driver import SweepDriver
from orchestration.execution.executor import Executor
from orchestration.execution.worker import EpochResult
from orchestration.store.records import State, Trial, ranked
from orchestration.store.sweep_ledger import KEPT_WEIGHTS, WARM_START, SweepLedger
from parser.clock import clock
from parser.config.files import changed
from parser.config.schema import Config
from parser.errors import RunError
from parser.model.size import model_bytes
from parser.storage import remove
from search_spaces.balance import study_of
from search_spaces.study import Study
from search_spaces.trials import Draw
from search_spaces.warm_start import LEADERS, WarmStart

FIRST_FAILURES = 5  # a launch whose trials all fail stops after this many
ENCODING_SHARE = 0.4  # of the time, that one core may take to read the data with encoders
KEPT_CHECKPOINTS = 30  # of the paused trials, those that are closest to promotion

log = logging.getLogger("arcsweep")


class Search(SweepDriver):
    """Under a deadline, trials are compared at equal time. Without one, at equal epochs, which repeats."""

    def __init__(self, ledger: SweepLedger, on_change: OnChange, deadline: float = math.inf) -> None:
        super().__init__(ledger, "search", on_change)
        definition = ledger.definition
        self.deadline, self.warm_start = deadline, ledger.read(WarmStart, WARM_START)
        self.is_listed, self.is_used_up = definition.space.is_listed, False
        for trial in self.trials:
            for dataset in range(trial.datasets):
                if trial.state == "complete" and not self.has_whole_predictions(trial, dataset):
                    self.reopen(trial, dataset)
        self.study = study_of(definition.space, definition.base, definition.seed, self._is_small_enough)
        self.scheduler = TrialScheduler(definition, self.corpora, math.isfinite(deadline))
        self.indices: dict[int, int] = {}  # in the study, which differ after a trial was lost without trace
        self.barred: dict[str, str] = {}  # the encoders that this launch does without, and why
        for trial in self.trials:
            self._adopt(trial)
        self.waiting = [trial for trial in self.trials if self._can_go_on(trial)]
        self.launched: dict[int, Trial] = {}  # in this launch, in their order
        self.with_weights = {trial.number: trial for trial in self.trials if ledger.weights(trial).exists()}
        self._discard_files()
        self._bar_slow_encoders()

    @property
    def fills_time(self) -> bool:
        return self.ledger.definition.fills_time and math.isfinite(self.deadline)

    @property
    def total(self) -> int:
        return 0 if self.fills_time else self.ledger.definition.trials

    # Choosing

    @property
    def has_work(self) -> bool:
        return self._next_waiting(self.waiting) is not None or self.can_begin()

    def can_begin(self) -> bool:
        if not self.fills_time:
            return len(self.trials) < self.total
        return not self.is_used_up and self.deadline - clock.now() > self.scheduler.seconds_to_catch_up()

    def choose(self) -> Trial | None:
        if (trial := self._next_waiting(self.waiting)) is None:
            return self.begin()
        self.waiting.remove(trial)
        trial.state = "running"
        return trial

    def begin(self) -> Trial | None:
        if self.warm_start and isinstance(self.study, Study):
            anchors = [
                (t.params, t.score or 0.0) for t in self.trials[: LEADERS + 1] if t.state == "complete"
            ]
            self.study.start_from(self.warm_start, self.warm_start.shift(anchors))
        if isinstance(self.study, Study):
            for number in (number for number, curve in self.scheduler.curves.items() if curve.is_probe):
                self.study.trials[self.indices[number]].lead = self.scheduler.lead(number)
        if draw := self.study.propose():
            return self.begin_with(draw)
        log.info("The space has no config left to try.")
        self.is_used_up = True
        self.ledger.redefine(trials=len(self.trials))
        return None

    def add_by_hand(self, label: str, config: Config) -> None:
        """As one more trial, which is never paused."""
        definition = self.ledger.definition
        if not self.trials:
            self.waiting += filter(None, [self.begin()])  # the base is trial 0
        alike = (trial for trial in self.trials if trial.identity == config.identity())
        if known := [trial for trial in alike if trial.state in ("running", "complete")]:
            return log.info("%s is in the sweep already, as %s.", label, known[0].name)
        self.ledger.redefine(trials=max(definition.trials, len(self.trials)) + 1)
        self.waiting.append(self.begin_with(Draw(definition.params_of(config), definition.seed), label))

    def begin_with(self, draw: Draw, label: str | None = None) -> Trial:
        definition = self.ledger.definition
        config = changed(definition.base, draw.params)
        if self.fills_time:
            self.ledger.redefine(trials=len(self.trials) + 1)
        open_ended = definition.is_open_ended(config)
        trial = self.add(
            params=draw.params,
            config=config,
            seed=draw.seed,
            label=label,
            open_ended=open_ended,
            drawn_by=draw.way,
        )
        self.ledger.write(trial)
        self._adopt(trial)
        return trial

    def _is_small_enough(self, config: Config) -> bool:
        most = self.ledger.definition.max_size
        return most is None or model_bytes(config, self.corpora) <= 1e6 * most

    def _next_waiting(self, trials: list[Trial]) -> Trial | None:
        """A promoted one comes before a new trial, and any other only fills time that a new one cannot."""
        by_number = {trial.number: trial for trial in trials}
        if (first := self.scheduler.first_of(by_number)) is None:
            return None
        is_due = self.scheduler.is_promoted(first) or (self.fills_time and not self.can_begin())
        return by_number[first] if is_due else None

    # Storing

    def work(self, executor: Executor, advice: str, deadline: float = math.inf) -> None:
        self._pause_those_behind()
        super().work(executor, advice, deadline)

    def after_training(self) -> None:
        if self.fills_time and not self.is_used_up and clock.now() < self.deadline:
            log.info("No trial is left to go on with, and a new one could not catch up in the time left.")
        self._pause_those_behind()
        for trial in self.waiting:
            if trial.state == "running" and trial.number in self.launched:
                self.draw_attention(trial)

    def store(self, trial: Trial, result: EpochResult) -> None:
        if result.lacks_encoder and self._bar(
            trial.config.encoder_name, f"On {result.host}: {result.failure}"
        ):
            return self.end(trial, "paused")  # so that a later launch can go on with it
        super().store(trial, result)
        self._report(trial)
        if trial.state != "running" or self.scheduler.is_promoted(trial.number):
            return
        is_between_steps = not trial.history or (trial.datasets == 1 and not trial.history[-1].skipped_dev)
        if is_between_steps and self._next_waiting([*self.waiting, trial]) is not trial:
            self.waiting += [trial] * (trial not in self.waiting)
            self.end(trial, "paused")

    def record(self, trial: Trial) -> None:
        self.launched[trial.number] = trial
        super().record(trial)

    def end(self, trial: Trial, state: State, failure: str | None = None) -> None:
        super().end(trial, state, failure)
        self.with_weights[trial.number] = trial
        self._discard_files()
        if state == "failed":
            self._stop_if_nothing_works()

    def _pause_those_behind(self) -> None:
        for trial in list(self.waiting):
            if trial.state == "running" and not self.scheduler.is_promoted(trial.number):
                self.end(trial, "paused")

    def _can_go_on(self, trial: Trial) -> bool:
        has_checkpoint = not trial.history or self.ledger.checkpoint(trial).exists()
        return trial.state == "running" or (trial.state == "paused" and has_checkpoint)

    def _discard_files(self) -> None:
        paused = [trial for trial in self.waiting if trial.state == "paused" and trial.history]
        for trial in sorted(paused, key=lambda trial: self.scheduler.gaps[trial.number])[KEPT_CHECKPOINTS:]:
            self.waiting.remove(trial)
            remove(self.ledger.checkpoint(trial))
        keeps_all = self.ledger.definition.space.keep_weights == "all"
        kept = {0, *(t.number for t in self.trials if t.config.encoder_name in self.barred)}
        kept.update(trial.number for trial in self.waiting)
        kept.update(trial.number for trial in self.trials if keeps_all and trial.is_ranked)
        for group in ranked([trial for trial in self.trials if trial.state != "running"])[:KEPT_WEIGHTS]:
            kept.update([trial.number for trial in group if trial.number in self.with_weights][:1])
        for number in self.with_weights.keys() - kept:
            if self.with_weights[number].state != "running":
                remove(self.ledger.weights(self.with_weights.pop(number)))

    def _stop_if_nothing_works(self) -> None:
        trials = list(self.launched.values())
        first = trials[:FIRST_FAILURES]
        hopeless = len(first) == FIRST_FAILURES and all(trial.state == "failed" for trial in first)
        if hopeless and self.has_work and not any(t.histories and t.state != "failed" for t in trials):
            reasons = "".join(f"\n  {trial.name}: {trial.failure}" for trial in first)
            raise RunError(f"The first {FIRST_FAILURES} trials all failed, so the sweep stopped.{reasons}")

    # Telling the study and the scheduler

    def _adopt(self, trial: Trial) -> None:
        self.indices[trial.number] = len(self.indices)
        self.study.adopt(Draw(trial.params, trial.seed))
        self._report(trial)

    def _report(self, trial: Trial) -> None:
        scores = [] if trial.state == "failed" or trial.is_too_slow else trial.curve()
        self.study.report(self.indices[trial.number], max(scores, default=None))
        self.scheduler.report_trial(trial, scores)

    # Doing without an encoder

    def _bar_slow_encoders(self) -> None:
        """Reading the data once is not cut short by the deadline, and must leave time to train."""
        left = ENCODING_SHARE * (self.deadline - clock.now())
        read = {trial.config.encoder_name for trial in self.trials if trial.history}
        for name, seconds in self.ledger.definition.encoding_seconds.items():
            if name not in read and not torch.cuda.is_available():
                if seconds <= left:
                    left -= seconds
                else:
                    self._bar(
                        name, f"Reading the data with {name} takes about {seconds:,.0f} s, which is too long."
                    )

    def _bar(self, encoder: str | None, reason: str) -> bool:
        """For this launch, unless the base reads it."""
        base = self.ledger.definition.base
        if encoder in (None, base.encoder_name) or self.ledger.definition.command != "auto":
            return False
        if encoder and isinstance(self.study, Study) and encoder not in self.barred:
            log.warning("%s The search goes on without it.", reason)
            self.barred[encoder] = reason
            self.study.barred.add(encoder)
        self.waiting = [trial for trial in self.waiting if trial.config.encoder_name != encoder]
        return True
