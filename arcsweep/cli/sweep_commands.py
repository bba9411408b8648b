"""The commands for sweeps. Each reads its arguments, calls one function of the API, and prints."""

from typing import Annotated

from typer import Argument, Option

import arcsweep
from arcsweep.cli import options as o
from arcsweep.cli import summaries
from arcsweep.cli.auto_summary import of_auto
from arcsweep.cli.options import overrides_of
from arcsweep.cli.summaries import show
from arcsweep.cli.sweep_summaries import of_sweep


def auto(
    treebank: o.Treebank = None,
    train: o.Train = None,
    dev: o.Dev = None,
    test: o.UnreadTest = None,
    train_fraction: o.TrainFraction = 1.0,
    vectors: o.Vectors = None,
    pretrained: Annotated[
        str | None, Option(metavar="NAME", help="A Hugging Face encoder to read, by its name or its folder.")
    ] = None,
    time_budget: Annotated[str, Option(metavar="30m", help="How long this command may take.")] = "30m",
    name: Annotated[str | None, Option(help="Of the sweep. One that exists goes on.")] = None,
    workspace: o.Workspace = "runs",
    out: Annotated[
        str | None,
        Option(
            metavar="FOLDER", help="For the model, its config and the report. By default runs/NAME/result."
        ),
    ] = None,
    assignments: o.Set = None,
    seed: Annotated[
        int | None, Option(metavar="N", help="Seeds the search and its trials. By default 0.")
    ] = None,
    metric: o.Metric = None,
    min_speed: o.MinSpeed = None,
    tokenizer: o.Tokenizer = False,
    address: o.Address = None,
    threads_per_trial: o.ThreadsPerTrial = 1,
    gpus_per_trial: o.GpusPerTrial = "auto",
    parallel: o.Parallel = None,
    plugins: o.Plugins = None,
    as_json: o.Json = False,
) -> None:
    """Find the best parser for a treebank that a time budget allows."""
    result = arcsweep.auto(
        treebank=treebank,
        train=train,
        dev=dev,
        train_fraction=train_fraction,
        vectors=vectors,
        pretrained=pretrained,
        time_budget=time_budget,
        name=name,
        workspace=workspace,
        out=out,
        overrides=overrides_of(assignments),
        seed=seed,
        metric=metric,
        min_speed=min_speed,
        tokenizer=tokenizer,
        address=address,
        threads_per_trial=threads_per_trial,
        gpus_per_trial=gpus_per_trial,
        parallel=parallel,
        progress=True,
    )
    show(result, as_json, of_auto)


def sweep(
    space: Annotated[str, Argument(metavar="[SPACE]", help="A shipped space or a YAML file.")] = "quick",
    treebank: Annotated[
        list[str] | None,
        Option(
            metavar="FOLDER", help="A folder in UD's layout, or `demo`. Repeat it for one config for all."
        ),
    ] = None,
    train: o.Train = None,
    dev: o.Dev = None,
    test: o.UnreadTest = None,
    train_fraction: o.TrainFraction = 1.0,
    vectors: Annotated[
        list[str] | None, Option(metavar="FILE", help="Word vectors: one file, or one for each treebank.")
    ] = None,
    name: Annotated[str | None, Option(help="By default, the treebank's name and a number.")] = None,
    workspace: o.Workspace = "runs",
    base: o.Base = None,
    strategy: o.Strategy = None,
    seeds: Annotated[
        int | None, Option(metavar="N", help="Repeat a grid or one-factor run on N seeds.")
    ] = None,
    trials: Annotated[int | None, Option(metavar="N", help="By default, the space's number.")] = None,
    epochs: o.Epochs = None,
    assignments: o.Set = None,
    seed: Annotated[int, Option(metavar="N", help="Seeds the sampler and every trial.")] = 0,
    holdout: Annotated[
        float, Option(metavar="SHARE", help="Set this part of dev aside for `confirm`.")
    ] = 0.0,
    metric: o.Metric = None,
    folds: Annotated[
        int, Option(metavar="K", help="Score each trial on K parts of train and dev together.")
    ] = 1,
    min_speed: o.MinSpeed = None,
    warm_start: Annotated[
        str | None, Option(metavar="SWEEP", help="Start from an older sweep's results.")
    ] = None,
    time_budget: o.TimeBudget = None,
    address: o.Address = None,
    threads_per_trial: o.ThreadsPerTrial = 1,
    gpus_per_trial: o.GpusPerTrial = None,
    parallel: o.Parallel = None,
    plugins: o.Plugins = None,
    as_json: o.Json = False,
) -> None:
    """Search a space of configs on a treebank's train and dev."""
    result = arcsweep.sweep(
        space,
        treebank=treebank,
        train=train,
        dev=dev,
        train_fraction=train_fraction,
        vectors=vectors,
        name=name,
        workspace=workspace,
        base=base,
        strategy=strategy,
        seeds=seeds,
        trials=trials,
        epochs=epochs,
        overrides=overrides_of(assignments),
        seed=seed,
        holdout=holdout,
        metric=metric or "las",
        folds=folds,
        min_speed=min_speed,
        warm_start=warm_start,
        time_budget=time_budget,
        address=address,
        threads_per_trial=threads_per_trial,
        gpus_per_trial=gpus_per_trial,
        parallel=parallel,
        progress=True,
    )
    show(result, as_json, of_sweep)


def resume(
    sweep: o.Sweep,
    trials: Annotated[int | None, Option(metavar="TOTAL", help="A new total of trials.")] = None,
    add: Annotated[
        list[str] | None, Option(metavar="CONFIG", help="Also train this config, as a trial. Repeatable.")
    ] = None,
    time_budget: o.TimeBudget = None,
    address: o.Address = None,
    threads_per_trial: o.ThreadsPerTrial = 1,
    gpus_per_trial: o.GpusPerTrial = None,
    parallel: o.Parallel = None,
    plugins: o.Plugins = None,
    as_json: o.Json = False,
) -> None:
    """Go on with a stopped sweep, or extend a finished one."""
    result = arcsweep.resume(
        sweep,
        trials=trials,
        add=add,
        time_budget=time_budget,
        address=address,
        threads_per_trial=threads_per_trial,
        gpus_per_trial=gpus_per_trial,
        parallel=parallel,
        progress=True,
    )
    show(result, as_json, of_sweep)


def ui(
    workspace: Annotated[
        str, Argument(metavar="[WORKSPACE]", help="The folder of sweeps, or one sweep to open on.")
    ] = "runs",
    port: Annotated[int, Option(metavar="N", min=1, max=65535, help="The port, on loopback.")] = 5000,
    browser: Annotated[bool, Option(help="Open a browser.")] = True,
) -> None:
    """Open a workspace's runs in the MLflow UI."""
    arcsweep.ui(workspace, port=port, browser=browser)


def spaces(
    space: Annotated[
        str | None, Argument(metavar="[SPACE]", help="A shipped space or a YAML file. Without, list them.")
    ] = None,
    base: o.Base = None,
    assignments: o.Set = None,
    strategy: o.Strategy = None,
    draws: Annotated[int, Option(metavar="N", help="Sample draws to show.")] = 5,
    seed: Annotated[int, Option(metavar="N", help="Seeds the draws.")] = 0,
    plugins: o.Plugins = None,
    as_json: o.Json = False,
) -> None:
    """List the shipped spaces, or explain one and show sample draws."""
    overrides = overrides_of(assignments)
    result = arcsweep.spaces(space, base=base, overrides=overrides, strategy=strategy, draws=draws, seed=seed)
    show(result, as_json, summaries.of_spaces if space is None else summaries.of_space)
