"""One contract, over every state encoder, scoring function, position variant and encoder in the tables."""

from typing import get_args

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from parser.config.registry import BUILT_IN
from parser.config.schema import Config
from parser.data.corpus import Corpus
from parser.data.dataset import Dataset
from parser.data.description import DataRecord
from parser.encoder.characters import CHARACTER_ENCODERS
from parser.encoder.context import CONTEXTS, BiLSTM
from parser.encoder.pretrained.inputs import PRETRAINED_USES
from parser.heads.transition import head as transition
from parser.heads.transition.attention.positions import POSITIONS
from parser.heads.transition.attention.scoring import SCORINGS
from parser.heads.transition.classifier.state_encoders import STATE_ENCODERS
from parser.heads.transition.losses import LOSSES
from parser.heads.transition.rollout import compiled, plain
from parser.heads.transition.systems.states import SYSTEMS
from parser.heads.transition.views import View
from parser.layers.basic import ACTIVATIONS, Dropout
from parser.model.folder import begin_model, describe, save_weights
from parser.training import trainer as training
from tests.parser.heads.transition.plain_transitions import is_tree
from tests.support import NO_NOISE, first_states, model_in, tiny_config, tiny_trainer

CHILDREN = {"window_parents": 2, "window_children": 2, "window_grandchildren": True}
VARIANTS = [
    *({"state": state} for state in STATE_ENCODERS),
    *({"state": "universal" if name == "learned" else "sentence", "scoring": name} for name in SCORINGS),
    *({"state": "stack-buffer", "scoring": "dot", "positions": positions} for positions in POSITIONS),
    *({"state": "window-attention", "encoder": encoder} for encoder in CONTEXTS),
    {"state": "stack-buffer", "projection_dim": 13, "positions": "learned-concat"},
    {"state": "finished", "projection_dim": 40, "positions": "sinusoidal-norm", "scoring": "biaffine"},
    {"state": "finished", "attention_weights": "sigmoid", "positions": "learned-concat"},
    {"state": "universal", "pre_mlp": "residual", "post_mlp": "plain"},
    {"reduction_dim": 20, "pre_mlp": "plain", "post_mlp": "residual"},
    {"system": "arc-standard", "state": "finished"},
    {"system": "arc-standard", "encoder": "none", "swap": False, **CHILDREN},
    {"system": "arc-standard", "state": "window-attention", "beam": 3, "error_states": True, **CHILDREN},
    {"system": "arc-standard", "self_attention": "add-norm", "self_attention_heads": 5, **CHILDREN},
    {"self_attention": "concat", "beam": 2},
    {"beam": 4, "error_states": True, "swap": False, **CHILDREN},
    {"characters": "lstm", "character_dim": 9, "upos_loss": 0.5, "variational_dropout": True},
    {
        "characters": "convolution",
        "head_loss": 1,
        "lstm_residual": True,
        "averaging": 2,
        "precision": "bfloat16",
    },
    {"state": "edges"},  # these two are registered by the plugin
    {"state": "stack-buffer", "scoring": "cosine"},
]
every_variant = pytest.mark.parametrize("variant", VARIANTS, ids=lambda v: "/".join(map(str, v.values())))
pytestmark = pytest.mark.usefixtures("plugin")
WORDS = st.sampled_from(["the", "cook", "mended", "with", "rope", "who", ".", "1984", "Zoë", "unheard-of"])


@pytest.mark.parametrize(
    ("key", "table"),
    [
        ("state", STATE_ENCODERS),
        ("scoring", SCORINGS),
        ("positions", POSITIONS),
        ("encoder", CONTEXTS),
        ("mlp_activation", ACTIVATIONS),
        ("characters", ["none", *CHARACTER_ENCODERS]),
        ("pretrained_use", ["none", *PRETRAINED_USES]),
        ("loss", LOSSES),
        ("system", SYSTEMS),
        ("schedule", training.SCHEDULES),
    ],
)
def test_the_schema_and_the_tables_name_the_same_things(key, table):
    assert set(BUILT_IN.get(key) or get_args(Config.model_fields[key].annotation)) == set(table)


def needs_no_swap(sentence):
    """With SWAP, two states on one gold path can look alike through a window, and need other actions."""
    arcs = [sorted(arc) for arc in enumerate(sentence.heads, 1)]
    return not any(a < c < b < d for a, b in arcs for c, d in arcs)


@every_variant
def test_it_overfits_and_parses_the_same_after_saving(corpus, variant, tmp_path):
    few = sorted(filter(needs_no_swap, corpus.dev), key=len)[3:6]
    easy = {"exploration": False, "lr": 0.005, **NO_NOISE}
    trainer = tiny_trainer(Corpus.build(few, few), epochs=400, **easy, **variant)
    while len(trainer.history) < 400 and not (trainer.history and trainer.history[-1].las == 100):
        trainer.run_epoch()
    assert trainer.history[-1].las == 100

    dataset = Dataset(DataRecord(name="few", checksums={}), few, few)
    begin_model(tmp_path, describe(trainer.model, dataset, 0, "las", None), None)
    save_weights(trainer.network.stored_weights(), tmp_path)
    unseen = [sentence.forms for sentence in corpus.dev[:8]]
    assert model_in(tmp_path).predict(unseen) == trainer.model.predict(unseen)


