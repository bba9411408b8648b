import json
import math
import signal
import subprocess
import sys
from itertools import accumulate

import numpy as np
import pytest
import torch

import arcsweep
from parser.config.files import load_configs, single_names
from parser.data.batching import batch_by_length
from parser.data.corpus import Corpus
from parser.data.treebank import Treebank
from parser.data.vectors import Vectors
from parser.errors import InputError
from parser.evaluation.history import scored_epochs
from parser.evaluation.objective import LAS
from parser.heads.transition.losses import cross_entropy, max_margin
from parser.heads.transition.systems.oracle import CORRECT, ILLEGAL, WRONG
from parser.training.checkpoint import make_checkpoint, restore
from tests.support import (
    INPUTS,
    PROGRAM,
    SET_TINY,
    TINY,
    epoch_with,
    model_in,
    set_tiny,
    tiny_config,
    tiny_trainer,
    wait_until,
    with_morphology,
)

ON_DEMO = ["train", "--treebank", "demo", "--train-fraction", "0.2", "--json"]
TRAIN = [*ON_DEMO, *SET_TINY]


def scores_of(result):
    return [(epoch["loss"], epoch["las"]) for epoch in result["epochs"]]


def test_losses_match_their_formulas():
    scores = torch.tensor([[1.0, 2.0, 1.5, 9.0], [3.0, 0.0, 1.0, 9.0], [1.0, 2.0, 3.0, 4.0]])
    verdicts = torch.tensor(
        [[CORRECT, CORRECT, WRONG, ILLEGAL], [CORRECT, WRONG, WRONG, ILLEGAL], [CORRECT, 0, 0, 0]]
    )
    e = math.e
    expected = [-math.log((e + e**2) / (e + e**2 + e**1.5)), -math.log(e**3 / (e**3 + 1 + e)), 0]
    assert cross_entropy(scores, verdicts, 0).tolist() == pytest.approx(expected, abs=1e-6)
    assert max_margin(scores, verdicts, 1).tolist() == [0.5, 0, 0]


def test_training_stops_after_its_patience_or_its_epochs():
    def finished(scores, **changes):
        history = [epoch_with(epoch=n, las=las) for n, las in enumerate(scores, 1)]
        return LAS.is_finished(history, tiny_config(**changes))

    assert not finished([50, 60, 60], patience=2)
    assert finished([50, 60, 60, 59], patience=2)
    assert not finished([50, 40, 30, 20], patience=None)
    assert finished([50, 60], epochs=2)


def test_updates_wait_for_enough_violations(corpus):
    def updates(violations):
        trainer = tiny_trainer(corpus, loss="margin", min_violations=violations, batch_sentences=1)
        trainer.run_epoch()
        return int(trainer.optimizer.state[trainer.parameters[0]]["step"])

    assert updates(0) == 60
    assert 1 < updates(50) < 30
    assert updates(10**6) == 1


def test_a_very_long_sentence_gets_its_own_batch():
    lengths = np.array([5] * 50 + [500] + [6] * 50)
    batches = batch_by_length(lengths, 300, rng=np.random.default_rng(0))
    assert sorted(np.concatenate(batches)) == list(range(101))
    assert all(len(batch) * lengths[batch].max() <= 300 or list(batch) == [50] for batch in batches)


@pytest.mark.parametrize(
    "changes",
    [{"averaging": 0}, {"state": "stack-buffer"}, {"averaging": 2, "word_dim": 600, "characters": "lstm"}],
)
def test_a_restored_trainer_goes_on_exactly(corpus, changes):
    first, second = (tiny_trainer(corpus, **changes) for _ in range(2))
    first.run_epoch()
    restore(second, make_checkpoint(first))
    for trainer in (first, second):
        trainer.run_epoch()
    torch.testing.assert_close(first.network.state_dict(), second.network.state_dict(), rtol=0, atol=0)
    assert first.history[0] == second.history[0]


