"""One launch of a sweep, whether its first or a later one."""

import logging
import math
import shlex

from orchestration.creation import Draft
from orchestration.driver import OnChange
from orchestration.execution import run_on_ray, wait_for_room
from orchestration.findings import baseline_of
from orchestration.ledger import Ledger
from orchestration.ledger_driver import LedgerDriver
from orchestration.ray_session import ray_session
from orchestration.resources import Resources
from orchestration.search import Search
from orchestration.sweep_data import load_corpus, warn_of_changed_sources
from parser.data.corpus import Corpus
from parser.errors import FolderGoneError, InputError, RunError
from search_spaces.files import possible_trials, require_registered

log = logging.getLogger("arcsweep")


def start_sweep(
    draft: Draft, resources: Resources, on_change: OnChange, deadline: float = math.inf
) -> Ledger:
    with ray_session(resources):
        wait_for_room(resources, deadline)  # first, so that a request which cannot be met leaves no folder
        ledger = draft.create()
        resume_sweep(ledger, resources, on_change, deadline=deadline)
    return ledger


def resume_sweep(
    ledger: Ledger,
    resources: Resources,
    on_change: OnChange,
    total: int | None = None,
    deadline: float = math.inf,
) -> None:
    """Finish the unfinished trials, then draw new ones up to the total."""
    space, base = ledger.definition.space, ledger.definition.base
    require_registered(space, base, str(ledger.folder))
    with ledger.driving():
        corpus = load_corpus(ledger)
        warn_of_changed_sources(ledger)
        search = Search(ledger, corpus, on_change)
        if total is not None:
            if total < len(search.trials):
                raise InputError(f"--trials is the total, and the sweep already has {len(search.trials)}.")
            ledger.redefine(trials=possible_trials(space, base, total))
        if search.has_work:
            log.info("Sweep %s: %d trials.", ledger.folder, search.total)
            baseline = baseline_of(ledger, [])
            log.info("%s", baseline.description)
            for warning in baseline.warnings:
                log.warning("%s", warning)
        work(search, corpus, resources, deadline, f"arcsweep resume {shlex.quote(str(ledger.folder))}")
    if search.trials and all(trial.state == "failed" for trial in search.trials):
        raise RunError(f"Every trial failed. Trial 0: {search.trials[0].failure}")


def work(driver: LedgerDriver, corpus: Corpus, resources: Resources, deadline: float, again: str) -> None:
    """Train what is left, and leave MLflow up to date. `again` is the command that goes on after a stop."""
    if not driver.has_work:
        return driver.catch_up()
    corpus.tell_coverage()
    try:
        with ray_session(resources), driver.tracked():
            for trial in driver.ended:
                driver.on_change(trial, driver.total)
            if not run_on_ray(driver, corpus, resources, deadline):
                log.info("The time budget is spent. Every epoch that was trained is stored.")
    except FolderGoneError:
        raise
    except BaseException:
        log.warning("Stopped. Go on with: %s", again)
        raise
