"""The API for sweeps: run, resume and watch them."""

import logging
from collections.abc import Mapping
from typing import Any

from arcsweep._arguments import (
    Location,
    Locations,
    changes_of,
    deadline_of,
    name_or_path,
    optional_path,
    path,
    require_at_least,
    resources_of,
    treebank_of,
)
from orchestration.results.status import sweep_status
from orchestration.store.sweep_ledger import DEFINITION, SweepLedger

log = logging.getLogger("arcsweep")


def sweep(
    space: Location = "quick",
    *,
    treebank: Location | None = None,
    train: Locations | None = None,
    dev: Location | None = None,
    train_fraction: float = 1.0,
    vectors: Location | None = None,
    name: str | None = None,
    workspace: Location = "runs",
    base: Location | None = None,
    strategy: str | None = None,
    seeds: int | None = None,
    trials: int | None = None,
    epochs: int | None = None,
    overrides: Mapping[str, Any] | None = None,
    seed: int = 0,
    holdout: float = 0.0,
    warm_start: Location | None = None,
    time_budget: str | float | None = None,
    address: str | None = None,
    threads_per_trial: int = 1,
    gpus_per_trial: float | None = None,
    parallel: int | None = None,
    progress: bool = False,
) -> dict[str, Any]:
    """Search a space in a new folder of the workspace, and return its `status`."""
    deadline = deadline_of(time_budget)

    from orchestration.store.creation import draft_sweep
    from search_spaces.files import load_plan

    require_at_least(0, seed=seed)
    require_at_least(1, trials=trials, seeds=seeds)
    resources = resources_of(address, threads_per_trial, gpus_per_trial, parallel)
    plan = load_plan(
        name_or_path(space),
        None if base is None else name_or_path(base),
        changes_of(overrides, epochs),
        with_vectors=vectors is not None,
        strategy=strategy,
        seeds=seeds,
        trials=trials,
    )
    draft = draft_sweep(
        plan,
        treebank_of(treebank, train, dev, None, train_fraction),
        workspace=path(workspace),
        name=name,
        vectors=optional_path(vectors),
        seed=seed,
        holdout=holdout,
        older=None if warm_start is None else SweepLedger(path(warm_start)),
        trains_here=resources.is_local,
    )
    if space == "quick":
        log.info("`quick` keeps the base's width and epochs. `arcsweep auto` searches those too.")

    from arcsweep._board import trials_progress
    from orchestration.drivers.launch import start_sweep
    from orchestration.execution.choice import sweep_executor

    with trials_progress(progress, deadline) as on_change:
        ledger = start_sweep(draft, sweep_executor(resources, draft.definition), on_change, trials, deadline)
    return sweep_status(ledger).model_dump(mode="json")


def resume(
    sweep: Location,
    *,
    trials: int | None = None,
    time_budget: str | float | None = None,
    address: str | None = None,
    threads_per_trial: int = 1,
    gpus_per_trial: float | None = None,
    parallel: int | None = None,
    progress: bool = False,
) -> dict[str, Any]:
    """Go on with a sweep, up to a new total of `trials` if given, and return its `status`."""
    deadline = deadline_of(time_budget)
    require_at_least(1, trials=trials)
    resources = resources_of(address, threads_per_trial, gpus_per_trial, parallel)
    ledger = SweepLedger(path(sweep))

    from arcsweep._board import trials_progress
    from orchestration.drivers.launch import resume_sweep
    from orchestration.execution.choice import sweep_executor

    with trials_progress(progress, deadline) as on_change:
        resume_sweep(ledger, sweep_executor(resources, ledger.definition), on_change, trials, deadline)
    return sweep_status(ledger).model_dump(mode="json")


def status(sweep: Location) -> dict[str, Any]:
    """What `arcsweep status --json` prints."""
    return sweep_status(SweepLedger(path(sweep))).model_dump(mode="json")


def ui(workspace: Location = "runs", *, port: int = 5000, browser: bool = True) -> None:
    """Serve the workspace's MLflow UI on loopback, print its address, and wait until interrupted."""
    from orchestration.drivers.catching_up import catch_up_workspace
    from orchestration.tracking.server import serve_ui

    named = SweepLedger(path(workspace)) if (path(workspace) / DEFINITION).exists() else None
    folder = named.workspace if named else path(workspace)
    catch_up_workspace(folder)
    serve_ui(folder, named, port, browser, lambda address: print(address, flush=True))
