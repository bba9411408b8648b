"""SuPar's biaffine parser in its default sizes: a BiLSTM of 3x400, with characters."""

from collections.abc import Callable
from typing import Any

import torch
from serving import DATA, serve
from supar import BiaffineDependencyParser
from supar.utils import Dataset

BUCKETS, PARSE_BATCH_WORDS = 8, 5000

torch.set_num_threads(1)
parser = BiaffineDependencyParser.build(
    str(DATA.with_name("model")), train=str(DATA), build=True, encoder="lstm", feat=["char"], embed=None
)
parser.args.update({"partial": False, "update_steps": 1, "clip": 5.0, "punct": True})
parser.args.update({"tree": True, "proj": False, "prob": False})
parser.optimizer = torch.optim.Adam(parser.model.parameters(), 2e-3, (0.9, 0.9))
parser.scheduler = torch.optim.lr_scheduler.ExponentialLR(parser.optimizer, 1.0)


def batches(batch_words: int, training: bool) -> Any:
    parser.transform.train(training)
    return Dataset(parser.transform, str(DATA)).build(batch_words, BUCKETS, training).loader


def train(batch_words: int) -> Callable[[], None]:
    loader = batches(batch_words, True)
    return lambda: parser._train(loader)


def parse() -> Callable[[], None]:
    loader = batches(PARSE_BATCH_WORDS, False)

    def work() -> None:
        parser._predict(loader)

    return work


serve(train, parse)
