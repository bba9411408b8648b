"""Bringing MLflow up to date with stored work that is not being trained, and noting the ids of its runs."""

import logging
import math
import uuid
from contextlib import suppress
from pathlib import Path

from orchestration.final_folder import FinalFolder, finals_of
from orchestration.final_tracking import FinalTracker
from orchestration.ledger import DEFINITION, Ledger, Trial
from orchestration.tracking import SweepTracker
from parser.errors import FolderGoneError, InputError, InUseError
from parser.storage import is_locked

log = logging.getLogger("arcsweep")


def catch_up_workspace(workspace: Path) -> None:
    for definition in sorted(workspace.glob(f"*/{DEFINITION}")):
        try:
            catch_up_if_idle(Ledger(definition.parent))
        except (InputError, OSError) as error:
            log.warning("%s", error)
    for folder in finals_of(workspace):
        try:
            if not is_locked(folder):
                FinalTracker(FinalFolder.open(folder), workspace).catch_up()
        except (InputError, OSError) as error:
            log.warning("%s", error)


def catch_up_if_idle(ledger: Ledger, seconds: float = math.inf) -> None:
    """A sweep that is running is kept up to date by its driver."""
    try:
        with suppress(InUseError), ledger.writing():
            tell_copy_from_original(ledger)
            tracker = SweepTracker(ledger)
            trials = tracker.show_stored()
            tracker.publisher.flush(seconds)
            store_run_ids(ledger, tracker, trials)
    except (InputError, FolderGoneError, OSError) as error:
        log.warning("%s", error)


def store_run_ids(ledger: Ledger, tracker: SweepTracker, trials: list[Trial]) -> list[Trial]:
    """Returns the trials that have a run by now."""
    linked = [trial for trial in trials if tracker.run_id(trial)]
    for trial in linked:
        if trial.mlflow_run_id != tracker.run_id(trial):
            trial.mlflow_run_id = tracker.run_id(trial)
            ledger.write(trial)
    return linked


def tell_copy_from_original(ledger: Ledger) -> None:
    """A copy beside its original becomes a sweep, and so an experiment, of its own."""
    own = ledger.folder.resolve()
    if own.name == ledger.definition.name:
        return
    for path in own.parent.glob(f"*/{DEFINITION}"):
        with suppress(InputError, OSError):
            if path.parent.resolve() != own and Ledger(path.parent).definition.id == ledger.definition.id:
                return ledger.redefine(id=uuid.uuid4().hex, name=own.name)
