"""One launch of a sweep, whether its first or a later one."""

import logging
import math
import shlex
from collections.abc import Sequence
from pathlib import Path

from orchestration.drivers.driver import OnChange
from orchestration.drivers.outside_configs import outside_configs
from orchestration.drivers.search import Search
from orchestration.drivers.timed_search import TimedSearch
from orchestration.execution.executor import Executor
from orchestration.results.findings import baseline_of
from orchestration.store.creation import Draft
from orchestration.store.sweep_data import load_corpora, warn_of_changed_sources
from orchestration.store.sweep_ledger import SweepLedger
from parser.errors import InputError, RunError
from search_spaces.files import possible_trials, require_registered
from search_spaces.strategies import strategy_of

log = logging.getLogger("arcsweep")


def start_sweep(
    draft: Draft, executor: Executor, on_change: OnChange, total: int | None, deadline: float = math.inf
) -> SweepLedger:
    with executor.session():
        executor.require_room(deadline)  # first, so that a request which cannot be met leaves no folder
        ledger = draft.create()
        resume_sweep(ledger, executor, on_change, total and draft.definition.trials, deadline)
    return ledger


def resume_sweep(
    ledger: SweepLedger,
    executor: Executor,
    on_change: OnChange,
    total: int | None = None,
    deadline: float = math.inf,
    added: Sequence[str | Path] = (),
) -> None:
    """Finish the unfinished trials, train the `added` configs, then draw new ones up to the total.

    A space with `fit_epochs` has no total under a time budget, unless one is given here.
    """
    space, base = ledger.definition.space, ledger.definition.base
    require_registered(space, base, str(ledger.folder))
    with ledger.driving():
        corpora = load_corpora(ledger)
        configs = outside_configs(added, ledger.definition, corpora)
        warn_of_changed_sources(ledger)
        if timed := space.fit_epochs and math.isfinite(deadline) and not strategy_of(space).is_listed:
            search: Search = TimedSearch(ledger, corpora, on_change, deadline, total or math.inf)
        else:
            search = Search(ledger, corpora, on_change)
        if total is not None and total < len(search.runs):
            raise InputError(f"--trials is the total, and the sweep already has {len(search.runs)}.")
        for label, config in configs:
            search.add_by_hand(label, config)
        if total is not None:
            by_hand = sum(bool(trial.label) for trial in search.runs)
            ledger.redefine(
                trials=max(len(search.runs), by_hand + possible_trials(space, base, total - by_hand))
            )
        if search.has_work:
            baseline = baseline_of(ledger, [])
            trials = "the trials that fit the time" if timed and not total else f"{search.total} trials"
            log.info("Sweep %s: %s. %s", ledger.folder, trials, baseline.description)
            for warning in baseline.warnings:
                log.warning("%s", warning)
        search.work(
            executor, corpora, f"Go on with: arcsweep resume {shlex.quote(str(ledger.folder))}", deadline
        )
    if isinstance(search, TimedSearch) and not any(trial.history or trial.failure for trial in search.runs):
        takes = f", which takes about {search.base_epoch:.0f} s here" if search.base_epoch else ""
        raise InputError(
            f"--time-budget is too little for starting up and one epoch{takes}. Give more time: "
            f"{ledger.folder} is ready to go on."
        )
    if search.runs and all(trial.state == "failed" for trial in search.runs):
        raise RunError(f"Every trial failed. Trial 0: {search.runs[0].failure}")
