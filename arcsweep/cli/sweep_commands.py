"""The commands for sweeps. Each reads its arguments, calls one function of the API, and prints."""

from typing import Annotated

from typer import Argument, Option

import arcsweep
from arcsweep.cli import options as o
from arcsweep.cli import summaries
from arcsweep.cli.auto_summary import of_auto
from arcsweep.cli.declared import command
from arcsweep.cli.sweep_summaries import of_sweep


@command(of_auto, progress=True)
class Auto(o.DataFlags, o.SearchFlags, o.ResourceFlags):
    """Find the best parser for a treebank that a time budget allows."""

    pretrained: Annotated[
        list[str] | None,
        Option(
            metavar="NAME",
            help="An encoder to try besides xlm-roberta-base, by its name on the hub or its folder. "
            "Repeatable. With `none`, that one is not tried.",
        ),
    ] = None
    time_budget: Annotated[str, Option(metavar="30m", help="How long this command may take.")] = "30m"
    name: Annotated[str | None, Option(help="Of the sweep. One that exists goes on.")] = None
    out: Annotated[
        str | None,
        Option(
            metavar="FOLDER", help="For the model, its config and the report. By default runs/NAME/result."
        ),
    ] = None
    seed: Annotated[
        int | None, Option(metavar="N", help="Seeds the search and its trials. By default 0.")
    ] = None
    tokenizer: Annotated[
        bool | None,
        Option(
            "--tokenizer/--no-tokenizer",
            help="Train a tokeniser. By default, if that takes little of the time.",
        ),
    ] = None
    warm_start: o.WarmStart = None


@command(summaries.of_distillation, progress=True)
class Distill(o.DataFlags, o.ResourceFlags):
    """Teach a small, fast parser from an accurate one, on plain text."""

    model: Annotated[str, Argument(metavar="MODEL", help="The teacher's folder.")]
    out: Annotated[str, Option(metavar="MODEL", help="A new folder for the student.")]
    time_budget: Annotated[str, Option(metavar="20m", help="How long this command may take.")] = "20m"
    min_speed: o.MinSpeed = None
    max_size: o.MaxSize = None
    epochs: o.Epochs = None
    overrides: o.Set = None
    seed: Annotated[int, Option(metavar="N", help="Seeds the student.")] = 0
    workspace: o.Workspace = "runs"


@command(of_sweep, progress=True)
class Sweep(o.DataFlags, o.SearchFlags, o.ResourceFlags):
    """Search a space of configs on a treebank's train and dev."""

    space: Annotated[str, Argument(metavar="[SPACE]", help="A shipped space or a YAML file.")] = "auto"
    treebank: Annotated[
        list[str] | None,
        Option(
            metavar="FOLDER", help="A folder in UD's layout, or `demo`. Repeat it for one config for all."
        ),
    ] = None  # type: ignore[assignment]
    vectors: Annotated[
        list[str] | None, Option(metavar="FILE", help="Word vectors: one file, or one for each treebank.")
    ] = None  # type: ignore[assignment]
    name: Annotated[str | None, Option(help="By default, the treebank's name and a number.")] = None
    base: o.Base = None
    strategy: o.Strategy = None
    seeds: Annotated[int | None, Option(metavar="N", help="Repeat a grid or one-factor run on N seeds.")] = (
        None
    )
    trials: Annotated[
        int | None, Option(metavar="N", help="By default the space's number, or as many as the time holds.")
    ] = None
    epochs: o.Epochs = None
    seed: Annotated[int, Option(metavar="N", help="Seeds the sampler and every trial.")] = 0
    holdout: Annotated[float, Option(metavar="SHARE", help="Set this part of dev aside for `confirm`.")] = 0.0
    folds: Annotated[
        int, Option(metavar="K", help="Score each trial on K parts of train and dev together.")
    ] = 1
    warm_start: o.WarmStart = None
    max_size: o.MaxSize = None
    dry_run: Annotated[
        bool, Option("--dry-run", help="Only say what trials, time, memory and disk to expect.")
    ] = False
    time_budget: o.TimeBudget = None


@command(of_sweep, progress=True)
class Resume(o.ResourceFlags):
    """Go on with a stopped sweep, or extend a finished one."""

    sweep: o.Sweep
    trials: Annotated[int | None, Option(metavar="TOTAL", help="A new total of trials.")] = None
    add: Annotated[
        list[str] | None, Option(metavar="CONFIG", help="Also train this config, as a trial. Repeatable.")
    ] = None
    time_budget: o.TimeBudget = None


def ui(
    workspace: Annotated[
        str, Argument(metavar="[WORKSPACE]", help="The folder of sweeps, or one sweep to open on.")
    ] = "runs",
    port: Annotated[int, Option(metavar="N", min=1, max=65535, help="The port, on loopback.")] = 5000,
    browser: Annotated[bool, Option(help="Open a browser.")] = True,
) -> None:
    """Open a workspace's runs in the MLflow UI."""
    arcsweep.ui(workspace, port=port, browser=browser)


@command(summaries.of_spaces)
class Spaces:
    """List the shipped spaces, or explain one and show sample draws."""

    space: Annotated[
        str | None, Argument(metavar="[SPACE]", help="A shipped space or a YAML file. Without, list them.")
    ] = None
    base: o.Base = None
    overrides: o.Set = None
    strategy: o.Strategy = None
    draws: Annotated[int, Option(metavar="N", help="Sample draws to show.")] = 5
    seed: Annotated[int, Option(metavar="N", help="Seeds the draws.")] = 0
