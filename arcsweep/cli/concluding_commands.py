"""The commands that follow a search. Each reads its arguments, calls one function of the API, and prints."""

from typing import Annotated

from typer import Argument, Option

import arcsweep
from arcsweep.cli import options as o
from arcsweep.cli import summaries
from arcsweep.cli.options import overrides_of
from arcsweep.cli.summaries import show
from arcsweep.cli.sweep_summaries import of_confirmation


def confirm(
    sweep: o.Sweep,
    top: Annotated[int, Option(metavar="N", help="How many of the best configs, besides the base.")] = 3,
    seeds: Annotated[int, Option(metavar="N", help="Fresh seeds for each.")] = 5,
    rival: Annotated[
        list[str] | None, Option(metavar="CONFIG", help="Also train this outside config. Repeatable.")
    ] = None,
    by: Annotated[
        str | None, Option(metavar="OPTION", help="Compare the best config of each of its values instead.")
    ] = None,
    address: o.Address = None,
    threads_per_trial: o.ThreadsPerTrial = 1,
    gpus_per_trial: o.GpusPerTrial = None,
    parallel: o.Parallel = None,
    plugins: o.Plugins = None,
    as_json: o.Json = False,
) -> None:
    """Retrain a sweep's best configs on fresh seeds, and say which can be told apart."""
    result = arcsweep.confirm(
        sweep,
        top=top,
        seeds=seeds,
        rival=rival,
        by=by,
        address=address,
        threads_per_trial=threads_per_trial,
        gpus_per_trial=gpus_per_trial,
        parallel=parallel,
        progress=True,
    )
    show(result, as_json, of_confirmation)


def report(
    folders: Annotated[list[str], Argument(metavar="SWEEP | FINAL...", help="A sweep, or `final` folders.")],
    out: Annotated[str, Option(metavar="FILE", help="The page to write.")] = "report.html",
    tables: Annotated[
        str | None, Option(metavar="FOLDER", help="Also write its tables as Markdown, LaTeX and CSV.")
    ] = None,
    plugins: o.Plugins = None,
) -> None:
    """Write one page on what a sweep found, or a paper's tables from `final` runs."""
    print(f"Wrote {arcsweep.report(folders, out=out, tables=tables)}")


def export(
    sweep: o.Sweep,
    out: Annotated[str | None, Option(metavar="FILE", help="By default, standard output.")] = None,
    trial: Annotated[
        int | None, Option(metavar="N", help="By default the confirmed winner, or else the best.")
    ] = None,
    model: Annotated[
        str | None, Option(metavar="FOLDER", help="Also write the trial's trained model.")
    ] = None,
    force: Annotated[bool, Option("--force", help="Replace an existing file.")] = False,
    ensemble: Annotated[
        bool, Option("--ensemble", help="The best ensemble of the trials, if one gains.")
    ] = False,
    plugins: o.Plugins = None,
) -> None:
    """Write a trial's complete config."""
    text = arcsweep.export(sweep, out=out, trial=trial, model=model, force=force, ensemble=ensemble)
    print(text.rstrip() if out is None else f"Wrote {' and '.join(filter(None, [out, model]))}")


def final(
    config: Annotated[str, Argument(metavar="CONFIG", help="A shipped config or a YAML file.")],
    out: Annotated[str, Option(metavar="FOLDER", help="A new folder for models and predictions.")],
    treebank: o.Treebank = None,
    train: o.Train = None,
    dev: o.Dev = None,
    test: Annotated[
        str | None, Option(metavar="FILE", help="The test file, in place of the treebank's.")
    ] = None,
    train_fraction: o.TrainFraction = 1.0,
    vectors: o.Vectors = None,
    seeds: Annotated[int, Option(metavar="N", help="Train on seeds 1 to N.")] = 5,
    epochs: o.Epochs = None,
    assignments: o.Set = None,
    workspace: o.Workspace = "runs",
    device: o.Device = "auto",
    threads: o.Threads = 1,
    address: o.Address = None,
    gpus_per_trial: o.GpusPerTrial = None,
    parallel: o.Parallel = None,
    resume: o.Resume = False,
    tokenizer: o.Tokenizer = False,
    partial: o.Partial = False,
    extra_train: o.ExtraTrain = None,
    plugins: o.Plugins = None,
    as_json: o.Json = False,
) -> None:
    """Retrain a config on several seeds, and score the test set."""
    result = arcsweep.final(
        config,
        out=out,
        treebank=treebank,
        train=train,
        dev=dev,
        test=test,
        train_fraction=train_fraction,
        vectors=vectors,
        seeds=seeds,
        epochs=epochs,
        overrides=overrides_of(assignments),
        workspace=workspace,
        device=device,
        threads=threads,
        address=address,
        gpus_per_trial=gpus_per_trial,
        parallel=parallel,
        resume=resume,
        tokenizer=tokenizer,
        partial=partial,
        extra_train=extra_train,
        progress=True,
    )
    show(result, as_json, summaries.of_final)
