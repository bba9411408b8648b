"""The graph-based decoder, alone and beside the transition parser."""

import numpy as np
import pytest
import torch

from parser.decoding.votes import one_hot
from parser.training.checkpoint import make_checkpoint, restore
from tests.parser.decoding.test_spanning_tree import is_tree
from tests.support import NO_NOISE, corpus_of, tiny_config, tiny_trainer

VARIANTS = [
    {"decoder": "graph"},
    {"decoder": "graph", "encoder": "transformer", "reduction_dim": 12, "pre_mlp": "residual"},
    {"decoder": "graph", "tags": "predicted", "mlp_activation": "prelu", "grafting": 0.3, "head_loss": 1},
    {"decoder": "both", "beam": 2},
    {"decoder": "both", "state": "finished", "loss": "margin", "min_violations": 50},
]
every_variant = pytest.mark.parametrize("variant", VARIANTS, ids=lambda v: "/".join(map(str, v.values())))


@every_variant
def test_every_weight_learns_and_a_resumed_run_repeats(corpus, variant):
    trainer, resumed = tiny_trainer(corpus, **variant), tiny_trainer(corpus, **variant)
    before = [parameter.clone() for parameter in trainer.parameters]
    trainer.run_epoch()
    assert not any(map(torch.equal, before, trainer.parameters))
    restore(resumed, make_checkpoint(trainer))
    assert resumed.run_epoch() == trainer.run_epoch()
    assert resumed.history[1].loss == trainer.history[1].loss < trainer.history[0].loss


@every_variant
def test_any_sentence_gets_a_tree_with_one_root_whatever_its_batch(corpus, variant):
    model = tiny_trainer(corpus, **variant).model
    sentences = [[], ["one"], *(tree.forms for tree in corpus.dev)]
    trees = model.predict(sentences)
    assert trees == [model.predict([forms])[0] for forms in sentences]
    for tree in trees[1:]:
        assert is_tree([head - 1 if head else len(tree["HEAD"]) for head in tree["HEAD"]])
        assert [deprel == "root" for deprel in tree["DEPREL"]] == [head == 0 for head in tree["HEAD"]]


@pytest.mark.parametrize("decoder", ["graph", "both"])
def test_it_learns_crossing_arcs_and_a_root_relation_of_another_name(decoder):
    corpus = corpus_of("a/3/x b/4/y c/0/PRED d/3/PRED", "d/2/x a/0/PRED c/2/y")
    trainer = tiny_trainer(corpus, decoder=decoder, epochs=60, **NO_NOISE)
    for _ in range(60):
        trainer.run_epoch()
    assert trainer.history[-1].las == 100


def test_in_joint_decoding_a_sure_graph_outvotes_the_transitions_and_an_unsure_one_does_not(
    corpus, monkeypatch
):
    model = tiny_trainer(corpus, decoder="both").model
    joint, encoded = model.network.decoder, model.encode([["the", "cook", "mended", "nets"]])
    own, other = joint.transition.votes(encoded).heads[0, :4].tolist(), [2, 3, 4, 0]
    assert own != other
    for sureness, expected in [(0.1, own), (5, other)]:
        scores = torch.from_numpy(sureness * one_hot(np.array([[*other, 0]]), 5))
        monkeypatch.setattr(joint.graph, "_arcs", lambda *_, scores=scores: scores)
        assert joint.votes(encoded).heads[0, :4].tolist() == expected


def test_options_of_the_other_decoder_have_no_effect():
    graph = tiny_config(decoder="graph")
    changes = {"state": "finished", "scoring": "dot", "beam": 4, "margin": 2, "mlp_layers": [7]}
    assert graph.identity() == tiny_config(decoder="graph", **changes).identity()
    assert graph.identity() != tiny_config(decoder="graph", arc_dim=7).identity()
    assert tiny_config().identity() == tiny_config(arc_dim=7).identity()
