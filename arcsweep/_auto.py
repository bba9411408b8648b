"""The API for `auto`: a treebank and a time in, the best parser that the time allows out."""

from collections.abc import Mapping
from typing import Any, Unpack

from arcsweep._arguments import (
    AutoFlags,
    Location,
    Locations,
    data_flags,
    data_of,
    deadline_of,
    objective_of,
    optional_path,
    path,
    require_at_least,
    resources_of,
    several,
)
from orchestration.store.sweep_ledger import DEFINITION, SweepLedger
from parser.clock import clock
from parser.errors import InputError


def auto(
    *,
    pretrained: Locations | None = None,
    time_budget: str | float = "30m",
    name: str | None = None,
    workspace: Location = "runs",
    out: Location | None = None,
    overrides: Mapping[str, Any] | None = None,
    seed: int | None = None,
    metric: str | None = None,
    min_speed: float | None = None,
    tokenizer: bool | None = None,
    warm_start: Location | None = None,
    progress: bool = False,
    **flags: Unpack[AutoFlags],
) -> dict[str, Any]:
    """Search for so long, write the best parser, and return what `arcsweep auto --json` prints.

    With the `name` of a sweep that it began, it goes on with that for `time_budget` more.
    """
    if time_budget is None:
        raise InputError("`auto` needs a --time-budget.")
    deadline = deadline_of(time_budget)
    require_at_least(0, seed=seed)
    resources, others = resources_of(flags)
    data, encoders = data_of(others, deadline=deadline), list(map(str, several(pretrained)))
    changes = dict(overrides or {})
    objective = objective_of(metric or "las", min_speed)

    from arcsweep._board import trials_progress
    from orchestration.drivers.auto import run_auto
    from orchestration.drivers.auto_request import require_same_request
    from orchestration.execution.choice import sweep_executor
    from orchestration.results.auto_folder import RESULT, require_ours
    from orchestration.store.creation import Draft, draft_sweep
    from orchestration.store.encoders import Encoders
    from search_spaces.files import load_plan

    sweep: SweepLedger | Draft
    if name and (path(workspace) / name / DEFINITION).exists():
        sweep, metric = SweepLedger(path(workspace) / name), metric and objective.metric
        require_same_request(
            sweep, data_flags(others), encoders, changes, seed=seed, metric=metric, min_speed=min_speed
        )
    else:
        sweep = draft_sweep(
            load_plan("auto", None, changes, bool(data.vectors or data.text)),
            [data],
            command="auto",
            workspace=path(workspace),
            name=name,
            objective=objective,
            seed=seed or 0,
            trains_here=resources.is_local,
            has_budget=True,
            encoders=Encoders.wanted(encoders, changes, deadline - clock.now()),
            older=None if warm_start is None else SweepLedger(path(warm_start)),
        )
    folder = optional_path(out) or sweep.folder / RESULT
    require_ours(folder, sweep.definition, sweep.folder)
    executor = sweep_executor(resources, sweep.definition, deadline)
    with trials_progress(progress, deadline) as on_change:
        return run_auto(sweep, executor, resources, folder, tokenizer, deadline, on_change).model_dump(
            mode="json"
        )
