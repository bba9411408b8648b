"""The API for sweeps: run, resume and watch them."""

from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import Any, Unpack

from arcsweep._arguments import (
    Location,
    Locations,
    ResourceFlags,
    SweepFlags,
    changes_of,
    data_of,
    deadline_of,
    name_or_path,
    objective_of,
    only_resources,
    path,
    require_at_least,
    require_size,
    resources_of,
    several,
)
from orchestration.results.status import sweep_status
from orchestration.store.sweep_ledger import DEFINITION, SweepLedger
from parser.clock import clock
from parser.errors import InputError

MAX_FOLDS = 20


def sweep(
    space: Location = "auto",
    *,
    treebank: Locations | None = None,
    vectors: Locations | None = None,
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
    metric: str = "las",
    folds: int = 1,
    min_speed: float | None = None,
    warm_start: Location | None = None,
    max_size: float | None = None,
    time_budget: str | float | None = None,
    dry_run: bool = False,
    progress: bool = False,
    **flags: Unpack[SweepFlags],
) -> dict[str, Any]:
    """Search a space in a new folder of the workspace, and return its `status`.

    With several treebanks, `vectors` is one file for all, or one for each in their order.
    With `dry_run`, nothing is stored, and it returns what to expect.
    """
    deadline, objective = deadline_of(time_budget), objective_of(metric, min_speed)

    from orchestration.store.creation import draft_sweep
    from search_spaces.files import load_plan

    require_size(max_size)
    require_at_least(0, seed=seed)
    require_at_least(1, trials=trials, seeds=seeds, folds=folds)
    if folds > MAX_FOLDS:
        raise InputError(f"--folds is {folds}, but must be at most {MAX_FOLDS}.")
    resources, others = resources_of(flags)
    folders: Sequence[Location | None] = [*several(treebank)] or [None]
    files: Sequence[Location | None] = [*several(vectors)] or [None]
    if len(files) not in (1, len(folders)):
        raise InputError(
            f"--vectors is given {len(files)} times. Give one for all treebanks, or one for each."
        )
    data = [
        data_of({**others, "treebank": folder, "vectors": file}, deadline=deadline).changed(
            {"holdout": holdout}
        )
        for folder, file in zip(folders, cycle(files))
    ]
    if data[1:] and (data[0].train or data[0].dev):
        raise InputError("--train and --dev name the files of one treebank. Give several as folders alone.")
    plan = load_plan(
        name_or_path(space),
        None if base is None else name_or_path(base),
        changes_of(overrides, epochs),
        with_vectors=bool(data[0].vectors or data[0].text),
        strategy=strategy,
        seeds=seeds,
        trials=trials,
    )
    draft = draft_sweep(
        plan,
        data,
        workspace=path(workspace),
        name=name,
        seed=seed,
        folds=folds,
        objective=objective,
        older=None if warm_start is None else SweepLedger(path(warm_start)),
        trains_here=resources.is_local,
        has_budget=time_budget is not None,
        max_size=max_size,
    )
    if dry_run:
        from orchestration.drivers.dry_run import forecast

        return forecast(draft, resources, deadline - clock.now()).model_dump(mode="json")

    from arcsweep._board import trials_progress
    from orchestration.drivers.launch import launch, opened
    from orchestration.execution.choice import sweep_executor

    executor = sweep_executor(resources, draft.definition, deadline)
    with trials_progress(progress, deadline) as on_change, opened(draft, executor, deadline) as ledger:
        launch(ledger, executor, on_change, trials and plan.trials, deadline)
    return sweep_status(ledger).model_dump(mode="json")


def resume(
    sweep: Location,
    *,
    trials: int | None = None,
    add: Locations | None = None,
    time_budget: str | float | None = None,
    progress: bool = False,
    **flags: Unpack[ResourceFlags],
) -> dict[str, Any]:
    """Go on with a sweep, up to a new total of `trials` if given, and return its `status`.

    Each config in `add` is trained as one more trial.
    """
    deadline = deadline_of(time_budget)
    require_at_least(1, trials=trials)
    resources = only_resources(flags)
    ledger = SweepLedger(path(sweep))

    from arcsweep._board import trials_progress
    from orchestration.drivers.launch import launch
    from orchestration.execution.choice import sweep_executor

    with trials_progress(progress, deadline) as on_change:
        executor = sweep_executor(resources, ledger.definition, deadline)
        launch(ledger, executor, on_change, trials, deadline, list(map(name_or_path, several(add))))
    return sweep_status(ledger).model_dump(mode="json")


def ui(workspace: Location = "runs", *, port: int = 5000, browser: bool = True) -> None:
    """Serve the workspace's MLflow UI on loopback, print its address, and wait until interrupted."""
    from orchestration.drivers.catching_up import catch_up_workspace
    from orchestration.tracking.server import serve_ui

    named = SweepLedger(path(workspace)) if (path(workspace) / DEFINITION).exists() else None
    folder = named.workspace if named else path(workspace)
    catch_up_workspace(folder)
    serve_ui(folder, named, port, browser, lambda address: print(address, flush=True))
