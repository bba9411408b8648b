"""Compile the common kernels now, by training and parsing for a moment. `make setup` runs this."""

import torch

from parser.config.files import load_config, settle_vectors
from parser.data.corpus import Corpus
from parser.data.treebank import Treebank
from parser.training.trainer import Trainer

CONFIGS = "default", "accurate", "attention-finished"


def main() -> None:
    torch.set_num_threads(1)
    trees = Treebank("demo").read("train")
    corpus = Corpus.build(trees[:20], trees[20:25])
    for number, name in enumerate(CONFIGS, 1):
        print(f"Compiling the parser for this machine: {name}, {number} of {len(CONFIGS)}.", flush=True)
        Trainer(settle_vectors(load_config(name), False), corpus, 0, torch.device("cpu")).run_epoch()


if __name__ == "__main__":
    main()
