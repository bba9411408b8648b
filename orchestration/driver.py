"""The decisions of a sweep: which trial comes next, and what becomes of each. The ledger's only writer."""

import json
import logging
from collections import Counter
from collections.abc import Callable

from orchestration.ledger import Ledger, State, Trial
from orchestration.tracking import SweepTracker, versions
from orchestration.trainable import Delivery
from parser.config.files import changed, format_config
from parser.errors import InputError
from parser.storage import write_atomically
from parser.training.history import is_finished
from reports.attention import attention_picture
from reports.steps import steps_page
from search_spaces.study import Draw, Study

WEIGHTS, PICTURE, PAGE = "attention/weights.json", "attention/picture.png", "attention/steps.html"
MAX_LOST_WORKERS = 3  # for one trial in one launch; by then the trial itself is the likely cause

log = logging.getLogger("arcsweep")


class Driver:
    def __init__(self, ledger: Ledger, on_change: Callable[[Trial, int], None]) -> None:
        """`on_change` gets each trial that has changed, and the number of trials asked for."""
        self.ledger, self.on_change = ledger, on_change
        definition = ledger.definition
        self.trials = ledger.read_trials()
        self.study = Study(definition.space, definition.base, definition.seed)
        for number, trial in enumerate(self.trials):
            if trial.number != number:
                raise InputError(f"{ledger.folder} is damaged: the record of trial {number} is missing.")
            self.study.adopt(Draw(trial.params, trial.seed))
            self.study.report(number, [epoch.las for epoch in trial.history])
            if trial.state != "running":
                self.study.end(number, trial.state)
                ledger.checkpoint(trial).unlink(missing_ok=True)
        self.waiting = [trial for trial in self.trials if trial.state == "running"]
        self.lost_workers: Counter[int] = Counter()
        self.tracker = SweepTracker(ledger)

    @property
    def has_work(self) -> bool:
        return bool(self.waiting) or len(self.trials) < self.ledger.definition.trials

    def next_trial(self) -> Trial | None:
        """An unfinished trial if there is one, else a new one. If the space has none left, the sweep ends."""
        if self.waiting:
            trial = self.waiting.pop(0)
        elif draw := self.study.draw():
            trial = Trial(
                number=len(self.trials),
                params=draw.params,
                config=changed(self.ledger.definition.base, draw.params),
                seed=draw.seed,
                versions=versions(),
            )
            self.trials.append(trial)
            write_atomically(self.ledger.artifacts(trial) / "config.yaml", format_config(trial.config))
        else:
            log.info("The space has no config left to try.")
            self.ledger.set_total(len(self.trials))
            return None
        self._record(trial)
        return trial

    def receive(self, trial: Trial, delivery: Delivery) -> None:
        """Store an epoch, and end the trial if it is over. The record is written last: it is the commit."""
        if delivery.failure is not None:
            return self._end(trial, "failed", delivery.failure)
        if delivery.predictions is not None:
            write_atomically(self.ledger.predictions(trial), delivery.predictions)
        if delivery.attention is not None:
            weights = json.dumps(delivery.attention, ensure_ascii=False)
            write_atomically(self.ledger.artifacts(trial) / WEIGHTS, weights)
        trial.history = delivery.history
        self.study.report(trial.number, [epoch.las for epoch in trial.history])
        if is_finished(trial.history, trial.config):
            return self._end(trial, "complete")
        if self.study.should_prune(trial.number, trial.config.epochs):
            return self._end(trial, "pruned")
        if delivery.checkpoint is not None:
            write_atomically(self.ledger.checkpoint(trial), delivery.checkpoint)
        self._record(trial)

    def lose_worker(self, trial: Trial, reason: str) -> None:
        self.lost_workers[trial.number] += 1
        if self.lost_workers[trial.number] < MAX_LOST_WORKERS:
            self.waiting.append(trial)
        else:
            self._end(trial, "failed", f"Its worker died {MAX_LOST_WORKERS} times: {reason}")

    def _end(self, trial: Trial, state: State, failure: str | None = None) -> None:
        artifacts = self.ledger.artifacts(trial)
        if (artifacts / WEIGHTS).exists():
            trace = json.loads((artifacts / WEIGHTS).read_bytes())
            write_atomically(artifacts / PICTURE, attention_picture(trace["sentences"][0]))
            title = f"{self.ledger.definition.name}, trial {trial.number}"
            write_atomically(artifacts / PAGE, steps_page(trace, title))
        trial.state, trial.failure = state, failure
        self.study.end(trial.number, state)
        self._record(trial)
        self.ledger.checkpoint(trial).unlink(missing_ok=True)

    def _record(self, trial: Trial) -> None:
        self.ledger.write(trial)
        self.tracker.show(trial, in_progress=True)
        self.on_change(trial, self.ledger.definition.trials)
