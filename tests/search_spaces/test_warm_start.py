"""A sweep that starts from an older one's results."""

import math
from statistics import median

import pytest

from parser.config.files import changed
from search_spaces.study import Study
from search_spaces.warm_start import Outcome, carry_over
from tests.support import plan_of, trials_of, write_space

NARROW = (
    "parameters: {lr: {low: 1e-4, high: 1, log: true}, mlp_dropout: {low: 0, high: 0.9}, lstm_layers: [1, 2]}"
)
WIDER = NARROW.replace("[1, 2]", "[1, 2, 3, 4], clip_at: {low: 0.1, high: 50, log: true}")


def las(params):
    return 80 - 4 * math.log10(params["lr"] / 0.05) ** 2 - 30 * (params["mlp_dropout"] - 0.7) ** 2


def search(study, trials, bonus=0.0):
    drawn = []
    for _ in range(trials):
        drawn.append(study.draw().params)
        study.report(len(study.trials) - 1, las(drawn[-1]) + bonus)
    return drawn


@pytest.fixture
def older(tmp_path):
    plan = plan_of(tmp_path, NARROW)
    drawn = search(Study(plan.space, plan.base, 0), 40)
    return plan.space, [Outcome(changed(plan.base, p), True, [las(p)], comparable=False) for p in drawn]


@pytest.mark.parametrize(("strategy", "bonus"), [("tpe", 0), ("tpe", 15), ("local", 15)])
def test_the_search_starts_where_the_older_one_ended_even_if_scores_shift(tmp_path, older, strategy, bonus):
    plan = plan_of(tmp_path, NARROW, strategy=strategy)
    warm_start = carry_over("old", *older, plan.space, plan.base)
    shift = warm_start.shift([(params, las(params) + bonus) for params in warm_start.leaders()])
    assert shift == pytest.approx(bonus)
    warm, cold = [], []
    for seed in range(1, 6):
        study = Study(plan.space, plan.base, seed)
        study.start_from(warm_start, shift)
        drawn = search(study, 10, bonus)
        assert las(drawn[1]) == max(outcome.scores[0] for outcome in older[1])
        warm += map(las, drawn[4:])
        cold += map(las, search(Study(plan.space, plan.base, seed), 10, bonus)[4:])
    assert median(warm) > median(cold) + 3


def test_what_a_wider_space_adds_is_tried_first(tmp_path, older):
    plan = plan_of(tmp_path, WIDER)
    warm_start, study = carry_over("old", *older, plan.space, plan.base), Study(plan.space, plan.base, 1)
    assert set(warm_start.widened) == {"lstm_layers", "clip_at"} and len(warm_start.trials) == 40
    study.start_from(warm_start, 0)
    drawn = search(study, 10)[4:]
    assert {params["lstm_layers"] for params in drawn} >= {3, 4}
    assert max(p["clip_at"] for p in drawn) > 10 * min(p["clip_at"] for p in drawn)


def test_a_narrower_space_takes_only_the_results_inside_it(tmp_path, older):
    plan = plan_of(tmp_path, NARROW.replace("high: 0.9", "high: 0.5"))
    kept = carry_over("old", *older, plan.space, plan.base).trials
    assert len(kept) == sum(outcome.config.mlp_dropout <= 0.5 for outcome in older[1]) < 40


def test_a_warm_sweep_repeats_only_the_leaders_and_needs_the_older_no_more(without_ray, cli, small, tmp_path):
    def sweep(name, parameters, *more):
        space = write_space(tmp_path, parameters)
        return cli("sweep", space, "--treebank", small, "--epochs", 2, "--name", name, *more)

    assert sweep("old", "{lstm_dim: [16, 4, 6, 8, 10, 12]}", "--trials", 6).code == 0
    old = sorted(trials_of(tmp_path / "runs" / "old"), key=lambda trial: -trial.best_las)
    wider, warm = "{lstm_dim: [16, 4, 6, 8, 10, 12, 20, 24]}", ["--warm-start", "runs/old"]
    assert sweep("no", wider, *warm, "--strategy", "grid").refused("fixed list")
    assert sweep("no", "{lstm_dim: [30, 40]}", *warm).refused("no complete trial")
    assert sweep("no", wider, *warm, "--holdout", 0.5).refused("would set aside")
    assert sweep("no", wider, "--warm-start", "runs").refused("not a sweep folder")
    assert "Starting from 6 of the 6 results" in sweep("new", wider, *warm, "--trials", 2).err

    (tmp_path / "runs" / "old").rename(tmp_path / "gone")
    trials = cli("resume", "runs/new", "--trials", 8, "--json").json["trials"]
    assert {t["params"]["lstm_dim"] for t in trials} == {16, 20, 24, *(t.config.lstm_dim for t in old[:3])}
    assert old[0].best_las in [trial["score"] for trial in trials[:2]]
