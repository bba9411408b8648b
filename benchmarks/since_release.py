"""Starting up, training and parsing, against another checkout. Run it on a quiet machine with two cores.

git archive b00bfa8 --prefix old/ | tar -x
python -m benchmarks.since_release old TREEBANK [--only NAME]...

Each figure is the median of wall times that take turns.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import Any

import typer

NEW = Path(__file__).parents[1]
ENCODER = ["pretrained=FacebookAI/xlm-roberta-base", "pretrained_use=frozen", "pretrained_depth=9"]
TINY = ["--treebank", "demo", "--train-fraction", "0.05", "--epochs", "1"]
ROUNDS = 3


def python(checkout: Path, *words: object, **settings: str) -> tuple[float, bytes]:
    """Its wall time, and what it printed."""
    environment, began = os.environ | {"PYTHONPATH": str(checkout)} | settings, time.perf_counter()
    command = [sys.executable, *map(str, words)]
    printed = subprocess.check_output(command, cwd=checkout, env=environment, stderr=subprocess.DEVNULL)
    return time.perf_counter() - began, printed


def in_turns(rounds: int, **works: Callable[[], float]) -> dict[str, float]:
    times = [{name: work() for name, work in works.items()} for _ in range(rounds)]
    return {name: round(median(own[name] for own in times), 2) for name in works}


class Measures:
    def __init__(self, old: Path, treebank: Path, scratch: Path) -> None:
        self.old, self.treebank, self.scratch = old, treebank, scratch
        [self.dev] = treebank.glob("*dev.conllu")

    def fresh(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.scratch))

    def train(self, checkout: Path, *words: object, **settings: str) -> tuple[float, dict[str, Any]]:
        command = ["-m", "arcsweep", "train", *words, "--out", self.fresh(), "--json"]
        seconds, printed = python(checkout, *command, **settings)
        return seconds, json.loads(printed)

    def sentences(self, count: int) -> Path:
        file = self.fresh() / "input.conllu"
        file.write_bytes(b"\n\n".join([*self.dev.read_bytes().split(b"\n\n")[:count], b""]))
        return file

    def compiling(self) -> dict[str, float]:
        """`train` with an empty cache, less the same with a full one."""

        def seconds(checkout: Path) -> float:
            cache = str(self.fresh())
            first, second = (self.train(checkout, *TINY, NUMBA_CACHE_DIR=cache)[0] for _ in range(2))
            return first - second

        return in_turns(1, old=lambda: seconds(self.old), new=lambda: seconds(NEW))

    def short_parse(self) -> dict[str, float]:
        self.train(NEW, *TINY)
        parse = ["-m", "arcsweep", "parse", self.train(self.old, *TINY)[1]["model"], self.sentences(40)]
        return in_turns(
            7,
            import_torch=lambda: python(NEW, "-c", "import torch")[0],
            old=lambda: python(self.old, *parse)[0],
            new=lambda: python(NEW, *parse)[0],
        )

    def accurate(self) -> dict[str, float]:
        """The training of a third epoch."""

        def seconds(checkout: Path, threads: int) -> float:
            options = [
                "--treebank",
                self.treebank,
                "--train-fraction",
                0.5,
                "--epochs",
                3,
                "--threads",
                threads,
            ]
            return self.train(checkout, "accurate", *options)[1]["epochs"][-1]["train_seconds"]

        return in_turns(
            ROUNDS,
            old=lambda: seconds(self.old, 1),
            new=lambda: seconds(NEW, 1),
            new_on_two_threads=lambda: seconds(NEW, 2),
        )

    def frozen_encoder(self) -> dict[str, float]:
        """Parsing 200 sentences, less parsing one."""
        model = self.train(self.old, *TINY, *(f"--set={change}" for change in ENCODER))[1]["model"]
        many, one = self.sentences(200), self.sentences(1)

        def seconds(checkout: Path, *flags: str) -> float:
            times = [
                python(checkout, "-m", "arcsweep", "parse", model, own, *flags)[0] for own in (one, many)
            ]
            return times[1] - times[0]

        return in_turns(ROUNDS, old=lambda: seconds(self.old), new=lambda: seconds(NEW, "--fast-encoder"))

    def sweep_start(self) -> dict[str, float]:
        """Until the first epoch of a tiny trial is stored."""

        def seconds(checkout: Path) -> float:
            workspace, began = self.fresh(), time.time()
            python(checkout, "-m", "arcsweep", "sweep", *TINY, "--trials", 2, "--workspace", workspace)
            return min(file.stat().st_mtime for file in workspace.glob("*/trials/*/*.conllu")) - began

        return in_turns(ROUNDS, old=lambda: seconds(self.old), new=lambda: seconds(NEW))


def main(old: Path, treebank: Path, only: list[str] | None = None) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        measures = Measures(old.resolve(), treebank.resolve(), Path(scratch))
        for name in only or ["compiling", "short_parse", "accurate", "frozen_encoder", "sweep_start"]:
            print(name, json.dumps(getattr(measures, name)()), flush=True)


if __name__ == "__main__":
    typer.run(main)