def test_the_seed_matters_and_the_callers_random_state_is_left_alone(corpus):
    before = torch.get_rng_state()
    trainers = [tiny_trainer(corpus, seed) for seed in (1, 1, 2)]
    for trainer in trainers:
        trainer.run_epoch()
    assert trainers[0].history[0].loss == trainers[1].history[0].loss != trainers[2].history[0].loss
    assert torch.get_rng_state().equal(before)


@pytest.mark.parametrize(("use", "moves"), [("frozen", False), ("tuned", True)])
def test_only_tuned_vectors_of_train_words_move(corpus, use, moves):
    vectors = Vectors(["the", "elsewhere"], np.array([[1, 2, 3], [4, 5, 6]], np.float32), "")
    data = Corpus.build(corpus.dev, corpus.dev, vectors)
    trainer = tiny_trainer(data, vectors=use, weight_decay=0.1)
    embed = trainer.network.encoder.embeddings.parts["vectors"]
    features = torch.from_numpy(data.lexicon.encode(["The", "elsewhere", "unheard-of"])).long()
    before = embed(features).detach()
    trainer.run_epoch()
    assert (embed(features) != before).any(1).tolist()[:2] == [moves, False]
    assert before[0].tolist() == pytest.approx((before[0, 0] * torch.tensor([1, 2, 3])).tolist())


def test_the_saved_model_is_the_best_epoch(cli, demo):
    noisy = set_tiny(lr=0.3, schedule="constant", patience=2, epochs=40)
    result = cli(*ON_DEMO, "basic", *noisy, "--out", "m").json
    assert result["stopped_by"] == "patience" and len(result["epochs"]) >= result["best_epoch"] + 2
    assert (
        result["dev"]["las"] == max(epoch["las"] for epoch in result["epochs"]) > result["epochs"][-1]["las"]
    )
    with open("parsed", "wb") as out:  # noqa: PTH123
        arcsweep.parse("m", demo / "demo-ud-dev.conllu", out)
    assert arcsweep.evaluate(demo / "demo-ud-dev.conllu", "parsed")["las"] == result["dev"]["las"]


@pytest.mark.parametrize(
    ("las", "fall", "warmup", "ends_after"),
    [(70, 0.5, 0, 3), (70, 0.5, 4, 6), (2, 0.5, 0, 8), (2, 0, 0, 3)],
    ids=["overfitting", "warming up", "slow starter", "learning nothing"],
)
def test_patience_counts_after_the_warm_up_and_spares_a_slow_starter(las, fall, warmup, ends_after):
    history = [epoch_with(epoch=n, loss=9 - fall * n, las=las, warming_up=n <= warmup) for n in range(1, 9)]
    config = tiny_config(patience=2, epochs=8)
    assert next(n for n in range(1, 9) if LAS.is_finished(history[:n], config)) == ends_after


def test_a_slow_starter_goes_on_to_learn(cli, small):
    """It has two batches an epoch."""
    slow = set_tiny(batch_words=2000, lr=0.05, warmup_batches=2000, patience=1, epochs=120)
    result = cli("train", "basic", "--treebank", small, *slow, "--out", "m", "--json").json
    best = list(accumulate((epoch["las"] for epoch in result["epochs"]), max))
    assert any(best[n] == best[n + 1] < 10 for n in range(20)) and result["dev"]["las"] > 40


def test_shipped_configs_learn_every_column_that_the_treebank_has(cli, small, tmp_path):
    for name in ("default", "accurate", "graph", "ensemble", "pretrained"):
        assert all(c.upos_loss and c.morphology_loss and c.lemma_loss for c in load_configs(name))
    train = ["train", *SET_TINY, "--epochs", 1, "--treebank"]
    assert "cannot learn from it: LEMMA, XPOS, FEATS." in cli(*train, small, "--out", "bare").err
    assert "cannot learn" not in cli(*train, with_morphology(small, tmp_path / "all"), "--out", "m").err
    assert model_in("m").fillable == {"UPOS", "XPOS", "FEATS", "LEMMA"}


