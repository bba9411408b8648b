"""A driver whose trials are stored in a sweep's folder."""

import json
import logging
import shutil
import uuid
from abc import abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Any

from orchestration.catching_up import store_run_ids, tell_copy_from_original
from orchestration.driver import Driver, OnChange
from orchestration.ledger import CONFIG, DEV, Ledger, State, Trial
from orchestration.tracking import SweepTracker, versions
from orchestration.worker import Delivery
from parser.checksums import is_intact_file
from parser.config.files import format_config
from parser.errors import FolderGoneError
from parser.storage import remove, require_still_ours, write_atomically
from parser.training.checkpoint import weights_in
from reports.attention import attention_picture
from reports.steps import PAGE, PICTURE, WEIGHTS, steps_page

log = logging.getLogger("arcsweep")


class LedgerDriver(Driver):
    """Its user holds the sweep's lock."""

    def __init__(self, ledger: Ledger, role: str, on_change: OnChange) -> None:
        super().__init__(ledger.folder)
        self.ledger, self.role, self.on_change = ledger, role, on_change
        self.trials = ledger.read_trials(role)
        self.dev_lines = _lines_in(ledger.folder / DEV)
        for trial in self.trials:
            if trial.state != "running":
                remove(ledger.checkpoint(trial))
        tell_copy_from_original(ledger)
        self.tracker = SweepTracker(ledger)
        self.unlinked: dict[int, Trial] = {}  # those whose record may lack the id of their MLflow run

    @property
    @abstractmethod
    def total(self) -> int:
        """How many trials there will be in the end, as far as is known."""

    @property
    def ended(self) -> list[Trial]:
        """Those that count towards the total."""
        return [trial for trial in self.trials if trial.state != "running"]

    def add(self, **fields: Any) -> Trial:
        """It takes the first free number, which is that of a trial that was lost without trace, if any."""
        taken = {trial.number for trial in self.trials}
        number, unique = next(n for n in count() if n not in taken), uuid.uuid4().hex
        trial = Trial.model_validate(
            dict(number=number, id=unique, role=self.role, versions=versions(), **fields)
        )
        self.trials.append(trial)
        folder = self.ledger.folder_of(trial)
        require_still_ours(folder)
        shutil.rmtree(folder, ignore_errors=True)
        searched = trial.number if trial.repeats is None else trial.repeats
        source = {"sweep": self.ledger.definition.name, "trial": searched, "seed": trial.seed, "run": unique}
        write_atomically(folder / CONFIG, format_config(trial.config, source))
        return trial

    def reopen(self, trial: Trial, damaged: Path) -> None:
        """Train a complete trial again, for its files. It keeps its scores meanwhile."""
        log.warning("%s is damaged or missing, so %s is trained again.", damaged, trial.name)
        trial.state = "running"

    def has_whole_predictions(self, trial: Trial) -> bool:
        path = self.ledger.predictions(trial)
        return path.exists() and _lines_in(path) == self.dev_lines

    def is_best_intact(self, trial: Trial) -> bool:
        weights = self.ledger.weights(trial)  # which format 1 did not keep
        if not trial.history and not weights.exists():
            return True  # only the first checkpoint was written
        return self.has_whole_predictions(trial) and (is_intact_file(weights) or not weights.exists())

    @contextmanager
    def tracked(self) -> Iterator[None]:
        """Keep MLflow up to date in the background while trials are trained."""
        self.tracker.show_stored()
        try:
            with self.tracker.publisher:
                yield
        except BaseException:
            with suppress(OSError, FolderGoneError):  # the first error tells of it
                self.catch_up()
            raise
        self.catch_up()

    def catch_up(self) -> None:
        require_still_ours(self.ledger.folder)
        trials = self.tracker.show_stored()
        self.tracker.publisher.flush()
        store_run_ids(self.ledger, self.tracker, trials)

    def checkpoint(self, trial: Trial) -> Path:
        return self.ledger.checkpoint(trial)

    def keep_best(self, trial: Trial, delivery: Delivery, checkpoint: bytes) -> None:
        write_atomically(self.ledger.predictions(trial), delivery.predictions or "")
        write_atomically(self.ledger.weights(trial), weights_in(checkpoint))
        if delivery.attention is not None:
            weights = json.dumps(delivery.attention, ensure_ascii=False)
            write_atomically(self.ledger.artifacts(trial) / WEIGHTS, weights)

    def record(self, trial: Trial) -> None:
        trial.versions = trial.versions or versions()
        self.ledger.write(trial)
        self.tracker.show(trial)
        self.unlinked[trial.number] = trial
        for linked in store_run_ids(self.ledger, self.tracker, list(self.unlinked.values())):
            del self.unlinked[linked.number]
        self.on_change(trial, self.total)

    def end(self, trial: Trial, state: State, failure: str | None = None) -> None:
        artifacts = self.ledger.artifacts(trial)
        with suppress(FileNotFoundError, json.JSONDecodeError):  # it does not attend, or the trace is damaged
            trace = json.loads((artifacts / WEIGHTS).read_bytes())
            write_atomically(artifacts / PICTURE, attention_picture(trace["sentences"][0]))
            write_atomically(
                artifacts / PAGE, steps_page(trace, f"{self.ledger.definition.name}, {trial.name}")
            )
        trial.state, trial.failure = state, failure
        self.record(trial)
        remove(self.ledger.checkpoint(trial))


def _lines_in(path: Path) -> int:
    return path.read_bytes().count(b"\n")
