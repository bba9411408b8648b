"""One launch of a sweep, whether its first or a later one."""

import logging
import shlex
from collections.abc import Callable

from orchestration.creation import Draft, load_corpus
from orchestration.driver import Driver
from orchestration.ledger import Ledger, Trial
from orchestration.ray_session import Resources, ray_session
from orchestration.tuning import run_trials
from parser.errors import InputError, RunError
from parser.storage import locked
from search_spaces.files import possible_trials, require_registered

OnChange = Callable[[Trial, int], None]

log = logging.getLogger("arcsweep")


def start_sweep(draft: Draft, resources: Resources, on_change: OnChange) -> Ledger:
    with ray_session(resources):  # first, so that a request which cannot be met leaves no folder behind
        ledger = draft.create()
        resume_sweep(ledger, resources, on_change)
    return ledger


def resume_sweep(ledger: Ledger, resources: Resources, on_change: OnChange, total: int | None = None) -> None:
    """Finish the unfinished trials, then draw new ones up to the total."""
    space, base = ledger.definition.space, ledger.definition.base
    require_registered(space, base, str(ledger.folder))
    with locked(ledger.folder):
        driver = Driver(ledger, on_change)
        if total is not None:
            if total < len(driver.trials):
                raise InputError(f"--trials is the total, and the sweep already has {len(driver.trials)}.")
            ledger.set_total(possible_trials(space, base, total))
        driver.tracker.catch_up(driver.trials)
        if driver.has_work:
            _work(driver, resources)
    if all(trial.state == "failed" for trial in driver.trials):
        raise RunError(f"Every trial failed. Trial 0: {driver.trials[0].failure}")


def _work(driver: Driver, resources: Resources) -> None:
    ledger = driver.ledger
    corpus = load_corpus(ledger)
    with ray_session(resources):
        total = ledger.definition.trials
        log.info("Sweep %s: %d trials, up to %d at a time.", ledger.folder, total, resources.slots())
        for trial in driver.trials:
            if trial.state != "running":
                driver.on_change(trial, total)
        try:
            run_trials(driver, corpus, resources)
            if driver.has_work or any(trial.state == "running" for trial in driver.trials):
                raise RunError("Ray Tune ended before the sweep did.")
        except BaseException:
            log.warning("Stopped. Go on with: arcsweep resume %s", shlex.quote(str(ledger.folder)))
            raise
        finally:
            driver.tracker.catch_up(ledger.read_trials())
