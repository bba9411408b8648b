"""One contract, over every state encoder, scoring function and position variant in the tables."""

from collections import deque
from typing import get_args

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.nn import functional as F

from parser.config.schema import Config
from parser.data.corpus import Corpus
from parser.model_folder import load_model, save_description, save_weights
from parser.network.encoders import BiLSTM
from parser.network.items import Selection
from parser.network.layers import ACTIVATIONS, Dropout
from parser.network.positions import POSITIONS
from parser.network.scoring import SCORINGS
from parser.network.state_encoders import STATE_ENCODERS
from parser.network.views import View
from parser.rollout import compiled, plain
from parser.training import trainer as training
from parser.training.checkpoint import weights_of
from parser.training.losses import LOSSES
from parser.transitions.arc_hybrid import BUFFER
from tests.plain_arc_hybrid import is_tree
from tests.support import NO_NOISE, tiny_config, tiny_trainer

VARIANTS = [
    *({"state": state} for state in STATE_ENCODERS),
    *({"state": "stack-buffer", "scoring": scoring} for scoring in SCORINGS),
    *({"state": "stack-buffer", "scoring": "dot", "positions": positions} for positions in POSITIONS),
]
every_variant = pytest.mark.parametrize("variant", VARIANTS, ids=lambda v: "/".join(v.values()))
WORDS = st.sampled_from(["the", "cook", "mended", "with", "rope", "who", ".", "1984", "Zoë", "unheard-of"])


@pytest.mark.parametrize(
    ("key", "table"),
    [
        ("state", STATE_ENCODERS),
        ("scoring", SCORINGS),
        ("positions", POSITIONS),
        ("mlp_activation", ACTIVATIONS),
        ("loss", LOSSES),
        ("schedule", training.SCHEDULES),
    ],
)
def test_the_schema_and_the_tables_name_the_same_things(key, table):
    assert set(get_args(Config.model_fields[key].annotation)) == set(table)


@every_variant
def test_it_overfits_and_parses_the_same_after_saving(corpus, variant, tmp_path):
    few = corpus.dev[:4]
    easy = {"schedule": "constant", "exploration": False, "window_buffer": 2, **NO_NOISE}
    trainer = tiny_trainer(Corpus.build(few, few), epochs=150, **easy, **variant)
    while len(trainer.history) < 150 and not (trainer.history and trainer.history[-1].las == 100):
        trainer.run_epoch()
    assert trainer.history[-1].las == 100

    save_description(trainer.model, tmp_path, {})
    save_weights(weights_of(trainer), tmp_path)
    unseen = [sentence.forms for sentence in corpus.dev]
    assert load_model(tmp_path, torch.device("cpu")).predict(unseen) == trainer.model.predict(unseen)


@every_variant
def test_every_parameter_gets_a_finite_gradient(corpus, variant):
    trainer = tiny_trainer(corpus, **variant)
    trainer.losses(np.arange(8), np.random.default_rng(0)).sum().backward()
    for name, parameter in trainer.network.named_parameters():
        assert parameter.grad.isfinite().all() and parameter.grad.any(), name


@every_variant
@settings(max_examples=8)
@given(st.lists(st.lists(WORDS, min_size=1, max_size=14), min_size=2, max_size=5))
def test_batching_changes_no_parse_and_an_untrained_model_gives_trees(corpus, variant, sentences):
    model = tiny_trainer(corpus, **variant).model
    together = model.predict(sentences)
    assert together == [model.predict([sentence])[0] for sentence in sentences]
    for heads, deprels in together:
        assert is_tree([(head - 1) % (len(heads) + 1) for head in heads])
        assert [deprel == "root" for deprel in deprels] == [head == 0 for head in heads]
        assert set(deprels) <= set(model.lexicon.deprels)


@every_variant
def test_scoring_all_states_at_once_equals_scoring_step_by_step(corpus, variant):
    score, states = tiny_trainer(corpus, **variant).model.start([s.forms for s in corpus.dev[:5]])
    views = [step.view for step in plain.roll_out(score, states)]
    torch.testing.assert_close(score(View.join(views))[0], torch.cat([score(view)[0] for view in views]))


