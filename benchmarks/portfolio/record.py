"""Trains each candidate on a treebank, and records its curve, its time and its score beside each other one.

python -m benchmarks.portfolio.record TREEBANK FOLDER [--seconds 240]

A candidate trains until it levels off, or for so many CPU-seconds. FOLDER takes its curve and its votes on
dev, so a stopped recording goes on, and several processes can share one.
"""

import json
from itertools import combinations
from pathlib import Path
from typing import Any

import torch
import typer
import yaml
from filelock import FileLock, Timeout
from llvmlite.binding import get_host_cpu_name

from benchmarks.replay import recorded_run
from parser.config.files import changed, load_config
from parser.data.dataset import read_dataset
from parser.data.description import Data
from parser.decoding.dev import attachment_score, pooled_dev
from parser.model.dev_votes import load_dev_votes, save_dev_votes, votes_on
from parser.training.trainer import Trainer

CURVES = Path(__file__).with_name("curves")


def candidates() -> dict[str, dict[str, Any]]:
    return yaml.safe_load(Path(__file__).with_name("candidates.yaml").read_bytes())


def main(treebank: Path, folder: Path, seconds: float = 240) -> None:
    torch.set_num_threads(1)
    corpus, files = read_dataset(Data(treebank=treebank)).corpus, {}
    for name, changes in candidates().items():
        files[name] = file = folder / name / "run.json"
        file.parent.mkdir(parents=True, exist_ok=True)
        try:
            with FileLock(file.with_name("lock"), timeout=0):
                if not file.exists():
                    config = changed(load_config("default"), {"epochs": None, "vectors": "none", **changes})
                    run = recorded_run(trainer := Trainer(config, corpus, 0, torch.device("cpu")), seconds)
                    save_dev_votes(votes_on(trainer.model, corpus.dev), file.parent)
                    file.write_text(json.dumps(run), encoding="utf-8")
        except Timeout:
            continue
    if not all(file.exists() for file in files.values()):
        return  # another process is still training, and will write the record
    runs = {name: json.loads(file.read_bytes()) for name, file in files.items()}
    votes = {name: load_dev_votes(file.parent) or [] for name, file in files.items()}
    pairs = {
        f"{one} {other}": round(attachment_score(pooled_dev([votes[one], votes[other]], [0.5, 0.5])), 2)
        for one, other in combinations(votes, 2)
    }
    record = {"cpu": get_host_cpu_name(), "seconds": seconds, "runs": runs, "pairs": pairs}
    CURVES.mkdir(exist_ok=True)
    (CURVES / f"{treebank.name}.json").write_text(json.dumps(record) + "\n", encoding="utf-8")


if __name__ == "__main__":
    typer.run(main)
