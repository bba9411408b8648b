"""The API for what comes after a search: confirm it, report it, export its config, and test that."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, Unpack

from arcsweep._arguments import (
    DataFlags,
    Location,
    Locations,
    ResourceFlags,
    changes_of,
    data_of,
    name_or_path,
    objective_of,
    only_resources,
    optional_path,
    path,
    require_at_least,
    require_size,
    several,
)
from arcsweep._recipes import with_dataset
from orchestration.execution.resources import GpuShare
from orchestration.results import export as exporting
from orchestration.results.findings import baseline_of
from orchestration.results.inventory import kind_of
from orchestration.store.final_ledger import FINAL_RECORD, FinalLedger
from orchestration.store.sweep_ledger import SweepLedger
from parser.config.origin import Change, changes_between, changes_text
from parser.data.treebank import Treebank
from parser.errors import InputError
from parser.storage import require_unused
from parser.training.recipe import load_recipe
from reports.text import value_text

MAX_SEEDS = 100
MOST_NAMED_CHANGES = 3


def confirm(
    sweep: Location,
    *,
    top: int = 3,
    seeds: int = 5,
    rival: Locations | None = None,
    by: str | None = None,
    progress: bool = False,
    **flags: Unpack[ResourceFlags],
) -> dict[str, Any]:
    """Train the base and the `top` other configs on fresh seeds. Returns what `confirm --json` prints.

    With `by`, the best config of each value of that option takes their place. Each `rival` config joins them.
    """
    require_at_least(1, top=top)
    require_at_least(2, seeds=seeds)
    if seeds > MAX_SEEDS:
        raise InputError(f"--seeds is {seeds}, but must be at most {MAX_SEEDS}.")
    ledger = SweepLedger(path(sweep))
    resources = only_resources(flags)

    from arcsweep._board import trials_progress
    from orchestration.drivers.confirmation import Question, confirm_sweep
    from orchestration.execution.choice import sweep_executor

    question = Question(top, seeds, list(map(name_or_path, several(rival))), by)
    with trials_progress(progress) as on_change:
        found = confirm_sweep(ledger, question, sweep_executor(resources, ledger.definition), on_change)
    tags = ledger.definition.space.values_of("tags", ledger.definition.base)
    baseline = baseline_of(ledger, ledger.read_trials())
    return {
        "sweep": str(ledger.folder),
        "tags": tags,
        "keep_overlap": ledger.definition.data.keep_overlap,
        **baseline.model_dump(mode="json"),
        **found.model_dump(mode="json"),
    }


def report(sweep: Locations, *, out: Location | None = None, tables: Location | None = None) -> str:
    """Write the report of a sweep, or of one or more `final` folders, and return its path.

    `tables` is a folder for its tables. A sweep's report is also logged to MLflow.
    """
    folders = list(map(path, several(sweep)))
    kinds = list(map(kind_of, folders))
    if not folders or (folders[1:] and "sweep" in kinds):
        raise InputError("A report is of one sweep, or of one or more `final` folders.")
    ledger = None if folders[1:] or kinds == ["final"] else SweepLedger(folders[0])

    from orchestration.drivers.reporting import write_finals_report, write_report

    if ledger:
        return str(write_report(ledger, optional_path(out), optional_path(tables)))
    return str(write_finals_report(folders, optional_path(out), optional_path(tables)))


def export(
    sweep: Location,
    *,
    out: Location | None = None,
    trial: int | None = None,
    model: Location | None = None,
    force: bool = False,
    ensemble: bool = False,
    min_speed: float | None = None,
    max_size: float | None = None,
    study: Location | None = None,
) -> str:
    """The complete config of `trial`, or else of the confirmed winner, or else of the best trial, as YAML.

    It is also written to `out`, and the trial's model to the folder `model`. With `ensemble`, both are those
    of the best ensemble of the trials, if one beats the best trial. With `min_speed` or `max_size`, they are
    those of the best trial within these. `study` is a new file for the whole sweep as an Optuna study.
    With it alone, no config is chosen.
    """
    require_size(max_size)
    has_limits = objective_of("las", min_speed).min_speed or max_size
    if ensemble and trial is not None:
        raise InputError("--ensemble chooses its own trials. Leave out --trial.")
    if has_limits and (ensemble or trial is not None):
        raise InputError("--min-speed and --max-size choose one trial. Leave out --trial and --ensemble.")
    if has_limits:
        trial = exporting.best_within(SweepLedger(path(sweep)), min_speed, max_size)
    if study is not None:
        from orchestration.results.as_study import write_study

        write_study(SweepLedger(path(sweep)), path(study), force)
        if out is None and model is None:
            return ""
    if ensemble:
        from orchestration.results.trial_ensemble import export_ensemble

        return export_ensemble(SweepLedger(path(sweep)), optional_path(out), optional_path(model), force)
    return exporting.export(SweepLedger(path(sweep)), trial, optional_path(out), optional_path(model), force)


def study(sweep: Location) -> Any:
    """The sweep's trials as an `optuna.Study` in memory, for `optuna.visualization`. It is a copy."""
    from orchestration.results.as_study import study_of_sweep

    return study_of_sweep(SweepLedger(path(sweep)))


