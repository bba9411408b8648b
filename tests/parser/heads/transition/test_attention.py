"""Attention, which is computed from tables, against its formulas written out for one state at a time."""

import math

import pytest
import torch
from torch.nn import functional as F

from parser.heads.transition.attention.positions import POSITIONS
from parser.heads.transition.attention.scoring import SCORINGS
from parser.heads.transition.classifier.state_encoders import STATE_ENCODERS
from parser.heads.transition.rollout import plain
from parser.heads.transition.views import View
from parser.model.inspection import attention_measures, trace
from tests.support import first_states, tiny_config, tiny_trainer, transition_head

WIDTH, MAX_POSITION = 10, 3


def matrix(projection):
    return projection.weight * projection.scale


FORMULAS = {
    "dot": lambda f, q, k: q @ k,
    "scaled-dot": lambda f, q, k: q @ k / len(k) ** 0.5,
    "general": lambda f, q, k: q @ matrix(f.key) @ k,
    "biaffine": lambda f, q, k: q @ matrix(f.key)[:-1] @ k + matrix(f.key)[-1] @ k,
    "concat": lambda f, q, k: f.vector @ torch.tanh(matrix(f.query) @ q + matrix(f.key) @ k),
    "learned": lambda f, b, k: f.vector @ torch.tanh(matrix(f.key) @ k + b),
}
CASES = [
    *({"scoring": s, "positions": p} for s in SCORINGS for p in POSITIONS),
    *({"state": state, "projection_dim": width} for state in list(STATE_ENCODERS)[1:] for width in (0, 7)),
    {"attention_weights": "sigmoid"},
]


