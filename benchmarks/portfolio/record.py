"""Trains each candidate on a treebank, and records its curve, its time and its score beside each other one.

python -m benchmarks.portfolio.record TREEBANK FOLDER [--train-fraction 0.5]

FOLDER takes the models, so a stopped recording goes on. The record is written when all are trained.
"""

import json
from itertools import combinations
from pathlib import Path
from statistics import median
from typing import Any

import typer
import yaml
from llvmlite.binding import get_host_cpu_name

import arcsweep
from parser.decoding.dev import attachment_score, pooled_dev
from parser.model.dev_votes import load_dev_votes

CURVES = Path(__file__).with_name("curves")


def candidates() -> dict[str, dict[str, Any]]:
    return yaml.safe_load(Path(__file__).with_name("candidates.yaml").read_bytes())


def main(treebank: Path, folder: Path, train_fraction: float = 1.0) -> None:
    runs, votes = {}, {}
    for name, changes in candidates().items():
        epochs = arcsweep.train(
            treebank=treebank,
            out=folder / name,
            overrides=changes,
            train_fraction=train_fraction,
            device="cpu",
            resume=True,
        )["epochs"]
        curve = [round(epoch["las"], 2) for epoch in epochs]
        seconds = len(epochs) * median(epoch["cpu_seconds"] for epoch in epochs)  # the first may compile
        runs[name] = {"cpu_seconds": round(seconds, 1), "dev_las_by_epoch": curve}
        votes[name] = load_dev_votes(folder / name) or []
        print(f"{name}: dev LAS {max(curve)} in {seconds:.0f} s", flush=True)
    pairs = {
        f"{one} {other}": round(attachment_score(pooled_dev([votes[one], votes[other]], [0.5, 0.5])), 2)
        for one, other in combinations(votes, 2)
    }
    record = {"cpu": get_host_cpu_name(), "train_fraction": train_fraction, "runs": runs, "pairs": pairs}
    CURVES.mkdir(exist_ok=True)
    (CURVES / f"{treebank.name}.json").write_text(json.dumps(record) + "\n", encoding="utf-8")


if __name__ == "__main__":
    typer.run(main)
