"""Each compiled layer against its plain twin in torch."""

import os
import sys
import threading
from collections import Counter
from copy import deepcopy
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.nn import functional as F
from torch.overrides import TorchFunctionMode

from parser.devices import MOST_KERNEL_THREADS, cpu_threads
from parser.encoder.context import BiLSTM
from parser.encoder.word_table import WordTable
from parser.heads.transition.attention.scoring import SCORINGS, Dot
from parser.kernels import backend, products
from parser.kernels.activations import tanh
from parser.kernels.hidden import dropout, hidden_layer
from parser.kernels.linear import linear
from parser.kernels.products import as_right, multiply, product
from parser.kernels.rounded import RoundedLinear
from parser.kernels.rows import distinct_rows, row_sums
from parser.kernels.tiles import FAST_BFLOAT16
from parser.model.inspection import trace
from parser.training import optimizer
from tests.support import NO_NOISE, ROOT, run, tiny_config, tiny_trainer

SIZES = st.sampled_from([0, 1, 2, 5, 6, 7, 15, 16, 17, 63, 64, 65, 130, 200, 515, 1030])

TORCH_THREADS = MOST_KERNEL_THREADS + 1


def assert_twins(fast, plain, inputs, tolerance=1e-4):
    outputs = [fast(), plain()]
    torch.testing.assert_close(*outputs, rtol=tolerance, atol=tolerance)
    gradient = torch.randn(outputs[0].shape) * (torch.rand(*outputs[0].shape[:-1], 1) < 0.7)
    gradients = [torch.autograd.grad(output, inputs, gradient) for output in outputs]
    torch.testing.assert_close(*gradients, rtol=tolerance, atol=tolerance)


@pytest.fixture(autouse=True)
def seed():
    torch.manual_seed(0)


@pytest.mark.parametrize("paired", {False, FAST_BFLOAT16})
@settings(max_examples=150)
@given(SIZES, SIZES, SIZES, st.sampled_from("CF"), st.sampled_from("CF"), st.booleans())
def test_products_of_small_integers_are_exact(paired, rows, depth, columns, left, right, biased):
    rng = np.random.default_rng(0)
    a, b, bias = (
        rng.integers(-9, 9, s).astype(np.float32) for s in [(rows, depth), (depth, columns), columns]
    )
    found = product(a.copy(left), b.copy(right), paired, bias if biased else None)
    np.testing.assert_array_equal(found, a @ b + bias * biased)


def test_products_are_right_on_a_cpu_without_wide_vectors(tmp_path):
    script = """
import numpy as np
from parser.kernels import products, tiles
a, b = (np.random.default_rng(0).integers(-9, 9, s).astype("f") for s in [(45, 530), (530, 70)])
print(tiles.COLUMNS, all((products.product(a.copy(o), b.copy(o), False) == a @ b).all() for o in "CF"))
"""
    generic = os.environ | {"NUMBA_CPU_NAME": "generic", "NUMBA_CACHE_DIR": str(tmp_path)}
    assert run("-c", script, program=[sys.executable], env=generic, cwd=ROOT).out == "16 True\n"


@pytest.mark.parametrize("groups", [0, 3])
def test_the_linear_map(groups):
    x, weight, bias = (torch.randn(shape, requires_grad=True) for shape in [(4, 9, 20), (33, 20), (33,)])
    used = (torch.rand(4, 9, 3) < torch.tensor([0.5, 0, 1])).repeat_interleave(11, dim=2)
    assert_twins(
        lambda: linear(x, weight, bias, groups) * used,
        lambda: F.linear(x, weight, bias) * used,
        [x, weight, bias],
    )


def test_sums_of_rows():
    table, rows = torch.randn(5, 7, requires_grad=True), torch.randint(5, (2, 20, 3))
    assert_twins(lambda: row_sums(table, rows), lambda: table[rows].sum(2), [table])


def test_distinct_rows():
    x = np.random.default_rng(0).integers(3, size=(200, 4), dtype=np.int32)
    firsts, kinds = distinct_rows(x)
    assert firsts.tolist() == sorted(np.unique(x, axis=0, return_index=True)[1])
    assert (x[firsts][kinds] == x).all()


def test_tanh():
    for x in np.linspace(-12, 12, 481):
        assert tanh(np.float32(x)) == pytest.approx(np.tanh(x), abs=1e-5)


@pytest.mark.parametrize("norm", [True, False])
@pytest.mark.parametrize("activation", ["relu", "tanh"])
def test_the_hidden_layer(activation, norm):
    x = torch.randn(30, 50, requires_grad=True)

    def fast():
        torch.manual_seed(1)
        return hidden_layer(x[:, 5:42], norm, activation, 0.3)

    def plain():
        torch.manual_seed(1)
        return dropout(
            getattr(torch, activation)(F.layer_norm(x[:, 5:42], [37]) if norm else x[:, 5:42]), 0.3
        )

    assert_twins(fast, plain, [x])