def test_ctrl_c_then_resume_equals_an_unbroken_run(cli, tmp_path):
    command = [*TRAIN, "--epochs", "12", "--seed", "3", "--set", "patience=null"]
    with subprocess.Popen([*PROGRAM, *command, "--out", "broken"], stderr=subprocess.PIPE) as process:
        wait_until((tmp_path / "broken" / "weights.safetensors").exists, process)
        process.send_signal(signal.SIGINT)
        assert b"Traceback" not in process.communicate()[1]
    assert process.returncode == 130
    resumed = cli(
        "train", "--treebank", "demo", "--train-fraction", 0.2, "--out", "broken", "--resume", "--json"
    )
    assert "epoch 1/" not in resumed.err and "epoch 12/" in resumed.err
    assert scores_of(resumed.json) == scores_of(cli(*command, "--out", "whole").json)
    weights = [(tmp_path / name / "weights.safetensors").read_bytes() for name in ("broken", "whole")]
    assert weights[0] == weights[1]


def test_ctrl_c_as_a_kernel_returns_is_still_ctrl_c(corpus):
    def as_numba_reports_it(words):
        inner = SystemError()
        inner.__cause__ = KeyboardInterrupt()
        raise SystemError from inner

    with pytest.raises(KeyboardInterrupt):
        tiny_trainer(corpus).run_epoch(as_numba_reports_it)


def test_denormals_are_flushed_in_training_and_not_afterwards(corpus):
    halves = []
    tiny_trainer(corpus).run_epoch(lambda words: halves.append(sys.float_info.min / 2))
    assert set(halves) == {0} and sys.float_info.min / 2 > 0


def test_a_model_is_not_overwritten_and_resumes_only_as_it_began(cli, tmp_path):
    first = cli(*TRAIN, "--epochs", 1, "--out", "m").json
    stored = {path: path.read_bytes() for path in (tmp_path / "m").iterdir()}
    assert cli(*TRAIN, "--out", "m").refused("m already exists", "--resume")
    assert cli(*TRAIN, "--out", "m", "--resume", "--set", "clip_at=2").refused("clip_at=1.0")
    assert cli(*TRAIN, "--out", "m", "--resume", "--seed", 4).refused("seed=0")
    assert cli("train", "--treebank", "demo", "--out", "m", "--resume").refused("other train data")
    assert stored == {path: path.read_bytes() for path in (tmp_path / "m").iterdir()}
    assert cli(*TRAIN, "--out", "m", "--resume", "--epochs", 2).json["epochs"][:1] == first["epochs"]

    (tmp_path / "mine").mkdir()
    (tmp_path / "mine" / "notes.txt").touch()
    assert cli(*TRAIN, "--out", "mine", "--resume").refused("mine already exists")


def test_divergence_is_a_failure_with_a_reason(cli):
    result = cli(*ON_DEMO, "--out", "m", *set_tiny(lr=1e30, mlp_norm=False))
    assert result.code == 1 and "diverged" in result.err


@pytest.mark.parametrize("config", [name for name in single_names() if name != "pretrained"])
def test_each_shipped_config_trains_and_its_model_needs_no_vectors_file(cli, tmp_path, config):
    vectors = tmp_path / "v.vec"
    vectors.write_bytes((INPUTS / "vectors-with-header.vec").read_bytes())
    clean = INPUTS / "clean.conllu"
    result = cli("train", config, "--train", clean, "--vectors", vectors, "--out", "m", "--epochs", 2)
    assert result.code == 0
    vectors.unlink()
    assert json.loads((tmp_path / "m" / "model.json").read_text())["config"]["vectors"] == "frozen"
    assert cli("parse", "m", clean).out.count("\troot\t") == 2


