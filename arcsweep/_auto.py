"""The API for `auto`: a treebank and a time in, the best parser that the time allows out."""

from collections.abc import Mapping
from typing import Any

from arcsweep._arguments import (
    Location,
    Locations,
    deadline_of,
    objective_of,
    optional_path,
    optional_text,
    path,
    require_at_least,
    resources_of,
    treebank_of,
)
from orchestration.execution.resources import GpuShare
from orchestration.store.sweep_ledger import DEFINITION, SweepLedger
from parser.errors import InputError


def auto(
    *,
    treebank: Location | None = None,
    train: Locations | None = None,
    dev: Location | None = None,
    train_fraction: float = 1.0,
    vectors: Location | None = None,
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
    address: str | None = None,
    threads_per_trial: int = 1,
    gpus_per_trial: GpuShare = "auto",
    parallel: int | None = None,
    progress: bool = False,
) -> dict[str, Any]:
    """Search for so long, write the best parser, and return what `arcsweep auto --json` prints.

    With the `name` of a sweep that it began, it goes on with that for `time_budget` more.
    """
    if time_budget is None:
        raise InputError("`auto` needs a --time-budget.")
    deadline = deadline_of(time_budget)
    require_at_least(0, seed=seed)
    resources = resources_of(address, threads_per_trial, gpus_per_trial, parallel)
    encoder, changes = optional_text(pretrained), overrides or {}
    objective = objective_of(metric or "las", min_speed)

    from arcsweep._board import trials_progress
    from orchestration.drivers.auto import RESULT, auto_plan, require_ours, require_same_request, write_result
    from orchestration.drivers.launch import resume_sweep, start_sweep
    from orchestration.execution.choice import sweep_executor
    from orchestration.store.creation import Draft, Source, draft_sweep
    from orchestration.store.sweep_data import add_tokenizer

    begun: SweepLedger | Draft
    if name and (path(workspace) / name / DEFINITION).exists():
        begun, is_named = SweepLedger(path(workspace) / name), treebank or train or dev or train_fraction != 1
        data = treebank_of(treebank, train, dev, None, train_fraction) if is_named else None
        require_same_request(
            begun,
            data,
            optional_path(vectors),
            encoder,
            changes,
            seed,
            metric and objective.metric,
            min_speed,
        )
    else:
        data = treebank_of(treebank, train, dev, None, train_fraction)
        begun = draft_sweep(
            auto_plan(encoder, changes, with_vectors=vectors is not None),
            [Source(data, optional_path(vectors))],
            workspace=path(workspace),
            name=name,
            objective=objective,
            seed=seed or 0,
            trains_here=resources.is_local,
        )
    folder = optional_path(out) or begun.folder / RESULT
    require_ours(folder, begun.definition, begun.folder)
    executor = sweep_executor(resources, begun.definition)
    if tokenizer and isinstance(begun, Draft):
        begun = begun.with_tokenizer()
    elif tokenizer and isinstance(begun, SweepLedger):
        add_tokenizer(begun)
    with trials_progress(progress, deadline) as on_change:
        if isinstance(begun, Draft):
            begun = start_sweep(begun, executor, on_change, None, deadline)
        else:
            resume_sweep(begun, executor, on_change, None, deadline)
    return write_result(begun, folder).model_dump(mode="json")
