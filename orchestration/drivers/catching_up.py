"""Bringing MLflow up to date with stored work that is not being trained, and noting the ids of its runs."""

import logging
import math
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from orchestration.store.final_ledger import FinalLedger, finals_of
from orchestration.store.ledger import Ledger
from orchestration.store.records import Trial
from orchestration.store.sweep_ledger import DEFINITION, SweepLedger
from orchestration.tracking.final_view import FinalTracker
from orchestration.tracking.sweep_view import SweepTracker
from orchestration.tracking.tracker import Tracker
from parser.errors import FolderGoneError, InputError, InUseError

log = logging.getLogger("arcsweep")


def catch_up_workspace(workspace: Path) -> None:
    for definition in sorted(workspace.glob(f"*/{DEFINITION}")):
        with _if_idle():
            catch_up_if_idle(SweepLedger(definition.parent))
    for folder in finals_of(workspace):
        with _if_idle(), (ledger := FinalLedger.open(folder)).writing():
            tracker = FinalTracker(ledger, workspace)
            store_run_ids(ledger, tracker, tracker.catch_up())


def catch_up_if_idle(ledger: SweepLedger, seconds: float = math.inf) -> None:
    with _if_idle(), ledger.writing():
        tell_copy_from_original(ledger)
        tracker = SweepTracker(ledger)
        store_run_ids(ledger, tracker, tracker.catch_up(seconds))


def store_run_ids(ledger: Ledger, tracker: Tracker, trials: list[Trial]) -> list[Trial]:
    """Returns those that MLflow has by now."""
    linked = [trial for trial in trials if tracker.run_id(trial)]
    for trial in linked:
        if trial.mlflow_run_id != tracker.run_id(trial):
            trial.mlflow_run_id = tracker.run_id(trial)
            ledger.write(trial)
    return linked


@contextmanager
def _if_idle() -> Iterator[None]:
    """A ledger that is in use is kept up to date by its driver, and a fault in one holds up no other."""
    try:
        yield
    except InUseError:
        pass
    except (InputError, FolderGoneError, OSError) as error:
        log.warning("%s", error)


def tell_copy_from_original(ledger: SweepLedger) -> None:
    """A copy beside its original becomes a sweep of its own, and a renamed folder renames its sweep."""
    own = ledger.folder.resolve()
    if own.name == ledger.definition.name:
        return
    for path in own.parent.glob(f"*/{DEFINITION}"):
        with suppress(InputError, OSError):
            if (
                path.parent.resolve() != own
                and SweepLedger(path.parent).definition.id == ledger.definition.id
            ):
                return ledger.redefine(id=uuid.uuid4().hex, name=own.name)
    ledger.redefine(name=own.name)
