"""What a training batch would ask of a GPU: its operations and copies, and which make the host wait.

python -m benchmarks.launches TREEBANK [CONFIG]...
"""

from pathlib import Path

import numpy as np
import typer

from benchmarks.imitation import counts, imitation
from parser.config.files import load_config
from parser.data.batching import batch_by_length
from parser.data.dataset import read_dataset
from parser.data.description import Data
from parser.training.trainer import Trainer

BATCHES = 8


def main(treebank: Path, configs: list[str]) -> None:
    corpus = read_dataset(Data(treebank=treebank)).corpus
    for name in configs:
        config = load_config(name).model_copy(update={"exploration_start": 1, "precision": "float32"})
        rng = np.random.default_rng(0)
        batches = batch_by_length(corpus.train.lengths, config.batch_words, config.batch_sentences, rng)
        with imitation() as device:
            trainer = Trainer(config, corpus, 0, device)
            trainer.train_on(batches[-1:], rng, lambda words: None)  # makes the optimiser's state
            counts.clear()
            trainer.train_on(batches[:BATCHES], rng, lambda words: None)
        print(name, {kind: count / BATCHES for kind, count in counts.items()})


if __name__ == "__main__":
    typer.run(main)