def final(
    config: Location,
    *,
    out: Location,
    test: Location | None = None,
    seeds: int = 5,
    epochs: int | None = None,
    overrides: Mapping[str, Any] | None = None,
    workspace: Location = "runs",
    device: str = "auto",
    threads: int = 1,
    address: str | None = None,
    gpus_per_trial: GpuShare | None = "auto",
    parallel: int | None = None,
    resume: bool = False,
    tokenizer: bool = False,
    progress: bool = False,
    **flags: Unpack[DataFlags],
) -> dict[str, Any]:
    """Train on so many fresh seeds, score the test set, and return what `arcsweep final --json` prints."""
    require_at_least(1, seeds=seeds, threads=threads)
    if (
        gpus_per_trial not in (None, "auto")
        and device != "auto"
        and (device == "cpu") != (gpus_per_trial == 0)
    ):
        raise InputError(f"--device {device} and --gpus-per-trial {gpus_per_trial} disagree. Give one.")
    on_cpu = device == "cpu" or gpus_per_trial == 0
    resources = only_resources(
        {
            "address": address,
            "threads_per_trial": threads,
            "gpus_per_trial": 0 if on_cpu else gpus_per_trial,
            "parallel": parallel,
        }
    )

    from arcsweep._board import trials_progress
    from orchestration.drivers.final import IN_THE_WAY, run_final
    from parser.devices import choose_device, cpu_threads

    folder, given = path(out), load_recipe(name_or_path(config))
    if not (
        begun := FinalLedger.open(folder).record if resume and (folder / FINAL_RECORD).exists() else None
    ):
        require_unused(folder, IN_THE_WAY)
    data = data_of(flags, given.data)
    trees = Treebank(data.treebank, data.train, test=optional_path(test)).read("test")
    recipe, dataset = with_dataset(
        given, changes_of(overrides, epochs), data, flags, begun.recipe if begun else None
    )
    if test:  # which need not be the release's
        dataset = replace(dataset, record=dataset.record.model_copy(update={"release": None}))
    changes = changes_between(given.configs[0], recipe.configs[0])
    source = recipe.source | ({"changes": changes_text(changes)} if recipe.source and changes else {})
    with cpu_threads(threads), trials_progress(progress) as on_change:
        return run_final(
            recipe.model_copy(update={"source": source, "tokenizer": tokenizer or recipe.tokenizer}),
            dataset,
            trees,
            name=_system_name(config, changes, len(given.members) != len(recipe.members))
            + ", with extra data" * bool(data.extra_train),
            out=folder,
            workspace=path(workspace),
            seed_count=seeds,
            device=choose_device("cpu" if on_cpu else device),
            resources=resources,
            begun=begun,
            on_change=on_change,
        ).model_dump(mode="json")


def _system_name(config: Location, changes: dict[str, Change], has_other_members: bool) -> str:
    """For a table's row."""
    name = Path(config).stem
    if has_other_members or len(changes) > MOST_NAMED_CHANGES:
        return f"{name} (changed)"
    told = ", ".join(f"{key}={value_text(change.after)}" for key, change in changes.items())
    return f"{name} ({told})" if told else name
