"""Words per CPU-second. All contestants take turns in each round, so a busy moment slows them alike.

python -m benchmarks.speed TREEBANK [--vectors FILE]      without the other parsers, which `make bench` adds
"""

import json
from collections import defaultdict
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
import typer

from benchmarks.peers import Peer
from benchmarks.workloads import LARGE, SMALL, BareBiLSTM, epoch_of, seconds, summary, train_on, trainer_of
from parser.data.batching import batch_by_length
from parser.data.conllu.sentences import Sentence
from parser.data.corpus import Corpus
from parser.data.dataset import read_dataset
from parser.data.description import Data
from parser.model.predictor import BATCH_WORDS

ROUNDS = 7  # after one that warms up
PARTS = 25  # a round trains on one such part of an epoch, and parses half of dev
SLOW_PEERS_SHARE = 4  # UUParser and SuPar get every fourth sentence of that
RATIOS = [
    ("train window", "train BiLSTM"),
    ("train window bfloat16", "train BiLSTM"),
    ("train window", "train spacy"),
    ("train window by 4", "train BiLSTM by 4"),
    ("train attention", "train window"),
    ("parse window", "parse BiLSTM"),
    ("parse window", "parse spacy"),
]


def measure(corpus: Corpus, train: list[Sentence], peers: dict[str, Peer]) -> dict[str, Any]:
    trainers = {
        "window": trainer_of("bist", corpus, **LARGE),
        "window bfloat16": trainer_of("bist", corpus, precision="bfloat16", **LARGE),
        "window by 4": trainer_of("bist", corpus, **SMALL),
        "attention": trainer_of("attention-finished", corpus, **LARGE),
        "default": trainer_of("default", corpus),
    }
    bare, lengths = BareBiLSTM(trainers["window"]), corpus.train.lengths
    epochs = {name: epoch_of(trainer) for name, trainer in trainers.items()}
    dev = corpus.dev[::2]
    forms, dev_lengths = [tree.forms for tree in dev], np.array([len(tree) for tree in dev])
    speeds = defaultdict(list)
    for turn in range(1 + ROUNDS):
        for name, trainer in trainers.items():
            part = epochs[name][turn::PARTS]
            words = lengths[np.concatenate(part)].sum()
            if name in ("window", "window by 4"):
                limit = bare.seconds([lengths[batch] for batch in part], train=True)
                speeds[f"train {name.replace('window', 'BiLSTM')}"].append(words / limit)
            speeds[f"train {name}"].append(words / seconds(partial(train_on, trainer, part)))
        batches = [dev_lengths[batch] for batch in batch_by_length(dev_lengths, BATCH_WORDS)]
        speeds["parse BiLSTM"].append(dev_lengths.sum() / bare.seconds(batches, train=False))
        for name in ("window", "attention", "default"):
            speeds[f"parse {name}"].append(
                dev_lengths.sum() / seconds(partial(trainers[name].model.predict, forms))
            )
        for name, peer in peers.items():
            step = 1 if name == "spacy" else SLOW_PEERS_SHARE
            trees = [train[i] for i in np.concatenate(epochs["window"][turn::PARTS])[::step]]
            speeds[f"train {name}"].append(sum(map(len, trees)) / peer.train(trees, LARGE["batch_words"]))
            speeds[f"parse {name}"].append(dev_lengths[::step].sum() / peer.parse(dev[::step])[0])
    kept = {name: np.array(values[1:]) for name, values in sorted(speeds.items())}
    return {
        "words_a_batch": round(lengths.sum() / len(epochs["window"])),
        "words_a_second": {name: round(np.median(values)) for name, values in kept.items()},
        "ratios": {f"{a} / {b}": summary(kept[a] / kept[b]) for a, b in RATIOS if b in kept},
    }


def main(treebank: Path, vectors: Path | None = None) -> None:
    torch.set_num_threads(1)
    dataset = read_dataset(Data(treebank=treebank, vectors=vectors))
    print(json.dumps(measure(dataset.corpus, dataset.train, {}), indent=1))


if __name__ == "__main__":
    typer.run(main)
