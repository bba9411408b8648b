"""Progress on standard error: bars on a terminal, and plain lines everywhere."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskID, TaskProgressColumn, TextColumn, TimeRemainingColumn

from orchestration.ledger import Trial
from parser.config.schema import Config
from parser.training.history import Epoch, best_epoch
from parser.training.run import Watcher


@contextmanager
def _bars() -> Iterator[Progress]:
    console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
    columns = TextColumn("{task.description}"), BarColumn(), TaskProgressColumn(), TimeRemainingColumn()
    bars = Progress(*columns, console=console, transient=True, redirect_stdout=False, refresh_per_second=2)
    if console.is_terminal:
        with bars:
            yield bars
    else:
        yield bars


class TrainingBar(Watcher):
    def __init__(self, bars: Progress) -> None:
        self.bars, self.epochs = bars, 0
        self.task = bars.add_task("Reading data", total=None)

    def started(self, config: Config, words: int, history: Sequence[Epoch]) -> None:
        self.epochs = config.epochs
        self.bars.reset(self.task, total=words * config.epochs, completed=words * len(history))
        self.bars.update(self.task, description="Training")

    def advanced(self, words: int) -> None:
        self.bars.advance(self.task, words)

    def ended_epoch(self, history: Sequence[Epoch]) -> None:
        epoch = history[-1]
        self.bars.console.print(
            f"epoch {epoch.epoch}/{self.epochs}  loss {epoch.loss:.3f}  dev LAS {epoch.las:.2f}  "
            f"UAS {epoch.uas:.2f}  {epoch.train_words / epoch.train_seconds:.0f} words/s"
            + ("  best" if best_epoch(history) is epoch else "")
        )


class SweepBars:
    """A bar for the sweep, one for each running trial, and a line as each trial starts and ends."""

    def __init__(self, bars: Progress) -> None:
        self.bars = bars
        self.overall = bars.add_task("Sweep", total=None)
        self.running: dict[int, TaskID] = {}

    def __call__(self, trial: Trial, total: int) -> None:
        name, epochs = f"trial {trial.number}", len(trial.history)
        score = "" if trial.best_las is None else f"  dev LAS {trial.best_las:.2f}"
        self.bars.update(self.overall, total=total, advance=trial.state != "running")
        if trial.state == "running":
            if trial.number not in self.running:
                self.running[trial.number] = self.bars.add_task(name, total=trial.config.epochs)
                self.bars.console.print(
                    f"{name} " + (f"resumed after epoch {epochs}" if epochs else "started")
                )
            self.bars.update(self.running[trial.number], completed=epochs, description=name + score)
        elif trial.number in self.running:
            self.bars.remove_task(self.running.pop(trial.number))
            reason = f"  {trial.failure}" if trial.failure else ""
            self.bars.console.print(f"{name} {trial.state}  epochs {epochs}{score}{reason}")


@contextmanager
def training_progress(shown: bool) -> Iterator[Watcher]:
    if shown:
        with _bars() as bars:
            yield TrainingBar(bars)
    else:
        yield Watcher()


@contextmanager
def sweep_progress(shown: bool) -> Iterator[Callable[[Trial, int], None]]:
    if shown:
        with _bars() as bars:
            yield SweepBars(bars)
    else:
        yield lambda trial, total: None
