"""What `make bench` runs: every speed and memory figure of docs/performance.md, on one thread each."""

import json
import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import torch
import typer
from llvmlite.binding import get_host_cpu_name

from benchmarks import curves, scaling, sharing, speed
from benchmarks.peers import Peer
from parser.data.dataset import read_dataset
from parser.data.description import Data


def main(treebank: Path, peers: Path, out: Path, vectors: Path | None = None) -> None:
    """PEERS holds an environment for each peer. Writes performance.json and learning.png into OUT."""
    torch.set_num_threads(1)
    out.mkdir(parents=True, exist_ok=True)
    dataset = read_dataset(Data(treebank=treebank, vectors=vectors))
    train, dev, corpus = dataset.train, dataset.dev, dataset.corpus
    figures: dict[str, Any] = {"train_words": sum(map(len, train)), "cpu": get_host_cpu_name()}

    def keep(name: str, found: dict[str, Any]) -> None:
        figures[name] = found
        (out / "performance.json").write_text(json.dumps(figures, indent=1) + "\n", encoding="utf-8")
        print(name, json.dumps(found, indent=1), flush=True)

    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        names = ["spacy", *(name for name in ("uuparser", "supar") if (peers / name / ".installed").exists())]
        running = {name: stack.enter_context(Peer(peers / name, train, scratch / name)) for name in names}
        keep("curves", curves.measure(train, dev, running["spacy"]))  # which also warms spaCy up
        curves.plot(figures["curves"], out / "learning.png")
        keep("speed", speed.measure(corpus, train, running))
        keep("sharing", sharing.measure(corpus, [1, 2]))
        keep("scaling", scaling.measure(dataset, scratch))


if __name__ == "__main__":
    typer.run(main)
