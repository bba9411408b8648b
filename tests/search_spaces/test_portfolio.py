"""The strategies `local` and `portfolio`."""

from itertools import combinations
from statistics import fmean

import numpy as np
import pytest

from benchmarks.portfolio.derive import derive, records
from benchmarks.portfolio.record import candidates
from parser.config.files import changed
from search_spaces.files import load_plan
from search_spaces.strategies.portfolio import learned
from search_spaces.study import Study
from tests.support import plan_of

AUTO = load_plan("auto", None, {}, with_vectors=False)
SMOOTH = """
parameters:
  lr: {low: 1e-3, high: 0.1, log: true}
  mlp_dropout: {low: 0, high: 0.8}
  lstm_dropout: {low: 0, high: 0.8}
  weight_decay: {low: 0, high: 1}
"""


def search(plan, score, trials, seed=0):
    study, draws = Study(plan.space, plan.base, seed), []
    for number in range(trials):
        draws.append(study.draw().params)
        study.report(number, score(draws[-1]))
    return draws


def test_the_shipped_portfolio_is_what_the_records_give():
    assert learned() == derive(list(records().values()))


def test_each_entry_makes_the_best_pairs_with_those_before_it_and_one_attends():
    names = list(candidates())
    [attending] = [name for name in names if "scoring" in candidates()[name]]
    last, before = [name for name in names if name != attending][:-3:-1]
    pairs = {" ".join(pair): 60 if attending in pair else 70 for pair in combinations(names, 2)}
    entries = list(derive([{"pairs": pairs | {f"default {last}": 72, f"{before} {last}": 75}}]).entries)
    assert entries[:2] == [last, before] and entries[-1] == attending


def test_auto_starts_with_the_base_and_the_entries_before_any_has_a_score():
    entries = [{}, *learned().entries.values()]
    for params, changes in zip(search(AUTO, lambda params: None, len(entries)), entries, strict=True):
        assert changed(AUTO.base, params).identity() == changed(AUTO.base, changes).identity()


def test_over_an_encoder_every_trial_but_the_base_reads_it_and_grafts():
    plan = load_plan("auto-pretrained", None, {}, with_vectors=False)
    base, *others = [changed(plan.base, params) for params in search(plan, lambda params: 0, 4)]
    assert base.identity() == AUTO.base.identity()
    assert all(c.applicable()["pretrained_depth"] == 0.75 and c.applicable()["grafting"] for c in others)


@pytest.mark.parametrize("seed", range(3))
def test_a_dozen_trials_of_auto_have_attention_and_a_longer_search_varies_the_six_settings(seed):
    rng = np.random.default_rng(seed)
    draws = search(AUTO, lambda params: rng.normal(80, 0.4), 60, seed)
    assert all(AUTO.space.parameters[key].contains(value) for own in draws for key, value in own.items())
    assert any({"scoring", "positions"} <= own.keys() for own in draws[:12])
    for key in ("scoring", "mlp_layers", "lstm_layers", "lstm_dropout", "clip_at", "positions"):
        assert len({str(own[key]) for own in draws if key in own}) > 1, key


def test_local_search_starts_near_the_base_and_widens(tmp_path):
    base, *draws = search(plan_of(tmp_path, SMOOTH), lambda params: None, 50)
    changes = [sum(own[key] != base[key] for key in base) for own in draws]
    assert set(changes[:5]) <= {1, 2} and fmean(changes[-20:]) > 2.5


def test_local_search_climbs_further_than_random_draws(tmp_path):
    def score(p):
        gaps = [
            np.log10(p["lr"] / 0.02) / 2,
            p["mlp_dropout"] - 0.5,
            p["lstm_dropout"] - 0.1,
            p["weight_decay"] - 0.3,
        ]
        return 80 - 15 * float(np.square(gaps).sum())

    def shortfall(strategy):
        plan = plan_of(tmp_path, SMOOTH, strategy=strategy)
        return fmean(80 - max(map(score, search(plan, score, 25, seed))) for seed in range(8))

    assert shortfall("local") < shortfall("random") * 2 / 3


@pytest.mark.parametrize("line", ["fit_epochs: true", "pruning: {spare: 1}"])
def test_a_space_with_a_retired_key_is_refused_with_the_step_to_take(tmp_path, cli, line):
    (tmp_path / "s.yaml").write_text(f"{line}\nparameters: {{lr: [0.1, 0.2]}}")
    assert cli("spaces", "s.yaml").refused(f"`{line.partition(':')[0]}` is gone", "Delete it", "schedule")


@pytest.mark.parametrize(
    ("text", "is_lifted"),
    [
        ("base: default", True),
        ("base: bist", True),
        ("base: basic", False),
        ("base: default\nstrategy: grid", False),
        ("base: bist\nset: {epochs: 40}", False),
        ("base: {base: bist, patience: 3}", False),
    ],
)
def test_trials_lose_their_limit_on_epochs_unless_something_asks_for_a_length(tmp_path, text, is_lifted):
    plan = plan_of(tmp_path, f"{text}\nparameters: {{lr: [0.1, 0.2]}}")
    assert plan.until_level().base.epochs == (None if is_lifted else plan.base.epochs)
