"""`auto` against what a user could do instead, in real runs. The machine must be quiet.

python -m benchmarks.portfolio.targets TREEBANK FOLDER [--every N] [--split test] [--only ARM]...

The budget is four times the wall time of `train accurate` on this machine. `auto` starts from a portfolio
that is derived without the treebank. FOLDER takes the models, and `--out` the figures. An arm whose
figures are there is skipped. `--every` makes a smaller treebank, from every Nth sentence of train and dev.
"""

import json
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import psutil
import typer
import yaml
from llvmlite.binding import get_host_cpu_name

import arcsweep
from benchmarks.portfolio.derive import derive, records
from parser.config.files import load_config

BUDGET = 4  # in wall times of `train accurate`
ENCODER = "FacebookAI/xlm-roberta-base"
LONG = ["grafting=0.45", "lstm_dropout=0.35", "epoch_decay=0.08"]  # what `accurate` needs to gain from length
# The command line, with the portfolio in the file that is its first argument
PROGRAM = """import pathlib, sys, arcsweep.cli, search_spaces.strategies.portfolio as portfolio
portfolio.LEARNED = pathlib.Path(sys.argv.pop(1))
arcsweep.cli.main()"""


@dataclass
class Arms:
    """Each public method trains one arm, and returns its model."""

    treebank: Path
    folder: Path
    figures: dict[str, Any]
    wall_seconds: float = 0.0  # these two are of the last arm's search or training
    peak_bytes: int = 0

    def accurate(self, seed: int) -> Path:
        self._run([*self._train("accurate", f"compiling-{seed}", seed), "--epochs=1"])
        self._run(self._train("accurate", f"accurate-{seed}", seed))
        self.figures["accurate_seconds"].setdefault(get_host_cpu_name(), round(self.wall_seconds, 1))
        return self.folder / f"accurate-{seed}"

    def pretrained(self, seed: int) -> Path:
        self._run(self._train("pretrained", f"pretrained-{seed}", seed))
        return self.folder / f"pretrained-{seed}"

    def two_long_runs(self, seed: int) -> Path:
        changes = [
            f"--set={change}" for change in [*LONG, f"epochs={BUDGET * load_config('accurate').epochs}"]
        ]
        names = {f"long-{each}": each for each in (seed, seed + 1)}
        self._run(*([*self._train("accurate", name, each), *changes] for name, each in names.items()))
        arcsweep.ensemble([self.folder / name for name in names], out=self.folder / "long")
        return self.folder / "long"

    def auto(self, seed: int, name: str = "auto", share: float = 1.0, *flags: str) -> Path:
        self._run(["auto", *self._sweep(f"{name}-{seed}", seed, share), *flags])
        return self.folder / f"{name}-{seed}" / "result" / "model"

    def tpe(self, seed: int) -> Path:
        space = self.folder / "tpe.yaml"
        settings = yaml.safe_load(Path("search_spaces/shipped/auto.yaml").read_bytes()) | {"strategy": "tpe"}
        space.write_text(yaml.safe_dump(settings, sort_keys=False), encoding="utf-8")
        self._run(["sweep", str(space), *self._sweep(f"tpe-{seed}", seed, 1.0)])
        arcsweep.export(self.folder / f"tpe-{seed}", ensemble=True, model=self.folder / f"tpe-{seed}-model")
        return self.folder / f"tpe-{seed}-model"

    @property
    def budget(self) -> float:
        """In seconds. On a CPU that is new to the figures, `accurate` is timed first."""
        if get_host_cpu_name() not in self.figures["accurate_seconds"]:
            self.accurate(0)
        return BUDGET * self.figures["accurate_seconds"][get_host_cpu_name()]

    @cached_property
    def _portfolio(self) -> Path:
        others = [record for name, record in records().items() if name != self.treebank.name]
        (path := self.folder / "portfolio.yaml").write_text(yaml.safe_dump(derive(others).model_dump()))
        return path

    def _train(self, config: str, name: str, seed: int) -> list[str]:
        return [
            "train",
            config,
            f"--treebank={self.treebank}",
            "--keep-overlap",
            f"--seed={seed}",
            f"--out={self.folder / name}",
        ]

    def _sweep(self, name: str, seed: int, share: float) -> list[str]:
        place = [f"--workspace={self.folder}", f"--name={name}"]
        return [
            f"--treebank={self.treebank}",
            "--keep-overlap",
            f"--seed={seed}",
            f"--time-budget={share * self.budget:.0f}s",
            *place,
        ]

    def _run(self, *commands: list[str]) -> None:
        """Side by side. Memory that processes share is counted once."""
        program = [sys.executable, "-c", PROGRAM, str(self._portfolio)]
        began, self.peak_bytes = time.monotonic(), 0
        processes = [subprocess.Popen([*program, *words]) for words in commands]
        for process in processes:
            while process.poll() is None:
                with suppress(psutil.NoSuchProcess):
                    children = psutil.Process().children(recursive=True)
                    self.peak_bytes = max(self.peak_bytes, sum(c.memory_full_info().pss for c in children))
                with suppress(subprocess.TimeoutExpired):
                    process.wait(5)
            if process.returncode:
                raise subprocess.CalledProcessError(process.returncode, process.args)
        self.wall_seconds = time.monotonic() - began


ARMS: dict[str, Callable[[Arms], Path]] = {
    "accurate-1": lambda arms: arms.accurate(1),
    "accurate-2": lambda arms: arms.accurate(2),
    "auto-1": lambda arms: arms.auto(1),
    "auto-2": lambda arms: arms.auto(2),
    "quarter-1": lambda arms: arms.auto(1, "quarter", 0.25),
    "two-long-runs": lambda arms: arms.two_long_runs(1),
    "tpe-1": lambda arms: arms.tpe(1),
    "pretrained-1": lambda arms: arms.pretrained(1),
    "auto-pretrained-1": lambda arms: arms.auto(1, "auto-pretrained", 1.0, f"--pretrained={ENCODER}"),
}


def thinned(treebank: Path, every: int, folder: Path) -> Path:
    (copy := folder / treebank.name).mkdir(exist_ok=True)
    for path in [*treebank.glob("*-train.conllu"), *treebank.glob("*-dev.conllu")]:
        sentences = path.read_text(encoding="utf-8").strip().split("\n\n")[::every]
        (copy / path.name).write_text("\n\n".join(sentences) + "\n\n", encoding="utf-8")
    return copy


def main(
    treebank: Path,
    folder: Path,
    every: int = 1,
    split: str = "test",
    out: Path = Path("docs/figures"),
    only: list[str] | None = None,
) -> None:
    file, [gold] = out / f"auto-{treebank.name}-every-{every}.json", treebank.glob(f"*-{split}.conllu")
    figures = json.loads(file.read_bytes()) if file.exists() else {"accurate_seconds": {}, "arms": {}}
    folder.mkdir(parents=True, exist_ok=True)
    arms = Arms(thinned(treebank, every, folder), folder, figures)
    for name in only or ARMS:
        if name in figures["arms"]:
            continue
        arcsweep.parse(ARMS[name](arms), gold, parsed := folder / f"{name}.conllu", device="cpu")
        figures["arms"][name] = {
            f"{split}_las": round(arcsweep.evaluate(gold, parsed)["las"], 2),
            "wall_seconds": round(arms.wall_seconds),
            "peak_gib": round(arms.peak_bytes / 2**30, 1),
            "cpu": get_host_cpu_name(),
        }
        print(name, figures["arms"][name], flush=True)
        file.write_text(json.dumps(figures, indent=1) + "\n", encoding="utf-8")


if __name__ == "__main__":
    typer.run(main)
