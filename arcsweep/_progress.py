"""Progress of one training run on standard error: a bar on a terminal, and plain lines everywhere."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

from parser.evaluation.history import Epoch
from parser.evaluation.objective import LAS, most_epochs
from parser.training.into_folder import Watcher
from parser.training.run import Run


def plain_console() -> Console:
    """Users' text is printed as it is."""
    return Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


class TrainingBar(Watcher):
    def __init__(self, bars: Progress) -> None:
        self.bars, self.of_all, self.objective = bars, "", LAS
        self.task = bars.add_task("Reading data", total=None)

    def started(self, run: Run, words: int, history: Sequence[Epoch]) -> None:
        most = most_epochs(run.config, run.last_epoch)
        self.of_all, self.objective = f"/{most:g}" * math.isfinite(most), run.objective
        self.bars.reset(
            self.task, total=words * most if self.of_all else None, completed=words * len(history)
        )
        self.bars.update(self.task, description="Training")

    def advanced(self, words: int) -> None:
        self.bars.advance(self.task, words)

    def ended_epoch(self, history: Sequence[Epoch]) -> None:
        epoch = history[-1]
        scores = "" if epoch.skipped_dev else f"dev LAS {epoch.las:.2f}  UAS {epoch.uas:.2f}  "
        self.bars.console.print(
            f"epoch {epoch.position:g}{self.of_all}  loss {epoch.loss:.3f}  {scores}"
            f"{epoch.train_words / epoch.train_seconds:.0f} words/s"
            + ("  best" if self.objective.best_epoch(history) is epoch else "")
        )


@contextmanager
def training_progress(shown: bool) -> Iterator[Watcher]:
    console = plain_console()
    columns = TextColumn("{task.description}"), BarColumn(), TaskProgressColumn(), TimeRemainingColumn()
    bars = Progress(*columns, console=console, transient=True, redirect_stdout=False, refresh_per_second=2)
    if shown and console.is_terminal:
        with bars:
            yield TrainingBar(bars)
    else:
        yield TrainingBar(bars) if shown else Watcher()
