"""A driver whose runs are stored in a sweep's folder, with their config and their attention as artifacts."""

import json
import logging
import shutil
import uuid
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any

from orchestration.drivers.catching_up import tell_copy_from_original
from orchestration.drivers.driver import Driver, OnChange
from orchestration.execution.worker import EpochResult
from orchestration.store.ledger import CONFIG
from orchestration.store.records import Role, Run, State
from orchestration.store.sweep_ledger import DEV, SweepLedger
from orchestration.tracking.sweep_view import SweepTracker
from parser.checksums import is_intact_file
from parser.config.files import format_config
from parser.storage import require_still_ours, write_atomically
from reports.attention.picture import attention_picture
from reports.attention.steps import PAGE, PICTURE, WEIGHTS, steps_page

log = logging.getLogger("arcsweep")


class SweepDriver(Driver):
    ledger: SweepLedger

    def __init__(self, ledger: SweepLedger, role: Role, on_change: OnChange) -> None:
        tell_copy_from_original(ledger)
        super().__init__(ledger, SweepTracker(ledger), ledger.read_runs(role), on_change)
        self.role, self.objective = role, ledger.definition.objective
        self.dev_lines = _lines_in(ledger.folder / DEV)

    def add(self, **fields: Any) -> Run:
        """It takes the first free number, which is that of a run that was lost without trace, if any."""
        taken = {run.number for run in self.runs}
        number = next(n for n in count() if n not in taken)
        run = Run(number=number, id=uuid.uuid4().hex, role=self.role, objective=self.objective, **fields)
        self.runs.append(run)
        folder = self.ledger.folder_of(run)
        require_still_ours(folder)
        shutil.rmtree(folder, ignore_errors=True)
        trial = run.number if run.repeats is None else run.repeats
        source = {"sweep": self.ledger.definition.name, "trial": trial, "seed": run.seed, "run": run.id}
        write_atomically(folder / CONFIG, format_config(run.config, source))
        return run

    def reopen(self, run: Run, damaged: Path) -> None:
        """Train a complete run again, for its files. It keeps its scores meanwhile."""
        log.warning("%s is damaged or missing, so %s is trained again.", damaged, run.name)
        run.state = "running"

    def has_whole_predictions(self, run: Run) -> bool:
        path = self.ledger.predictions(run)
        return path.exists() and _lines_in(path) == self.dev_lines

    def is_best_intact(self, run: Run) -> bool:
        weights = self.ledger.weights(run)  # which format 1 did not keep
        if not run.history and not weights.exists():
            return True  # only the first checkpoint was written
        return self.has_whole_predictions(run) and (is_intact_file(weights) or not weights.exists())

    def keep_best(self, run: Run, result: EpochResult, checkpoint: bytes) -> None:
        super().keep_best(run, result, checkpoint)
        if result.attention is not None:
            write_atomically(
                self.ledger.artifacts(run) / WEIGHTS, json.dumps(result.attention, ensure_ascii=False)
            )

    def end(self, run: Run, state: State, failure: str | None = None) -> None:
        artifacts = self.ledger.artifacts(run)
        with suppress(FileNotFoundError, json.JSONDecodeError):  # it does not attend, or the trace is damaged
            trace = json.loads((artifacts / WEIGHTS).read_bytes())
            write_atomically(artifacts / PICTURE, attention_picture(trace["sentences"][0]))
            write_atomically(
                artifacts / PAGE, steps_page(trace, f"{self.ledger.definition.name}, {run.name}")
            )
        super().end(run, state, failure)


def _lines_in(path: Path) -> int:
    return path.read_bytes().count(b"\n")
