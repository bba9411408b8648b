"""A GPU against the CPU and against its own BiLSTM alone. It imports nothing of arcsweep but `parser`.

python -m benchmarks.device TREEBANK [--device cuda] [--trials 1 4 8]
"""

import argparse
import json
from functools import partial
from typing import Any

import numpy as np
import torch

from benchmarks import sharing
from benchmarks.workloads import CPU, BareBiLSTM, epoch_of, seconds, summary, train_on, trainer_of
from parser.data.corpus import Corpus
from parser.data.dataset import read_dataset
from parser.data.description import Data
from parser.devices import choose_device
from parser.evaluation.scores import evaluate

ROUNDS = 3


def epoch_figures(corpus: Corpus, device: torch.device, precision: str, batch_words: int) -> dict[str, Any]:
    trainer = trainer_of(
        "bist", corpus, device, precision=precision, batch_words=batch_words, batch_sentences=None
    )
    batches, bare = epoch_of(trainer), BareBiLSTM(trainer)
    lengths = [corpus.train.lengths[batch] for batch in batches]
    ours, limit = np.array(
        [
            (seconds(partial(train_on, trainer, batches), device), bare.seconds(lengths, train=True))
            for _ in range(1 + ROUNDS)
        ][1:]
    ).T
    there = list(trainer.model.parse(corpus.dev))
    trainer.network.to(CPU)
    return {
        "epoch_seconds": summary(ours),
        "speed_over_bilstm": summary(limit / ours),
        "dev_las": evaluate(corpus.dev, there).las,
        "agreement_with_cpu": evaluate(there, list(trainer.model.parse(corpus.dev))).las,
    }


def main() -> None:
    command = argparse.ArgumentParser(description=__doc__)
    command.add_argument("treebank")
    command.add_argument("--device", default="cuda")
    command.add_argument("--batch-words", type=int, default=2000)
    command.add_argument("--trials", type=int, nargs="+", default=[1, 4, 8])
    options = command.parse_args()
    torch.set_num_threads(1)
    device, corpus = choose_device(options.device), read_dataset(Data(treebank=options.treebank)).corpus
    figures = {
        name: epoch_figures(corpus, device, name, options.batch_words) for name in ("float32", "bfloat16")
    }
    print(json.dumps(figures | {"sharing": sharing.measure(corpus, options.trials, device)}, indent=2))


if __name__ == "__main__":
    main()
