"""A driver whose trials are stored in a sweep's folder."""

import json
import uuid
from abc import abstractmethod
from pathlib import Path
from typing import Any

from orchestration.driver import Driver, OnChange
from orchestration.ledger import Ledger, State, Trial
from orchestration.tracking import SweepTracker, versions
from orchestration.worker import Delivery
from parser.config.files import format_config
from parser.errors import InputError
from parser.storage import write_atomically
from parser.training.checkpoint import weights_in
from reports.attention import attention_picture
from reports.steps import PAGE, PICTURE, WEIGHTS, steps_page


class LedgerDriver(Driver):
    """Its user holds the sweep's lock."""

    def __init__(self, ledger: Ledger, role: str, on_change: OnChange) -> None:
        super().__init__(ledger.folder)
        self.ledger, self.role, self.on_change = ledger, role, on_change
        self.trials = ledger.read_trials(role)
        for number, trial in enumerate(self.trials):
            if trial.number != number:
                raise InputError(f"{ledger.folder} is damaged: the record of trial {number} is missing.")
            if trial.state != "running":
                ledger.checkpoint(trial).unlink(missing_ok=True)
        self.tracker = SweepTracker(ledger)

    @property
    @abstractmethod
    def total(self) -> int:
        """How many trials there will be in the end, as far as is known."""

    @property
    def ended(self) -> list[Trial]:
        """Those that count towards the total."""
        return [trial for trial in self.trials if trial.state != "running"]

    def add(self, **fields: Any) -> Trial:
        number, unique = len(self.trials), uuid.uuid4().hex
        trial = Trial.model_validate(
            dict(number=number, id=unique, role=self.role, versions=versions(), **fields)
        )
        self.trials.append(trial)
        write_atomically(self.ledger.artifacts(trial) / "config.yaml", format_config(trial.config))
        return trial

    def checkpoint(self, trial: Trial) -> Path:
        return self.ledger.checkpoint(trial)

    def keep_best(self, trial: Trial, delivery: Delivery, checkpoint: bytes) -> None:
        write_atomically(self.ledger.predictions(trial), delivery.predictions or "")
        write_atomically(self.ledger.weights(trial), weights_in(checkpoint))
        if delivery.attention is not None:
            weights = json.dumps(delivery.attention, ensure_ascii=False)
            write_atomically(self.ledger.artifacts(trial) / WEIGHTS, weights)

    def record(self, trial: Trial) -> None:
        self.ledger.write(trial)
        self.tracker.show(trial)
        self.on_change(trial, self.total)

    def end(self, trial: Trial, state: State, failure: str | None = None) -> None:
        artifacts = self.ledger.artifacts(trial)
        if (artifacts / WEIGHTS).exists():
            trace = json.loads((artifacts / WEIGHTS).read_bytes())
            write_atomically(artifacts / PICTURE, attention_picture(trace["sentences"][0]))
            write_atomically(
                artifacts / PAGE, steps_page(trace, f"{self.ledger.definition.name}, {trial.name}")
            )
        trial.state, trial.failure = state, failure
        self.record(trial)
        self.ledger.checkpoint(trial).unlink(missing_ok=True)
