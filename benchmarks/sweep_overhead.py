"""What a sweep costs beside its training: Ray, Optuna, MLflow, checkpoints and artifacts together.

python -m benchmarks.sweep_overhead share TREEBANK     of a real sweep's core time
python -m benchmarks.sweep_overhead driver             a trial, late in a long sweep of tiny ones
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from unittest.mock import patch

import typer

import arcsweep
from arcsweep._board import Board
from orchestration.execution.tuning import Round
from orchestration.store.records import Trial
from orchestration.store.sweep_ledger import SweepLedger

TINY = {"word_dim": 4, "affix_dim": 0, "shape_dim": 0, "lstm_dim": 4, "warmup_batches": 0}
TINY_SPACE = """
parameters:
  lstm_layers: {low: 1, high: 3}
  lstm_dropout: {low: 0.1, high: 0.5}
  mlp_layers: [[4], [8], [4, 4]]
  mlp_activation: [relu, tanh, gelu]
  mlp_dropout: {low: 0.1, high: 0.5}
  embedding_dropout: {low: 0.1, high: 0.5}
  clipping: [norm, value, none]
  clip_at: {low: 0.5, high: 10, log: true}
  unknown_alpha: {low: 0, high: 2}
  lr: {low: 1e-2, high: 1e-1, log: true}
"""
LAST_TRIALS = 100

app = typer.Typer(add_completion=False)


@app.command()
def share(treebank: Path, trials: int = 20, epochs: int = 30) -> None:
    """Core time is all cores for the whole command, less the cores that had no trial left to run.

    Whatever of it is not CPU time in training or scoring dev is overhead: start-up, daemons and waits too.
    """
    cores = len(os.sched_getaffinity(0))
    with tempfile.TemporaryDirectory() as workspace:
        command = [sys.executable, "-m", "arcsweep", "sweep", "--treebank", str(treebank), "--name", "s"]
        command += ["--workspace", workspace, "--trials", str(trials), "--epochs", str(epochs)]
        command += ["--base", "basic", "--gpus-per-trial", "0", "--parallel", str(cores)]
        began, ends = time.monotonic(), []
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as sweep:
            for line in sweep.stderr or []:
                print(line, end="", file=sys.stderr)
                if "  epochs " in line:  # a trial has ended
                    ends.append(time.monotonic())
        wall = time.monotonic() - began
        if sweep.returncode:
            raise SystemExit(sweep.returncode)
        history = [
            epoch for trial in SweepLedger(Path(workspace, "s")).read_trials() for epoch in trial.history
        ]
    unused = sum(ends[-1] - end for end in ends[-cores:])
    useful = sum(min(e.cpu_seconds or 0.0, e.seconds) for e in history)
    figures = {"cores": cores, "epochs": len(history), "wall_seconds": wall, "unused_seconds": unused}
    figures |= {"useful_seconds": useful, "overhead": 1 - useful / (cores * wall - unused)}
    print(json.dumps(figures, indent=1))


@app.command()
def driver(trials: int = 1000, epochs: int = 3) -> None:
    """The driver's CPU time in all its threads, and the time for which it keeps a worker waiting."""
    marks: list[tuple[float, float, float]] = []  # as each trial ends
    blocked = 0.0

    def timed(name: str) -> object:
        method = getattr(Round, name)

        def timing(*arguments: object) -> object:
            nonlocal blocked
            began = time.perf_counter()
            result = method(*arguments)
            blocked += time.perf_counter() - began
            return result

        return timing

    show = Board.__call__

    def marking(board: Board, trial: Trial, total: int) -> None:
        show(board, trial, total)
        if trial.state != "running":
            marks.append((time.process_time(), blocked, time.perf_counter()))

    with (
        tempfile.TemporaryDirectory() as scratch,
        patch.multiple(Round, assign=timed("assign"), receive=timed("receive")),
        patch.object(Board, "__call__", marking),
    ):
        demo = Path(arcsweep.download("demo", out=Path(scratch, "demo")))
        few, space = Path(scratch, "few.conllu"), Path(scratch, "space.yaml")
        few.write_text("\n\n".join((demo / "demo-ud-dev.conllu").read_text().split("\n\n")[:10]) + "\n\n")
        space.write_text("base: basic" + TINY_SPACE)
        arcsweep.sweep(
            space,
            train=few,
            dev=few,
            keep_overlap=True,
            workspace=scratch,
            trials=trials,
            epochs=epochs,
            overrides=TINY,
            progress=True,
        )
    names = ["driver_cpu_seconds", "blocking_seconds", "wall_seconds"]
    spans = {"first": (marks[0], marks[LAST_TRIALS]), "last": (marks[-LAST_TRIALS - 1], marks[-1])}
    figures = {
        f"{which} {LAST_TRIALS} trials, each": {
            n: (b - a) / LAST_TRIALS for n, a, b in zip(names, *span, strict=True)
        }
        for which, span in spans.items()
    }
    print(json.dumps(figures, indent=1))


if __name__ == "__main__":
    app()