def test_dropout_masks_show_no_pattern():
    masks = torch.stack([dropout(torch.ones(100_000), 0.5) for _ in range(3)])
    shifted = [mask[lag : lag + 90_000] for mask in masks for lag in (0, 1, 2, 64, 250, 256)]
    correlations = torch.corrcoef(torch.stack(shifted)) - torch.eye(len(shifted))
    assert correlations.abs().max() < 0.02


@pytest.mark.parametrize("residual", [False, True])
@pytest.mark.parametrize("training", [False, True])
@pytest.mark.parametrize("sizes", [[6, 2, 4, 1, 6, 6, 3], [1, 2, 2, 5, 6], [1]])
def test_the_bilstm(sizes, training, residual):
    config = tiny_config(lstm_dim=19, lstm_layers=2, lstm_residual=residual, lstm_dropout=0)
    lstm, table = BiLSTM(config, 5).train(training), torch.randn(8, 5, requires_grad=True)
    for parameter in lstm.parameters():
        torch.nn.init.normal_(parameter, std=0.3)
    rows, sizes = (
        np.random.default_rng(0).integers(8, size=(len(sizes), max(sizes))),
        np.array(sizes, np.int32),
    )
    inside = torch.from_numpy(np.arange(sizes.max()) < sizes[:, None])[..., None]
    assert_twins(
        lambda: lstm.encode(WordTable(table, rows), sizes),
        lambda: lstm(table[rows], torch.from_numpy(sizes)) * inside,
        [table, *lstm.parameters()],
    )
    with_gradients = lstm.encode(WordTable(table, rows), sizes)
    with torch.no_grad():  # which skips the padding
        assert torch.equal(lstm.encode(WordTable(table, rows), sizes), with_gradients)


def gradients(trainer):
    total = trainer.train_on([np.arange(8)], np.random.default_rng(0), lambda words: None)
    return total, torch.cat([trainer.optimizer.state[p]["exp_avg"].flatten() for p in trainer.parameters])


@pytest.mark.parametrize(
    "changes", [{"characters": "lstm"}, {"characters": "convolution", "state": "finished", "loss": "margin"}]
)
def test_a_whole_step_on_one_thread_equals_torchs_on_many(corpus, changes):
    fast = gradients(tiny_trainer(corpus, **NO_NOISE, **changes))
    with cpu_threads(TORCH_THREADS):
        plain = gradients(tiny_trainer(corpus, **NO_NOISE, **changes))
    torch.testing.assert_close(fast, plain, rtol=1e-3, atol=1e-5)


@pytest.mark.parametrize("threads", [1, TORCH_THREADS])
def test_bfloat16_gives_nearly_the_same_gradients(corpus, threads, monkeypatch):
    if threads > 1:  # torch can round on any CPU, if slowly
        monkeypatch.setattr(backend, "FAST_BFLOAT16", True)
    elif not FAST_BFLOAT16:
        pytest.skip("needs a CPU with bfloat16 instructions")
    with cpu_threads(threads), torch.backends.mkldnn.flags(enabled=FAST_BFLOAT16, allow_tf32=None):
        exact, rounded = (
            gradients(tiny_trainer(corpus, precision=name, mlp_activation="tanh", **NO_NOISE))[1]
            for name in ("float32", "bfloat16")
        )
    assert 0 < (exact - rounded).norm() / exact.norm() < 0.05


def test_a_cpu_without_bfloat16_stays_with_float32(corpus, monkeypatch):
    monkeypatch.setattr(backend, "FAST_BFLOAT16", False)
    asked, exact = (
        gradients(tiny_trainer(corpus, precision=p, **NO_NOISE))[1] for p in ("bfloat16", "float32")
    )
    assert asked.equal(exact)


@pytest.mark.parametrize("changes", [{"characters": "lstm"}, {"state": "finished", "upos_loss": 1}])
def test_the_switch_leaves_every_layer_and_the_rollout_to_torch(corpus, changes, monkeypatch):
    def step_and_kernels():
        called = set()

        def note(frame, event, argument):
            is_ours = frame.f_globals.get("__name__", "").startswith("parser.")
            if event == "call" and frame.f_code.co_name in ("forward", "_flatten") and is_ours:
                called.add(Path(frame.f_code.co_filename).stem + "." + frame.f_code.co_qualname)

        trainer = tiny_trainer(corpus, **NO_NOISE, **changes)
        sys.setprofile(note)
        try:
            step = gradients(trainer)
        finally:
            sys.setprofile(None)
        return step, {name.partition(".")[0] for name in called if "._" in name}

    fast, used = step_and_kernels()
    monkeypatch.setenv("ARCSWEEP_KERNELS", "off")
    plain, still_used = step_and_kernels()
    assert {"lstm", "linear", "hidden", "compiled"} <= used and not still_used
    torch.testing.assert_close(fast, plain, rtol=1e-3, atol=1e-5)


