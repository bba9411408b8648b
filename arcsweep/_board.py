"""Progress of many trials on standard error: a live board on a terminal, and plain lines everywhere."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console, Group
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Column, Table
from rich.text import Text

from arcsweep._progress import plain_console
from orchestration.store.records import Trial, pooled_score, ranked
from parser.clock import clock
from parser.evaluation.objective import most_epochs
from reports.text import changes_text

SHOWN_LEADERS, SHOWN_RUNNING = 3, 8
QUIET_SECONDS = 60  # off a terminal, a long trial still gives a line this often


class Board:
    def __init__(self, console: Console, deadline: float) -> None:
        self.console, self.deadline = console, deadline
        self._clear()

    def _clear(self) -> None:
        self.trials: dict[int, Trial] = {}
        self.running: dict[int, Trial] = {}
        self.total, self.leaders = 0, list[list[Trial]]()
        self.began: tuple[float, float] | None = None  # the time and the work done at the first epoch
        self.spoke_at, self.ends_at = clock.now(), math.inf

    def __call__(self, trial: Trial, total: int) -> None:
        if self.trials.get(trial.number, trial).identity != trial.identity:
            self._clear()  # a later stage has begun, such as a student's training
        self.trials[trial.number], self.total = trial, total
        epochs = len(trial.epochs)
        if trial.state == "running" and trial.number not in self.running:
            self.running[trial.number] = trial
            event = f"resumed after epoch {epochs}" if epochs else "started"
            return self._say(f"{trial.name} {event}  {self._options(trial)}".rstrip())
        if trial.state != "running" and self.running.pop(trial.number, None) is None:
            return None  # it ended in an earlier launch
        self._estimate(trial)
        score = _score(trial)
        if trial.state != "running":
            early = trial.state == "complete" and trial.datasets == 1 and epochs < most_epochs(trial.config)
            why = (
                f"stopped {trial.objective.ending_text(trial.history, trial.config)}"
                if early
                else trial.failure or (trial.slowness if trial.is_too_slow else "")
            )
            why = f"{why}  {self._options(trial)}".strip()
            self._say(f"{trial.name} {trial.state}  epochs {epochs}{score}  {why}".rstrip(), True)
        elif not self.console.is_terminal and clock.now() > self.spoke_at + QUIET_SECONDS:
            self._say(f"{trial.name} at {_epoch(trial)}{score}", True)

    def __rich__(self) -> Group:
        """Called from Rich's own thread."""
        running = list(self.running.values())
        bars = Table.grid(padding=(0, 2))
        bars.add_row("All", ProgressBar(self.total or None, self._done(), width=24), Text(self._summary()))
        for trial in running[:SHOWN_RUNNING]:
            bars.add_row(
                Text(trial.name),
                ProgressBar(trial.config.epochs and 1, _share_done(trial), width=24),
                _epoch(trial) + _score(trial),
            )
        lines = [f"and {len(running) - SHOWN_RUNNING} more"] if running[SHOWN_RUNNING:] else []
        lines += ["Leaders on dev, by how they differ from the base:"] if self.leaders else []
        leaders = Table.grid(Column(no_wrap=True), Column(overflow="fold"), padding=(0, 2))
        for group in self.leaders:
            leaders.add_row(f"  {pooled_score(group):.2f}  {group[0].name}", Text(self._options(group[0])))
        return Group(bars, *map(Text, lines), leaders)

    def _options(self, trial: Trial) -> str:
        """How a trial differs from the base."""
        if trial.role != "search" or 0 not in self.trials:
            return ""
        return f"(added: {trial.label})" if trial.label else changes_text(trial.params, self.trials[0].params)

    def _done(self) -> float:
        running = list(self.running.values())
        return len(self.trials) - len(running) + sum(map(_share_done, running))

    def _estimate(self, trial: Trial) -> None:
        """At the pace since the first epoch ended, which includes what pausing has saved."""
        now, done = clock.now(), self._done()
        if self.began is None:
            self.began = now, done
        elif self.total and trial.config.epochs and done > self.began[1] and now > self.began[0] + 10:
            self.ends_at = now + (self.total - done) * (now - self.began[0]) / (done - self.began[1])
        if trial.role == "search" and (trial.is_ranked or not self.leaders):
            self.leaders = ranked(sorted(self.trials.values(), key=lambda t: t.number))[:SHOWN_LEADERS]

    def _summary(self) -> str:
        ended, left = (
            len(self.trials) - len(self.running),
            min(self.ends_at, self.deadline) - clock.now(),
        )
        known = math.isfinite(left) and ended != (self.total or None)
        return f"{ended}{f'/{self.total}' * bool(self.total)} ended" + (
            f", {_duration(left)} left" if known else ""
        )

    def _say(self, line: str, with_summary: bool = False) -> None:
        if with_summary and not self.console.is_terminal:
            best = [f", best {pooled_score(group):.2f} ({group[0].name})" for group in self.leaders[:1]]
            line += f"  [{self._summary()}{''.join(best)}]"
        self.console.print(line)
        self.spoke_at = clock.now()


def _share_done(trial: Trial) -> float:
    return (trial.dataset + len(trial.history) / most_epochs(trial.config)) / trial.datasets


def _epoch(trial: Trial) -> str:
    dataset = f" of dataset {trial.dataset + 1}/{trial.datasets}" if trial.datasets > 1 else ""
    return f"epoch {len(trial.history)}" + f"/{trial.config.epochs}" * bool(trial.config.epochs) + dataset


def _score(trial: Trial) -> str:
    return "" if trial.score is None else f"  dev {trial.objective.label} {trial.score:.2f}"


def _duration(seconds: float) -> str:
    hours, minutes = divmod(round(seconds / 60), 60)
    if seconds < 60:
        return "under a minute"
    return f"about {hours} h {minutes} min" if hours else f"about {minutes} min"


@contextmanager
def trials_progress(shown: bool, deadline: float = math.inf) -> Iterator[Callable[[Trial, int], None]]:
    board = Board(plain_console(), deadline)
    if shown and board.console.is_terminal:
        with Live(board, console=board.console, transient=True, redirect_stdout=False, refresh_per_second=1):
            yield board
    else:
        yield board if shown else lambda trial, total: None
