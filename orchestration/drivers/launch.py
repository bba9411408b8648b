"""One launch of a sweep, whether its first or a later one."""

import logging
import math
import shlex
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from orchestration.drivers.driver import OnChange
from orchestration.drivers.outside_configs import outside_configs
from orchestration.drivers.search import Search
from orchestration.execution.executor import Executor
from orchestration.results.findings import baseline_of
from orchestration.store.creation import Draft
from orchestration.store.sweep_data import warn_of_changed_sources
from orchestration.store.sweep_ledger import Stage, SweepLedger
from parser.clock import clock
from parser.errors import InputError, RunError
from reports.text import counted
from search_spaces.files import possible_trials, require_registered

log = logging.getLogger("arcsweep")


@contextmanager
def opened(
    sweep: Draft | SweepLedger, executor: Executor, deadline: float = math.inf
) -> Iterator[SweepLedger]:
    """A new sweep's folder is made only once the executor is known to have room for a trial."""
    if isinstance(sweep, SweepLedger):
        yield sweep
        return
    with executor.session():
        executor.require_room(deadline)
        yield sweep.create()


def launch(
    ledger: SweepLedger,
    executor: Executor,
    on_change: OnChange,
    total: int | None = None,
    deadline: float = math.inf,
    added: Sequence[str | Path] = (),
) -> None:
    """Go on with the leaders, train the `added` configs, then draw new ones up to the total or deadline."""
    space, base = ledger.definition.space, ledger.definition.base
    require_registered(space, base, str(ledger.folder))
    with ledger.driving():
        warn_of_changed_sources(ledger)
        search = Search(ledger, on_change, deadline)
        configs = outside_configs(added, ledger.definition, search.datasets)
        if total is not None and total < len(search.trials):
            raise InputError(f"--trials is the total, and the sweep already has {len(search.trials)}.")
        for label, config in configs:
            search.add_by_hand(label, config)
        if total is not None:
            by_hand = sum(bool(trial.label) for trial in search.trials)
            ledger.redefine(
                trials=max(len(search.trials), by_hand + possible_trials(space, base, total - by_hand)),
                fills_time=False,
            )
        if search.has_work:
            baseline = baseline_of(ledger, [])
            trials = "the trials that fit the time" if search.fills_time else counted(search.total, "trial")
            log.info("Sweep %s: %s. %s", ledger.folder, trials, baseline.description)
            for warning in baseline.warnings:
                log.warning("%s", warning)
            if not (space.is_listed or base.is_open_ended or ledger.definition.datasets > 1):
                log.info(
                    "Under `schedule: %s` no trial is paused. Under `inverse-sqrt`, poor ones are.",
                    base.schedule,
                )
        seconds = round(deadline - clock.now()) if math.isfinite(deadline) else None
        stage = Stage(name="search", inputs={"seconds": seconds, "trials": total})
        if is_stored := search.has_work or "search" not in ledger.stages_done:
            ledger.store_stage(stage)
        search.work(executor, f"Go on with: arcsweep resume {shlex.quote(str(ledger.folder))}", deadline)
        if is_stored:
            result: dict[str, object] = {
                "trials": len(search.trials),
                "epochs": sum(len(t.epochs) for t in search.trials),
            }
            result |= {"without": search.barred} if search.barred else {}
            ledger.store_stage(stage.model_copy(update={"result": result}))
    if search.fills_time and all(trial.score is None and not trial.failure for trial in search.trials):
        raise InputError(
            f"--time-budget ended before training began. Give more time: {ledger.folder} is ready to go on."
        )
    if search.trials and all(trial.state == "failed" for trial in search.trials):
        raise RunError(f"Every trial failed. Trial 0: {search.trials[0].failure}")