def test_a_model_keeps_the_first_vectors_and_those_of_train_and_dev(tmp_path):
    (tmp_path / "v.vec").write_text("first 1\nsecond 2\nthird 3\nthe 4\nRain 5\n", encoding="utf-8")
    data = {"train": INPUTS / "clean.conllu", "dev": INPUTS / "keep-comments-and-misc.conllu"}
    overrides = TINY | {"keep_vectors": 2}
    arcsweep.train(out=tmp_path / "m", vectors=tmp_path / "v.vec", epochs=1, overrides=overrides, **data)
    assert Vectors.load(tmp_path / "m" / "vectors.safetensors").keys == ["first", "second", "the", "Rain"]


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device, and `make test-gpu`")
@pytest.mark.parametrize(
    "changes",
    [
        {"precision": "float32"},
        {"precision": "bfloat16"},
        {"state": "stack-buffer", "characters": "lstm"},
        {"state": "sentence", "head_loss": 1, "beam": 4},
    ],
)
def test_cuda_trains_resumes_and_agrees_with_the_cpu(tmp_path, demo, changes):
    (tmp_path / "v.vec").write_text("the 1 2\ncook 3 4\n", encoding="utf-8")
    options = {"treebank": demo, "vectors": tmp_path / "v.vec", "out": tmp_path / "m", "device": "cuda"}
    arcsweep.train(epochs=3, overrides=TINY | changes, **options)
    result = arcsweep.train(epochs=6, resume=True, **options)
    assert result["dev"]["las"] > 70
    with (tmp_path / "parsed").open("wb") as out:
        arcsweep.parse(tmp_path / "m", demo / "demo-ud-dev.conllu", out, device="cpu")
    on_cpu = arcsweep.evaluate(demo / "demo-ud-dev.conllu", tmp_path / "parsed")
    assert on_cpu["las"] == pytest.approx(result["dev"]["las"], abs=1)


def test_a_large_dev_is_scored_less_often_which_changes_no_weight():
    trees = Treebank("demo")
    corpus = Corpus.build(trees.read("train")[:20], trees.read("dev")[:28])
    every, some = (tiny_trainer(corpus, epochs=8, dev_scoring=how) for how in ("every-epoch", "by-size"))
    while not every.finished:
        every.run_epoch(), some.run_epoch()
    scored = scored_epochs(some.history)
    assert [epoch.epoch for epoch in scored] == [1, 2, 3, 4, 6, 8] and some.history[4].as_shown()[
        "las"
    ] is None
    assert [epoch.las for epoch in scored] == [every.history[epoch.epoch - 1].las for epoch in scored]
    assert [epoch.loss for epoch in some.history] == [epoch.loss for epoch in every.history]
    assert LAS.best_epoch(some.history) in scored


def epochs_until_level(las_after, words=20_000, warmup=0):
    config, history = tiny_config(epochs=None, schedule="inverse-sqrt"), []
    while not LAS.is_finished(history, config):
        n = len(history) + 1
        history.append(
            epoch_with(epoch=n, las=las_after(n), loss=1 / n, train_words=words, warming_up=n <= warmup)
        )
    assert "levelled off" in LAS.ending_text(history, config)
    return len(history)


@pytest.mark.parametrize(
    ("words", "warmup", "las", "epochs"),
    [(200_000, 0, 80, 8), (200_000, 5, 80, 13), (5_000, 0, 80, 36), (200_000, 0, 10, 60)],
    ids=["soon", "after the warm-up", "small treebank", "slow starter"],
)
def test_without_a_limit_a_flat_run_ends_after_its_least_epochs(words, warmup, las, epochs):
    assert epochs_until_level(lambda n: las, words, warmup) == epochs


def test_a_run_levels_off_when_its_gain_is_small_however_lucky_one_epoch_was():
    def rising(n):  # by 1/n an epoch, which is 0.02 at the 50th. That is between the last two thirds of 75
        return 60 + math.log(n)

    assert 72 <= epochs_until_level(rising) <= 80
    for lucky in range(5, 70, 5):
        assert 68 <= epochs_until_level(lambda n, lucky=lucky: rising(n) + (n == lucky)) <= 84


def test_a_flat_stretch_does_not_end_a_run_on_a_small_treebank():
    def pausing(n):
        return 60 + math.log(12 if 12 <= n <= 28 else n)

    assert epochs_until_level(pausing) >= 72


def test_a_finite_schedule_needs_its_epochs():
    with pytest.raises(InputError, match="`schedule: linear` needs a number of `epochs`"):
        tiny_config(epochs=None)
