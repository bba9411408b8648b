"""UUParser in the sizes of the window model. It takes one sentence at a time."""

import sys
from collections.abc import Callable
from typing import Any

from serving import DATA, serve
from uuparser import parser, utils
from uuparser.arc_hybrid import ArcHybridLSTM


def run(experiment: Any, options: Any) -> None:
    treebanks = experiment.treebanks
    model = ArcHybridLSTM(utils.get_vocab(treebanks, "train"), options)

    def train(batch_words: int | None) -> Callable[[], None]:
        trees = list(utils.read_conll_dir(treebanks, "train"))
        return lambda: model.Train(trees, options)

    def parse() -> None:
        list(model.Predict(treebanks, "train", options))

    serve(train, lambda: parse)


SIZES = "--word-emb-size 300 --char-emb-size 0 --lstm-output-size 125 --mlp-hidden-dims 100 --disable-rlmost"
sys.argv[1:] = ["--trainfile", str(DATA), "--outdir", str(DATA.parent), "--quiet", *SIZES.split()]
parser.run = run  # so that its own command line makes the options
parser.main()
