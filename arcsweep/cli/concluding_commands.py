"""The commands that follow a search. Each reads its arguments, calls one function of the API, and prints."""

from typing import Annotated

from typer import Argument, Option

import arcsweep
from arcsweep.cli import options as o
from arcsweep.cli import summaries
from arcsweep.cli.declared import command
from arcsweep.cli.sweep_summaries import of_confirmation


@command(of_confirmation, progress=True)
class Confirm(o.ResourceFlags):
    """Retrain a sweep's best configs on fresh seeds, and say which can be told apart."""

    sweep: o.Sweep
    top: Annotated[int, Option(metavar="N", help="How many of the best configs, besides the base.")] = 3
    seeds: Annotated[int, Option(metavar="N", help="Fresh seeds for each.")] = 5
    rival: Annotated[
        list[str] | None, Option(metavar="CONFIG", help="Also train this outside config. Repeatable.")
    ] = None
    by: Annotated[
        str | None, Option(metavar="OPTION", help="Compare the best config of each of its values instead.")
    ] = None


def report(
    folders: Annotated[list[str], Argument(metavar="SWEEP | FINAL...", help="A sweep, or `final` folders.")],
    out: Annotated[str | None, Option(metavar="FILE", help="The page. By default report.html.")] = None,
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
    min_speed: o.MinSpeed = None,
    max_size: o.MaxSize = None,
    study: Annotated[
        str | None, Option(metavar="FILE", help="Write all trials as an Optuna study, in SQLite.")
    ] = None,
    plugins: o.Plugins = None,
) -> None:
    """Write a trial's complete config, with the recipe that repeats its model."""
    text = arcsweep.export(
        sweep,
        out=out,
        trial=trial,
        model=model,
        force=force,
        ensemble=ensemble,
        min_speed=min_speed,
        max_size=max_size,
        study=study,
    )
    print(f"Wrote {' and '.join(filter(None, [out, model, study]))}" if out or study else text.rstrip())


@command(summaries.of_final, progress=True)
class Final(o.DataFlags, o.TrainingFlags):
    """Retrain a config on fresh seeds, and score the test set."""

    config: Annotated[str, Argument(metavar="CONFIG", help="A shipped config or a YAML file.")]
    out: Annotated[str, Option(metavar="FOLDER", help="A new folder for models and predictions.")]
    test: Annotated[str | None, Option(metavar="FILE", help="The test file, in place of the treebank's.")] = (
        None
    )
    seeds: Annotated[int, Option(metavar="N", help="From 1 on, without those that its search used.")] = 5
    workspace: o.Workspace = "runs"
    address: o.Address = None
    gpus_per_trial: o.GpusPerTrial = "auto"
    parallel: o.Parallel = None
