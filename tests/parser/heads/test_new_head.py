"""A head that the trainer, the model and the store have never heard of."""

import torch
from torch.nn import functional as F

import arcsweep
from parser.data.conllu.reading import read_trees
from parser.data.lexicon import RESERVED, TAG
from parser.heads.head import Head
from parser.model.network import HEADS
from tests.support import NO_NOISE, TINY


class ToyTagger(Head):
    is_auxiliary = False

    def __init__(self, config, lexicon, width):
        super().__init__()
        self.tags = lexicon.entries["tags"]
        self.linear = torch.nn.Linear(width, len(self.tags))

    def loss(self, tokens, batch):
        gold = torch.from_numpy(batch.trees.features[batch.rows, TAG]).long() - RESERVED
        return F.cross_entropy(self.linear(tokens)[gold >= 0], gold[gold >= 0], reduction="none")

    def predict(self, encoded):
        best = self.linear(encoded.tokens).argmax(-1).tolist()
        return [
            {"UPOS": [self.tags[tag] for tag in row[:n]]}
            for row, n in zip(best, encoded.lengths, strict=True)
        ]

    def scores(self, gold, predicted):
        right = [
            a == b for g, p in zip(gold, predicted, strict=True) for a, b in zip(g.tags, p.tags, strict=True)
        ]
        return {"toy": 100 * sum(right) / len(right)}


def test_a_new_head_trains_is_scored_is_stored_and_predicts(small, tmp_path, monkeypatch):
    monkeypatch.setitem(HEADS, "toy", ToyTagger)
    result = arcsweep.train(
        "basic", treebank=small, out=tmp_path / "m", epochs=20, overrides=TINY | NO_NOISE, device="cpu"
    )
    scores = [epoch["other_scores"]["toy"] for epoch in result["epochs"]]
    assert scores[0] < 80 and scores[-1] > 90 and result["dev"]["las"] > 50

    dev = read_trees(small / "small-ud-dev.conllu")
    parsed = arcsweep.load(tmp_path / "m", device="cpu").parse([tree.forms for tree in dev])
    right = [
        t["upos"] == tag
        for tree, tokens in zip(dev, parsed, strict=True)
        for t, tag in zip(tokens, tree.tags, strict=True)
    ]
    assert 100 * sum(right) / len(right) == scores[result["best_epoch"] - 1]