@every_variant
def test_every_parameter_gets_a_finite_gradient(corpus, variant):
    trainer = tiny_trainer(corpus, **variant)
    states, auxiliary = trainer.losses(np.arange(8), np.random.default_rng(0))
    (states.sum() + auxiliary).backward()
    for name, parameter in trainer.network.named_parameters():
        assert parameter.grad.isfinite().all() and parameter.grad.any(), name


@every_variant
@settings(max_examples=5)
@given(st.lists(st.lists(WORDS, min_size=1, max_size=14), min_size=2, max_size=5))
def test_batching_changes_no_parse_and_an_untrained_model_gives_trees(corpus, variant, sentences):
    model = tiny_trainer(corpus, **variant).model
    together = model.predict(sentences)
    assert together == [model.predict([sentence])[0] for sentence in sentences]
    for tree in together:
        heads, deprels = tree["HEAD"], tree["DEPREL"]
        assert is_tree([(head - 1) % (len(heads) + 1) for head in heads])
        assert [deprel == "root" for deprel in deprels] == [head == 0 for head in heads]
        assert set(deprels) <= set(model.lexicon.deprels)


@every_variant
def test_scoring_all_states_at_once_equals_scoring_step_by_step(corpus, variant):
    score, states = first_states(tiny_trainer(corpus, **variant).model, [s.forms for s in corpus.dev[:5]])
    views = [step.view for step in plain.roll_out(score, states)]
    torch.testing.assert_close(score(View.join(views))[0], torch.cat([score(view)[0] for view in views]))


@every_variant
def test_padding_and_neighbours_change_no_score(corpus, variant):
    model, (short, *others) = tiny_trainer(corpus, **variant).model, sorted(corpus.dev[:4], key=len)

    def scores(batch):
        score, states = first_states(model, [sentence.forms for sentence in batch])
        view = View.join([step.view for step in plain.roll_out(score, states)])
        return score(view)[0][view.sentences == len(batch) - 1]

    torch.testing.assert_close(scores([*others, short]), scores([short]), rtol=1e-4, atol=1e-4)


@every_variant
def test_the_fastest_rollout_equals_the_plain_one(corpus, variant, monkeypatch):
    trainer = tiny_trainer(corpus, exploration_start=1, max_position=3, **variant)
    with torch.no_grad():
        for parameter in trainer.parameters:  # so that no bias is still zero
            parameter += 0.1 * torch.randn(parameter.shape, generator=torch.Generator().manual_seed(0))
    built_in = not (
        {"edges", "cosine"} & set(variant.values()) or {"post_mlp", "self_attention"} & set(variant)
    )
    assert compiled.supports(first_states(trainer.model, [["the"]])[0]) == built_in
    assert_rollouts_agree(trainer, corpus, monkeypatch)


def assert_rollouts_agree(trainer, corpus, monkeypatch):
    def results():
        torch.manual_seed(0)
        losses = trainer.losses(np.arange(12), np.random.default_rng(0)).main.tolist()
        return losses, trainer.model.predict([sentence.forms for sentence in corpus.dev])

    fast = results()
    monkeypatch.setattr(compiled, "supports", lambda score: False)
    assert fast == results()


def test_scoring_in_chunks_gives_the_same_gradients(corpus, monkeypatch):
    def gradients():
        trainer = tiny_trainer(corpus, state="sentence", **NO_NOISE)
        trainer.losses(np.arange(8), np.random.default_rng(0)).main.sum().backward()
        return [parameter.grad for parameter in trainer.parameters]

    whole = gradients()
    monkeypatch.setattr(transition, "CHUNK_PAIRS", 1000)
    torch.testing.assert_close(gradients(), whole, rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize("norm", [True, False])
@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_the_compiled_mlps_equal_the_plain_ones(corpus, activation, norm, monkeypatch):
    shape = {"mlp_layers": [12, 7], "label_mlp_layers": [9], "window_stack": 2, "window_buffer": 2}
    trainer = tiny_trainer(corpus, mlp_activation=activation, mlp_norm=norm, exploration_start=1, **shape)
    assert compiled.supports(first_states(trainer.model, [["the"]])[0])
    assert_rollouts_agree(trainer, corpus, monkeypatch)


def test_the_bilstm_equals_torchs_on_each_sentence_alone():
    ours, theirs = BiLSTM(tiny_config(), 5).eval(), torch.nn.LSTM(5, 16, 2, bidirectional=True)
    for name, weight in theirs.named_parameters():
        kind, layer = name.removesuffix("_reverse").split("_l")
        side = ours.backwards if name.endswith("reverse") else ours.forwards
        weight.data = getattr(side[int(layer)], f"{kind}_l0").data
    x, sizes = torch.randn(3, 6, 5), [6, 2, 4]
    encoded = ours(x, torch.tensor(sizes))
    for row, size in enumerate(sizes):
        torch.testing.assert_close(encoded[row, :size], theirs(x[row, :size])[0])


def test_dropout_drops_its_share_and_keeps_the_mean():
    torch.manual_seed(0)
    dropout, ones = Dropout(0.3), torch.ones(100_001)
    first = dropout(ones)
    assert (first == 0).float().mean() == pytest.approx(0.3, abs=0.01)
    assert first.mean() == pytest.approx(1, abs=0.01)
    assert not first.equal(dropout(ones))
    assert dropout.eval()(ones).equal(ones)
