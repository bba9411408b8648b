"""The API for sweeps: run, resume, inspect, export, and score on the test set."""

from collections.abc import Mapping
from typing import Any

from arcsweep._arguments import (
    Location,
    changes_of,
    name_or_path,
    optional_path,
    path,
    require_at_least,
    treebank_of,
)
from orchestration.ledger import Ledger
from orchestration.results import export_config, sweep_status
from parser.config.files import changed, load_config, settle_vectors


def sweep(
    space: Location = "quick",
    *,
    treebank: Location | None = None,
    train: Location | None = None,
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
    address: str | None = None,
    threads_per_trial: int = 1,
    gpus_per_trial: float | None = None,
    parallel: int | None = None,
    progress: bool = False,
) -> dict[str, Any]:
    """Search a space in a new folder of the workspace, and return its `status`."""
    from orchestration.creation import draft_sweep
    from search_spaces.files import load_plan

    require_at_least(0, seed=seed)
    require_at_least(1, trials=trials, seeds=seeds, threads_per_trial=threads_per_trial, parallel=parallel)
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
    )

    from arcsweep._progress import sweep_progress
    from orchestration.launch import start_sweep
    from orchestration.ray_session import Resources

    with sweep_progress(progress) as on_change:
        ledger = start_sweep(
            draft, Resources(address, threads_per_trial, gpus_per_trial, parallel), on_change
        )
    return sweep_status(ledger)


def resume(
    sweep: Location,
    *,
    trials: int | None = None,
    address: str | None = None,
    threads_per_trial: int = 1,
    gpus_per_trial: float | None = None,
    parallel: int | None = None,
    progress: bool = False,
) -> dict[str, Any]:
    """Go on with a sweep, up to a new total of `trials` if given, and return its `status`."""
    require_at_least(1, trials=trials, threads_per_trial=threads_per_trial, parallel=parallel)
    ledger = Ledger(path(sweep))

    from arcsweep._progress import sweep_progress
    from orchestration.launch import resume_sweep
    from orchestration.ray_session import Resources

    with sweep_progress(progress) as on_change:
        resume_sweep(
            ledger, Resources(address, threads_per_trial, gpus_per_trial, parallel), on_change, trials
        )
    return sweep_status(ledger)


def status(sweep: Location) -> dict[str, Any]:
    """What `arcsweep status --json` prints."""
    return sweep_status(Ledger(path(sweep)))


def export(
    sweep: Location, *, out: Location | None = None, trial: int | None = None, force: bool = False
) -> str:
    """The complete config of the best trial, or of `trial`, as YAML. It is also written to `out`."""
    return export_config(Ledger(path(sweep)), trial, optional_path(out), force)


def final(
    config: Location,
    *,
    out: Location,
    treebank: Location | None = None,
    train: Location | None = None,
    dev: Location | None = None,
    test: Location | None = None,
    train_fraction: float = 1.0,
    vectors: Location | None = None,
    seeds: int = 5,
    epochs: int | None = None,
    overrides: Mapping[str, Any] | None = None,
    workspace: Location = "runs",
    device: str = "auto",
    threads: int = 1,
    resume: bool = False,
    progress: bool = False,
) -> dict[str, Any]:
    """Train on seeds 1 to `seeds`, score the test set, and return what `arcsweep final --json` prints."""
    require_at_least(1, seeds=seeds)
    resolved = changed(load_config(name_or_path(config)), changes_of(overrides, epochs))
    resolved = settle_vectors(resolved, vectors is not None)

    from arcsweep._progress import training_progress
    from orchestration.final import run_final
    from parser.devices import choose_device, cpu_threads

    with cpu_threads(threads), training_progress(progress) as watcher:
        return run_final(
            resolved,
            treebank_of(treebank, train, dev, test, train_fraction),
            vectors=optional_path(vectors),
            out=path(out),
            workspace=path(workspace),
            seeds=range(1, seeds + 1),
            device=choose_device(device),
            resume=resume,
            watcher=watcher,
        )


def ui(workspace: Location = "runs", *, port: int = 5000, browser: bool = True) -> None:
    """Serve the workspace's MLflow UI on loopback, print its address, and wait until interrupted."""
    from orchestration.ui import serve_ui

    serve_ui(path(workspace), port, browser, lambda address: print(address, flush=True))
