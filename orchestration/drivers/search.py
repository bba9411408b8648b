"""The decisions of a sweep: which trial comes next, which is pruned, and whose weights are kept."""

import logging
from statistics import median

from orchestration.drivers.driver import OnChange
from orchestration.drivers.sweep_driver import SweepDriver
from orchestration.store.records import State, Trial, ranked
from orchestration.store.sweep_ledger import KEPT_WEIGHTS, WARM_START, SweepLedger
from parser.config.files import changed
from parser.config.schema import Config
from parser.data.batching import batches_per_epoch
from parser.errors import RunError
from parser.storage import remove
from search_spaces.balance import BalancedStudy, study_of
from search_spaces.study import Study
from search_spaces.trials import Draw
from search_spaces.warm_start import LEADERS, WarmStart

FIRST_FAILURES = 5  # a launch whose trials all fail stops after this many

log = logging.getLogger("arcsweep")


class Search(SweepDriver):
    def __init__(self, ledger: SweepLedger, on_change: OnChange) -> None:
        super().__init__(ledger, "search", on_change)
        self.warm_start = ledger.read(WarmStart, WARM_START)
        for trial in self.trials:
            for dataset in range(trial.datasets):
                if trial.state == "complete" and not self.has_whole_predictions(trial, dataset):
                    self.reopen(trial, dataset)
        self.study = self._rebuilt_study()
        self.waiting = [trial for trial in self.trials if trial.state == "running"]
        self.launched: dict[int, Trial] = {}  # in this launch, in their order
        self.with_weights = {trial.number: trial for trial in self.trials if ledger.weights(trial).exists()}
        self._discard_weights()

    @property
    def total(self) -> int:
        return self.ledger.definition.trials

    def can_begin(self) -> bool:
        return len(self.trials) < self.total

    def begin(self) -> Trial | None:
        if draw := self.study.propose():
            return self.begin_with(draw)
        log.info("The space has no config left to try.")
        self.ledger.redefine(trials=len(self.trials))
        return None

    def add_by_hand(self, label: str, config: Config) -> None:
        """As one more trial, which is never pruned."""
        definition = self.ledger.definition
        if not self.trials:
            self.waiting += filter(None, [self.begin()])  # the base is trial 0
        if known := [
            t for t in self.trials if t.identity == config.identity() and t.state in ("running", "complete")
        ]:
            return log.info("%s is in the sweep already, as %s.", label, known[0].name)
        self.ledger.redefine(trials=max(definition.trials, len(self.trials)) + 1)
        self.waiting.append(self.begin_with(Draw(definition.params_of(config), definition.seed), label))

    def begin_with(self, draw: Draw, label: str | None = None) -> Trial:
        self.study.adopt(draw)
        config = changed(self.ledger.definition.base, draw.params)
        self.ledger.write(trial := self.add(params=draw.params, config=config, seed=draw.seed, label=label))
        return trial

    def record(self, trial: Trial) -> None:
        self.launched[trial.number] = trial
        super().record(trial)

    def should_prune(self, trial: Trial) -> bool:
        self._tell(self.study, trial)
        if trial.label:
            return False
        if trial.datasets > 1:  # it is judged after each fold, on all treebanks
            done = len(trial.curve())
            is_due = done > trial.dataset and not done % len(self.ledger.definition.treebanks)
            return is_due and self.study.should_prune(self._index(trial), trial.datasets)
        warmup_epochs = trial.config.warmup / batches_per_epoch(self.corpora[0].train.lengths, trial.config)
        return self.study.should_prune(self._index(trial), trial.config.epochs, warmup_epochs)

    def end(self, trial: Trial, state: State, failure: str | None = None) -> None:
        super().end(trial, state, failure)
        if self.warm_start and trial.number <= LEADERS:
            self.study = self._rebuilt_study()
        else:
            self._tell(self.study, trial)
        self.with_weights[trial.number] = trial
        self._discard_weights()
        if state == "failed":
            self._stop_if_nothing_works()

    def _rebuilt_study(self) -> Study | BalancedStudy:
        definition = self.ledger.definition
        study = study_of(definition.space, definition.base, definition.seed)
        if self.warm_start and isinstance(study, Study):
            anchors = [
                (t.params, t.score or 0.0) for t in self.trials[: LEADERS + 1] if t.state == "complete"
            ]
            study.start_from(self.warm_start, self.warm_start.shift(anchors))
        for trial in self.trials:
            study.adopt(Draw(trial.params, trial.seed))
            self._tell(study, trial)
        return study

    def _discard_weights(self) -> None:
        keeps_all = self.ledger.definition.space.keep_weights == "all"
        kept = {0, *(trial.number for trial in self.trials if keeps_all and trial.state == "complete")}
        for group in ranked(self.trials)[:KEPT_WEIGHTS]:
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

    def _tell(self, study: Study | BalancedStudy, trial: Trial) -> None:
        seconds = median(epoch.seconds for epoch in trial.epochs) if trial.histories else None
        study.report(index := self._index(trial), trial.curve(), seconds)
        if trial.state != "running":
            study.end(index, trial.state)

    def _index(self, trial: Trial) -> int:
        """The study's number for it, which is another only after a trial was lost without trace."""
        return next(index for index, each in enumerate(self.trials) if each is trial)