def test_scoring_in_chunks_gives_the_same_gradients(corpus, monkeypatch):
    def gradients():
        trainer = tiny_trainer(corpus, state="stack-buffer", **NO_NOISE)
        trainer.losses(np.arange(8), np.random.default_rng(0)).sum().backward()
        return [parameter.grad for parameter in trainer.parameters]

    whole = gradients()
    monkeypatch.setattr(training, "CHUNK_PAIRS", 1000)
    torch.testing.assert_close(gradients(), whole, rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize("norm", [True, False])
@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_the_compiled_rollout_equals_the_plain_one(corpus, activation, norm, monkeypatch):
    shape = {"mlp_layers": [12, 7], "label_mlp_layers": [9], "window_stack": 2, "window_buffer": 2}
    trainer = tiny_trainer(corpus, mlp_activation=activation, mlp_norm=norm, exploration_start=1, **shape)
    sentences = [sentence.forms for sentence in corpus.dev]
    assert compiled.supports(trainer.model.start(sentences)[0])

    def results():
        torch.manual_seed(0)
        return trainer.losses(np.arange(12), np.random.default_rng(0)).tolist(), trainer.model.predict(
            sentences
        )

    fast = results()
    monkeypatch.setattr(compiled, "supports", lambda score: False)
    assert fast == results()


def item_written_out(positions, name, token, place):
    width = len(token)
    angles = [place / 10000 ** (2 * (column // 2) / width) for column in range(width)]
    waves = torch.tensor([np.cos(a) if column % 2 else np.sin(a) for column, a in enumerate(angles)]).float()
    if name.startswith("learned"):
        learned = positions.table[min(place, 3)]
        return token + learned if name == "learned-add" else torch.cat([token, learned])
    if name.endswith("norm"):
        return F.layer_norm(token + waves, [width])
    return {"none": token, "sinusoidal": token + waves}[name]


FORMULAS = {
    "dot": lambda f, q, k: q @ k,
    "scaled-dot": lambda f, q, k: q @ k / len(k) ** 0.5,
    "general": lambda f, q, k: q @ f.key.weight @ k,
    "biaffine": lambda f, q, k: q @ f.key.weight[:-1] @ k + f.key.weight[-1] @ k,
    "concat": lambda f, q, k: f.vector @ torch.tanh(f.query.weight @ q + f.key.weight @ k),
}


@pytest.mark.parametrize("position_name", POSITIONS)
@pytest.mark.parametrize("scoring_name", SCORINGS)
@torch.no_grad()
def test_attention_equals_its_formulas_written_out(corpus, scoring_name, position_name):
    score, states = tiny_trainer(corpus, state="stack-buffer").model.start([["the"] * 6, ["cook"] * 3])
    view = View.join([step.view for step in plain.roll_out(score, states)])
    torch.manual_seed(0)
    config, tokens = tiny_config(max_position=3), torch.randn(2, 7, 10)
    positions = POSITIONS[position_name](config, 10).eval()
    scoring = SCORINGS[scoring_name](config, positions.width)
    items, queries = positions(tokens), torch.randn(len(view), positions.width)
    selection = Selection(items, view, BUFFER)
    scores = scoring(queries, scoring.prepare(items), selection)
    weights = torch.rand_like(scores) * selection.present
    contexts = selection.weighted_sum(weights, items)

    for state, places in enumerate(view.places[:, BUFFER].tolist()):
        context = torch.zeros(positions.width)
        for word in np.flatnonzero(places):
            item = item_written_out(
                positions, position_name, tokens[view.sentences[state], word], places[word] - 1
            )
            expected = FORMULAS[scoring_name](scoring, queries[state], item)
            torch.testing.assert_close(scores[state, word], expected, rtol=1e-4, atol=1e-4)
            context += weights[state, word] * item
        torch.testing.assert_close(contexts[state], context, rtol=1e-4, atol=1e-4)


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


def test_attention_weights_cover_exactly_their_structure(corpus):
    score, states = tiny_trainer(corpus, state="stack-buffer").model.start([corpus.dev[0].forms])
    steps = deque(plain.roll_out(score, states))
    assert not steps.popleft().attention["stack"].any()  # the stack starts empty
    for step in steps:
        for structure, name in enumerate(["stack", "buffer"]):
            present = step.view.places[:, structure] > 0
            assert (step.attention[name] > 0).equal(present)
            assert float(step.attention[name].sum()) == pytest.approx(float(present.any()))