@pytest.mark.parametrize(
    "changes",
    [
        {"weight_decay": 0.3, "clip_at": 0.5},
        {"clipping": "value", "clip_at": 0.01, "beta2": 0.9},
        {"loss": "margin", "min_violations": 40, "averaging": 1},
    ],
)
def test_lazy_embeddings_end_where_torchs_adam_puts_them(corpus, changes, monkeypatch):
    def trained(least_size):
        monkeypatch.setattr(optimizer, "LEAST_LAZY_SIZE", least_size)
        trainer = tiny_trainer(corpus, batch_sentences=1, mlp_activation="tanh", lr=0.002, **changes)
        assert bool(trainer.optimizer.lazy) == (not least_size)
        before = deepcopy(trainer.network.encoder.embeddings.state_dict())
        trainer.run_epoch()
        return torch.cat(
            [(t - before[n]).flatten() for n, t in trainer.network.encoder.embeddings.state_dict().items()]
        )

    monkeypatch.setattr(optimizer, "MOST_OWED", 25)
    lazy, dense = trained(0), trained(10**9)
    assert (lazy - dense).norm() < 0.005 * dense.norm()


class Reads(TorchFunctionMode):
    """Counts the calls for which a GPU would have to stop and answer."""

    def __init__(self):
        super().__init__()
        self.counts = Counter()

    def __torch_function__(self, function, types, arguments=(), options=None):
        if function.__name__ in {"cpu", "item", "tolist", "nonzero", "__bool__", "__int__", "__float__"}:
            self.counts[function.__name__] += 1
        return function(*arguments, **options or {})


@pytest.mark.parametrize(("changes", "most"), [({}, 6), ({"loss": "margin"}, 9), ({"state": "finished"}, 30)])
def test_reads_from_the_device_are_few_and_do_not_grow_with_the_steps(corpus, changes, most):
    def reads(sentence):
        with cpu_threads(TORCH_THREADS), Reads() as mode:  # so many threads take the path of a GPU
            trainer.train_on([sentence], np.random.default_rng(0), lambda words: None)
        return mode.counts.total()

    trainer, order = tiny_trainer(corpus, **changes), np.argsort(corpus.train.lengths)
    assert 0 < reads(order[:1]) == reads(order[-1:]) <= most


def test_multiply_refuses_other_types_and_strides():
    left, out = np.ones((4, 8), np.float32), np.zeros((4, 3), np.float32)
    right = as_right(np.ones((8, 3), np.float32), False)
    for wrong in [(left.astype(np.float64), right, out), (left, right, np.zeros((4, 6), np.float32)[:, ::2])]:
        with pytest.raises(TypeError, match="C-contiguous float32"):
            multiply(*wrong, True, False)
    with pytest.raises(TypeError, match="float64"):
        as_right(np.ones((8, 3)), False)


def test_a_new_scoring_function_is_not_compiled_as_another(corpus, monkeypatch):
    class Negated(Dot):
        def forward(self, query, keys, selection):
            return -super().forward(query, keys, selection)

    monkeypatch.setitem(SCORINGS, "dot", Negated)
    model, forms = tiny_trainer(corpus, state="stack-buffer", scoring="dot").model, corpus.dev[0].forms
    [traced] = trace(model, [forms])["sentences"]  # by torch
    assert model.predict([forms]) == [{"HEAD": traced["heads"], "DEPREL": traced["deprels"]}]


@pytest.mark.parametrize("threads", [2, 3])
def test_threads_that_share_the_kernels_train_the_very_same_weights(corpus, threads, monkeypatch):
    def weights():
        trainer = tiny_trainer(corpus, characters="lstm", precision="bfloat16", upos_loss=1)
        trainer.run_epoch()
        return trainer.network.state_dict()

    alone = weights()
    monkeypatch.setattr(products, "LEAST_SHARED", 1)
    with cpu_threads(threads):
        torch.testing.assert_close(weights(), alone, rtol=0, atol=0)
    assert any(thread.name.startswith("arcsweep-kernels") for thread in threading.enumerate())


@pytest.mark.parametrize(("rows", "inputs", "outputs"), [(0, 4, 3), (1, 1, 1), (7, 33, 70), (200, 2500, 17)])
def test_a_rounded_map_is_near_the_exact_one_and_its_largest_sums_fit(rows, inputs, outputs):
    torch.manual_seed(0)
    exact, x = torch.nn.Linear(inputs, outputs).requires_grad_(False), torch.randn(2, rows, inputs)
    exact.weight[0], x[0, :1], x[1, :1] = -0.01, 3, 0
    with cpu_threads(2):
        torch.testing.assert_close(RoundedLinear(exact)(x), exact(x), rtol=1e-3, atol=5e-3)