def item(config, layer, token, position):
    angles = [position / 10000 ** (2 * (column // 2) / WIDTH) for column in range(WIDTH)]
    waves = torch.tensor([math.cos(a) if column % 2 else math.sin(a) for column, a in enumerate(angles)])
    if config.positions.startswith("learned"):
        learned = layer.positions.table[min(position, MAX_POSITION)]
        return token + learned if config.positions == "learned-add" else torch.cat([token, learned])
    if config.positions.endswith("norm"):
        return F.layer_norm(token + waves, [WIDTH])
    return {"none": token, "sinusoidal": token + waves}[config.positions]


def attend(config, layer, tokens, token_query):
    """The context, and the weights in the order of `tokens`."""
    items = [item(config, layer, token, position) for position, token in enumerate(tokens)]
    if not items:
        return torch.zeros(layer.width), torch.zeros(0)
    if config.state == "average":
        scores = torch.zeros(len(items))
    else:
        query = layer.bias.clone()
        if token_query is not None:
            query[: len(layer.gain)] += layer.gain * layer.query(token_query)
        scores = torch.stack([FORMULAS[config.scoring](layer.scoring, query, layer.key(k)) for k in items])
    sigmoid = config.attention_weights == "sigmoid"
    weights = torch.sigmoid(scores - math.log(len(items))) if sigmoid else scores.softmax(0)
    return weights @ layer.value(torch.stack(items)), weights


def written_out(config, encoder, stack, buffer, finished, sentence):
    weights, for_stack, for_buffer = {}, None, None
    if config.state in ("stack-buffer", "window-attention"):
        for_stack, for_buffer = buffer[0], stack[0] if len(stack) else torch.zeros(WIDTH)
    if config.state in ("finished", "sentence"):
        context, weights["finished"] = attend(config, encoder.chain[0], finished, None)
        if config.state == "sentence":
            context, weights["sentence"] = attend(config, encoder.chain[1], sentence, context)
        for_stack = for_buffer = context
    first, weights["stack"] = attend(config, encoder.stack, stack, for_stack)
    second, weights["buffer"] = attend(config, encoder.buffer, buffer, for_buffer)
    hidden = encoder.projection(torch.cat([first, second]))
    if config.state == "window-attention":
        slots = [*[*stack, *[encoder.slots.padding[0]] * 3][:3], buffer[0]]
        hidden += sum(encoder.slots.projection(token).view(4, -1)[slot] for slot, token in enumerate(slots))
    return hidden, weights


@pytest.mark.parametrize("case", CASES, ids=lambda case: "/".join(map(str, case.values())))
@torch.no_grad()
def test_attention_equals_its_formulas_written_out(corpus, case):
    case = {"state": "universal" if case.get("scoring") == "learned" else "sentence", **case}
    score, states = first_states(tiny_trainer(corpus, state=case["state"]).model, [["the"] * 5, ["cook"] * 2])
    view = View.join([step.view for step in plain.roll_out(score, states)])
    torch.manual_seed(0)
    config, tokens = tiny_config(max_position=MAX_POSITION, **case), torch.randn(2, 6, WIDTH)
    encoder = STATE_ENCODERS[config.state](config, WIDTH, 9).eval()
    for parameter in encoder.parameters():
        parameter += torch.randn_like(parameter) * 0.1  # so that no bias is zero
    hidden, weights = encoder.bind(tokens)(view)

    tokens = F.layer_norm(tokens, [WIDTH])
    for state, positions in enumerate(view.positions):
        held = [sorted(row.nonzero().flatten().tolist(), key=row.__getitem__) for row in positions]
        expected, by_layer = written_out(config, encoder, *(tokens[view.sentences[state], w] for w in held))
        torch.testing.assert_close(hidden[state], expected, rtol=1e-4, atol=1e-4)
        assert set(weights) == set(by_layer)
        for name, words in zip(["stack", "buffer", "finished", "sentence"], held, strict=True):
            if name in weights:
                spread = torch.zeros(6).index_put([torch.tensor(words, dtype=torch.long)], by_layer[name])
                torch.testing.assert_close(weights[name][state], spread, rtol=1e-4, atol=1e-4)


def test_positions_count_from_the_top_the_front_and_the_latest_finished(corpus):
    model, words = tiny_trainer(corpus, state="sentence").model, corpus.dev[0].forms
    stack, buffer, finished = [], list(range(len(words) + 1)), []
    steps = zip(
        plain.roll_out(*first_states(model, [words])),
        trace(model, [words])["sentences"][0]["steps"],
        strict=True,
    )
    for step, traced in steps:
        assert [traced["stack"], traced["buffer"], traced["finished"]] == [stack, buffer, finished]
        for positions, held in zip(
            step.view.positions[0], [stack, buffer, finished, range(len(words) + 1)], strict=True
        ):
            assert positions.tolist() == [
                held.index(w) + 1 if w in held else 0 for w in range(len(words) + 1)
            ]
        if traced["transition"] == "SHIFT":
            stack.insert(0, buffer.pop(0))
        elif traced["transition"] == "SWAP":
            buffer.insert(1, stack.pop(0))
        else:
            finished.insert(0, stack.pop(0))
    assert len(finished) == len(words)


def test_the_measures_tell_an_average_from_a_window(corpus):
    model, sentence = tiny_trainer(corpus, state="average").model, corpus.dev[0]
    sizes = [len(step["buffer"]) for step in trace(model, [sentence.forms])["sentences"][0]["steps"]]
    sizes = torch.tensor([size for size in sizes if size > 1])
    measures = attention_measures(model, [sentence])
    assert measures["buffer_entropy"] == pytest.approx(float(sizes.log().mean()))
    assert measures["buffer_top_weight"] == pytest.approx(float((1 / sizes).mean()))

    model = tiny_trainer(corpus, state="universal", scoring="dot").model
    layer = transition_head(model).classifier.state.buffer
    layer.positions.table.data[0] = 1000 * layer.bias.data
    measures = attention_measures(model, corpus.dev)
    assert measures["buffer_entropy"] < 0.01 and measures["buffer_top_weight"] > 0.99
    assert attention_measures(tiny_trainer(corpus).model, corpus.dev) == {}
