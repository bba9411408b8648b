"""Flags that several commands share."""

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
    Option(
        metavar="NAME", help="local, tpe, portfolio, random, grid or one-factor, in place of the space's."
    ),
]
Sweep = Annotated[str, Argument(metavar="SWEEP", help="The sweep's folder, such as runs/NAME.")]

Set = Annotated[list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change an option. Repeatable.")]
Tokenizer = Annotated[bool, Option("--tokenizer", help="Also train a tokeniser, for `parse --input text`.")]
Epochs = Annotated[int | None, Option(metavar="N", help="Most epochs, in place of the config's.")]
Workspace = Annotated[str, Option(metavar="FOLDER", help="The folder for sweeps and the MLflow store.")]
Json = Annotated[bool, Option("--json", help="Print one JSON object.")]

Device = Annotated[str, Option(metavar="NAME", help="auto, cpu, cuda or cuda:N.")]
Threads = Annotated[int, Option(metavar="N", help="CPU threads.")]

TimeBudget = Annotated[str | None, Option(metavar="2h", help="Stop by then; `resume` goes on from there.")]
MinSpeed = Annotated[
    float | None,
    Option(metavar="WORDS", help="Only parsers of so many words a second, on one CPU thread, count."),
]
MaxSize = Annotated[
    float | None, Option(metavar="MB", help="Only parsers of at most so many megabytes count.")
]
WarmStart = Annotated[str | None, Option(metavar="SWEEP", help="Start from an older sweep's results.")]
Input = Annotated[
    str,
    Option(
        "--input",
        metavar="KIND",
        help="conllu; running text; sentences, one a line; or such lines with spaces between all words.",
    ),
]
Address = Annotated[str | None, Option(metavar="auto", help="Join a running Ray cluster.")]
GpusPerTrial = Annotated[
    Any,
    Option(
        metavar="SHARE",
        parser=_gpu_share,
        help="From 0 to 1, or auto: as many trials on a card as fit.",
    ),
]
Parallel = Annotated[int | None, Option(metavar="N", help="Most trials at once. By default all that fit.")]


class DataFlags:
    treebank: Annotated[
        str | None, Option(metavar="FOLDER", help="A folder in UD's layout, or `demo`, which is synthetic.")
    ] = None
    train: Annotated[
        list[str] | None,
        Option(metavar="FILE", help="A training file, in place of the treebank's. Repeatable."),
    ] = None
    dev: Annotated[
        str | None, Option(metavar="FILE", help="The dev file. With none, a tenth of train is held out.")
    ] = None
    extra_train: Annotated[
        list[str] | None,
        Option(metavar="TREEBANK", help="Also train on this other folder or file. Repeatable."),
    ] = None
    text: Annotated[
        list[str] | None,
        Option(metavar="FILE", help="Plain text in the language, as a file or a folder. Repeatable."),
    ] = None
    vectors: Annotated[
        str | None, Option(metavar="FILE", help="Word vectors: fastText, GloVe or word2vec text.")
    ] = None
    train_fraction: Annotated[
        float | None, Option(metavar="SHARE", help="Train on a seeded part of train.")
    ] = None
    partial: Annotated[
        bool | None, Option("--partial", help="Learn from unfinished annotation, where cells are `_`.")
    ] = None
    keep_overlap: Annotated[
        bool | None, Option("--keep-overlap", help="Also train on sentences that dev or test has too.")
    ] = None


class TrainingFlags:
    epochs: Epochs = None
    overrides: Set = None
    device: Device = "auto"
    threads: Threads = 1
    resume: Annotated[bool, Option("--resume", help="Go on from where the run in --out stopped.")] = False
    tokenizer: Tokenizer = False


class SearchFlags:
    workspace: Workspace = "runs"
    overrides: Set = None
    metric: Annotated[
        str | None,
        Option(metavar="NAME", help="What ranks trials: las, uas, clas or full_las. By default las."),
    ] = None
    min_speed: MinSpeed = None


class ResourceFlags:
    address: Address = None
    threads_per_trial: Annotated[int, Option(metavar="N", help="Cores that each trial gets to itself.")] = 1
    gpus_per_trial: GpusPerTrial = "auto"
    parallel: Parallel = None
