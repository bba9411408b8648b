"""Options that several commands share."""

from typing import Annotated, Any

from typer import Argument, Option


def _run_plugins(files: list[str] | None) -> None:
    for file in files or []:
        from arcsweep._plugins import run_plugin

        run_plugin(file)


def _gpu_share(text: str) -> float | str:
    return "auto" if text.strip().lower() == "auto" else float(text)


Plugins = Annotated[
    list[str] | None,
    Option(
        "--plugin",
        metavar="FILE",
        callback=_run_plugins,
        help="Run a Python file that registers a scoring function or state encoder. Repeatable.",
    ),
]

Model = Annotated[str, Argument(metavar="MODEL", help="A model folder.")]
Pretrained = Annotated[
    str | None, Option(metavar="FOLDER", help="Where the model's pretrained encoder is now; or its hub name.")
]
Base = Annotated[str | None, Option(metavar="CONFIG", help="Trial 0, which the others change.")]
Strategy = Annotated[
    str | None,
    Option(metavar="NAME", help="tpe, portfolio, random, grid or one-factor, in place of the space's."),
]
Sweep = Annotated[str, Argument(metavar="SWEEP", help="The sweep's folder, such as runs/NAME.")]

Treebank = Annotated[
    str | None, Option(metavar="FOLDER", help="A folder in UD's layout, or `demo`, which is synthetic.")
]
Train = Annotated[
    list[str] | None, Option(metavar="FILE", help="A training file, in place of the treebank's. Repeatable.")
]
Dev = Annotated[
    str | None, Option(metavar="FILE", help="The dev file. With none, a tenth of train is held out.")
]
UnreadTest = Annotated[str | None, Option(metavar="FILE", help="Accepted and never opened: see `final`.")]
TrainFraction = Annotated[float, Option(metavar="SHARE", help="Train on a seeded part of train.")]
Vectors = Annotated[
    str | None, Option(metavar="FILE", help="Word vectors: fastText, GloVe or word2vec text.")
]

Tokenizer = Annotated[bool, Option("--tokenizer", help="Also train a tokeniser, for `parse --input text`.")]
Partial = Annotated[bool, Option("--partial", help="Learn from unfinished annotation, where cells are `_`.")]
ExtraTrain = Annotated[
    list[str] | None, Option(metavar="TREEBANK", help="Also train on this other folder or file. Repeatable.")
]

Epochs = Annotated[int | None, Option(metavar="N", help="Most epochs, in place of the config's.")]
Set = Annotated[list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change an option. Repeatable.")]
Workspace = Annotated[str, Option(metavar="FOLDER", help="The folder for sweeps and the MLflow store.")]
Resume = Annotated[bool, Option("--resume", help="Go on from where the run in --out stopped.")]
Json = Annotated[bool, Option("--json", help="Print one JSON object.")]

Device = Annotated[str, Option(metavar="NAME", help="auto, cpu, cuda or cuda:N.")]
Threads = Annotated[int, Option(metavar="N", help="CPU threads.")]

Metric = Annotated[
    str | None, Option(metavar="NAME", help="What ranks trials: las, uas, clas or full_las. By default las.")
]
MinSpeed = Annotated[
    float | None,
    Option(metavar="WORDS", help="Only parsers of so many words a second, on one CPU thread, count."),
]
TimeBudget = Annotated[str | None, Option(metavar="2h", help="Stop by then; `resume` goes on from there.")]
Address = Annotated[str | None, Option(metavar="auto", help="Join a running Ray cluster.")]
ThreadsPerTrial = Annotated[int, Option(metavar="N", help="Cores that each trial gets to itself.")]
GpusPerTrial = Annotated[
    Any,
    Option(
        metavar="SHARE",
        parser=_gpu_share,
        help="From 0 to 1, or auto: as many trials on a card as fit. By default 1 if there are GPUs.",
    ),
]
Parallel = Annotated[int | None, Option(metavar="N", help="Most trials at once. By default all that fit.")]


def overrides_of(assignments: list[str] | None) -> dict[str, Any]:
    from parser.config.files import parse_assignments

    return parse_assignments(assignments or [])
