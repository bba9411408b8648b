"""The API for `auto`: a treebank and a time in, the best parser that the time allows out."""

from collections.abc import Mapping
from typing import Any, Unpack

from arcsweep._arguments import (
    AutoFlags,
    Location,
    data_flags,
    data_of,
    deadline_of,
    objective_of,
    optional_path,
    optional_text,
    path,
    require_at_least,
    resources_of,
)
from orchestration.store.sweep_ledger import DEFINITION, SweepLedger
from parser.errors import InputError


def auto(
    *,
    pretrained: Location | None = None,
    time_budget: str | float = "30m",
    name: str | None = None,
    workspace: Location = "runs",
    out: Location | None = None,
    overrides: Mapping[str, Any] | None = None,
    seed: int | None = None,
    metric: str | None = None,
    min_speed: float | None = None,
    tokenizer: bool = False,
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
    resources, others = resources_of(flags, gpus_per_trial="auto")
    data, encoder, changes = data_of(others), optional_text(pretrained), overrides or {}
    objective = objective_of(metric or "las", min_speed)

    from arcsweep._board import trials_progress
    from orchestration.drivers.auto import auto_plan, require_same_request, run_auto
    from orchestration.execution.choice import sweep_executor
    from orchestration.results.auto_folder import RESULT, require_ours
    from orchestration.store.creation import Draft, draft_sweep

    sweep: SweepLedger | Draft
    if name and (path(workspace) / name / DEFINITION).exists():
        sweep, metric = SweepLedger(path(workspace) / name), metric and objective.metric
        require_same_request(
            sweep, data_flags(others), encoder, changes, seed=seed, metric=metric, min_speed=min_speed
        )
    else:
        sweep = draft_sweep(
            auto_plan(encoder, changes, data),
            [data],
            command="auto",
            workspace=path(workspace),
            name=name,
            objective=objective,
            seed=seed or 0,
            trains_here=resources.is_local,
            has_budget=True,
        )
    folder = optional_path(out) or sweep.folder / RESULT
    require_ours(folder, sweep.definition, sweep.folder)
    executor = sweep_executor(resources, sweep.definition, deadline)
    with trials_progress(progress, deadline) as on_change:
        return run_auto(sweep, executor, folder, tokenizer, deadline, on_change).model_dump(mode="json")
