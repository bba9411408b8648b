"""Each command reads its arguments, calls one function of the API, and prints."""

import json
import sys
from collections.abc import Callable
from typing import Annotated, Any

from typer import Argument, Exit, Option, Typer

import arcsweep
from arcsweep.cli import options as o
from arcsweep.cli import summaries

app = Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)


def _show(result: dict[str, Any], as_json: bool, summary: Callable[[dict[str, Any]], str]) -> None:
    print(json.dumps(result, indent=2) if as_json else summary(result))


def _overrides(assignments: list[str] | None) -> dict[str, Any]:
    from parser.config.files import parse_assignments

    return parse_assignments(assignments or [])


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(version("arcsweep"))
        raise Exit


@app.callback()
def program(
    version: Annotated[bool, Option("--version", callback=_show_version, help="Print the version.")] = False,
) -> None:
    """Hyperparameter search for neural transition-based dependency parsers."""


@app.command()
def sweep(
    space: Annotated[str, Argument(metavar="[SPACE]", help="A shipped space or a YAML file.")] = "quick",
    treebank: o.Treebank = None,
    train: o.Train = None,
    dev: o.Dev = None,
    test: o.UnreadTest = None,
    train_fraction: o.TrainFraction = 1.0,
    vectors: o.Vectors = None,
    name: Annotated[str | None, Option(help="By default, the treebank's name and a number.")] = None,
    workspace: o.Workspace = "runs",
    base: Annotated[str | None, Option(metavar="CONFIG", help="Trial 0, which the others change.")] = None,
    trials: Annotated[int | None, Option(metavar="N", help="By default, the space's number.")] = None,
    epochs: o.Epochs = None,
    assignments: o.Set = None,
    seed: Annotated[int, Option(metavar="N", help="Seeds the sampler and every trial.")] = 0,
    address: o.Address = None,
    threads_per_trial: o.ThreadsPerTrial = 1,
    gpus_per_trial: o.GpusPerTrial = None,
    parallel: o.Parallel = None,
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
        trials=trials,
        epochs=epochs,
        overrides=_overrides(assignments),
        seed=seed,
        address=address,
        threads_per_trial=threads_per_trial,
        gpus_per_trial=gpus_per_trial,
        parallel=parallel,
        progress=True,
    )
    _show(result, as_json, summaries.of_sweep)


@app.command()
def resume(
    sweep: o.Sweep,
    trials: Annotated[int | None, Option(metavar="TOTAL", help="A new total of trials.")] = None,
    address: o.Address = None,
    threads_per_trial: o.ThreadsPerTrial = 1,
    gpus_per_trial: o.GpusPerTrial = None,
    parallel: o.Parallel = None,
    as_json: o.Json = False,
) -> None:
    """Go on with a stopped sweep, or extend a finished one."""
    result = arcsweep.resume(
        sweep,
        trials=trials,
        address=address,
        threads_per_trial=threads_per_trial,
        gpus_per_trial=gpus_per_trial,
        parallel=parallel,
        progress=True,
    )
    _show(result, as_json, summaries.of_sweep)


@app.command()
def status(sweep: o.Sweep, as_json: o.Json = False) -> None:
    """Show a sweep's trials, and the best so far."""
    _show(arcsweep.status(sweep), as_json, summaries.of_sweep)


@app.command()
def ui(
    workspace: Annotated[str, Argument(metavar="[WORKSPACE]", help="The folder of sweeps.")] = "runs",
    port: Annotated[int, Option(metavar="N", min=1, max=65535, help="The port, on loopback.")] = 5000,
    browser: Annotated[bool, Option(help="Open a browser.")] = True,
) -> None:
    """Open a workspace's runs in the MLflow UI."""
    arcsweep.ui(workspace, port=port, browser=browser)


@app.command()
def export(
    sweep: o.Sweep,
    out: Annotated[str | None, Option(metavar="FILE", help="By default, standard output.")] = None,
    trial: Annotated[int | None, Option(metavar="N", help="By default, the best complete trial.")] = None,
    force: Annotated[bool, Option("--force", help="Replace an existing file.")] = False,
) -> None:
    """Write a trial's complete config."""
    text = arcsweep.export(sweep, out=out, trial=trial, force=force)
    print(text.rstrip() if out is None else f"Wrote {out}")


@app.command()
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
    resume: o.Resume = False,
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
        overrides=_overrides(assignments),
        workspace=workspace,
        device=device,
        threads=threads,
        resume=resume,
        progress=True,
    )
    _show(result, as_json, summaries.of_final)


@app.command()
def train(
    out: Annotated[str, Option(metavar="MODEL", help="A new folder for the model.")],
    config: Annotated[
        str | None,
        Argument(metavar="[CONFIG]", help="A shipped config or a YAML file; `default` if left out."),
    ] = None,
    treebank: o.Treebank = None,
    train: o.Train = None,
    dev: o.Dev = None,
    test: o.UnreadTest = None,
    train_fraction: o.TrainFraction = 1.0,
    vectors: o.Vectors = None,
    epochs: o.Epochs = None,
    assignments: o.Set = None,
    seed: Annotated[int | None, Option(metavar="N", help="By default 0.")] = None,
    device: o.Device = "auto",
    threads: o.Threads = 1,
    resume: o.Resume = False,
    as_json: o.Json = False,
) -> None:
    """Train one parser, and keep its best epoch on dev."""
    result = arcsweep.train(
        config,
        out=out,
        treebank=treebank,
        train=train,
        dev=dev,
        train_fraction=train_fraction,
        vectors=vectors,
        epochs=epochs,
        overrides=_overrides(assignments),
        seed=seed,
        device=device,
        threads=threads,
        resume=resume,
        progress=True,
    )
    _show(result, as_json, summaries.of_training)


@app.command()
def parse(
    model: Annotated[str, Argument(metavar="MODEL", help="A model folder.")],
    file: Annotated[str, Argument(metavar="[FILE]", help="CoNLL-U; - is standard input.")] = "-",
    device: o.Device = "auto",
    threads: o.Threads = 1,
) -> None:
    """Fill in HEAD and DEPREL, and write CoNLL-U to standard output."""
    source = sys.stdin.buffer if file == "-" else file
    arcsweep.parse(model, source, sys.stdout.buffer, device=device, threads=threads)


@app.command("eval")
def evaluate(
    gold: Annotated[str, Argument(metavar="GOLD", help="CoNLL-U with the right trees.")],
    predicted: Annotated[str, Argument(metavar="PREDICTED", help="CoNLL-U with the same words.")],
    as_json: o.Json = False,
) -> None:
    """Score predicted trees: UAS, LAS and CLAS."""
    _show(arcsweep.evaluate(gold, predicted), as_json, summaries.of_scores)


@app.command()
def download(
    name: Annotated[str, Argument(metavar="TREEBANK", help="Such as UD_English-EWT, or `demo`.")],
    release: Annotated[str, Option(metavar="X.Y", help="The UD release.")] = "2.16",
    out: Annotated[str | None, Option(metavar="FOLDER", help="By default, the treebank's name.")] = None,
    mirror: Annotated[str | None, Option(metavar="URL", help="A server laid out like UD's GitHub.")] = None,
) -> None:
    """Fetch a Universal Dependencies treebank, and print its folder."""
    print(arcsweep.download(name, release=release, out=out, mirror=mirror))
