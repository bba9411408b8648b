"""Which trials a space leads to, and the shipped spaces."""

from collections import Counter

import numpy as np
import pytest
import torch

from orchestration.store.records import Trial, best_trial
from parser.config.files import changed
from parser.config.schema import Config
from parser.training.trainer import Trainer
from search_spaces.files import load_plan
from search_spaces.strategies import STRATEGIES
from search_spaces.study import Study
from tests.support import epoch_with, plan_of

SPACE = """
parameters:
  state: [window, universal, finished]
  scoring: [concat, learned]
  lr: {low: 0.004, high: 0.008, step: 0.004}
"""
GRID = {
    (*attention, lr)
    for attention in [
        ("window", None),
        ("universal", "concat"),
        ("universal", "learned"),
        ("finished", "concat"),
    ]
    for lr in (0.004, 0.008)
}


def all_draws(plan, seed=0):
    return list(iter(Study(plan.space, plan.base, seed).draw, None))


def cell(draw):
    return draw.params["state"], draw.params.get("scoring"), draw.params["lr"]


@pytest.mark.parametrize("strategy", ["grid", "local", "random", "tpe"])
def test_each_config_that_can_work_comes_once_and_the_base_first(tmp_path, strategy):
    plan = plan_of(tmp_path, SPACE, strategy=strategy)
    cells = [cell(draw) for draw in all_draws(plan)]
    assert cells[0] == ("window", None, 0.004)
    assert Counter(cells) == Counter(GRID) and plan.trials == 8


def test_one_factor_changes_one_option_and_only_what_switches_it_on(tmp_path):
    assert Counter(
        cell(draw) for draw in all_draws(plan_of(tmp_path, SPACE + "strategy: one-factor"))
    ) == Counter(
        [
            ("window", None, 0.004),
            ("window", None, 0.008),
            ("universal", "concat", 0.004),
            ("universal", "learned", 0.004),
            ("finished", "concat", 0.004),
        ]
    )


def test_a_grid_repeats_over_seeds_and_resumes_where_it_was(tmp_path):
    plan = plan_of(tmp_path, SPACE + "strategy: grid\nseeds: 2")
    draws = all_draws(plan, seed=5)
    assert plan.trials == 16 and [draw.seed for draw in draws] == [5] * 8 + [6] * 8
    assert [draw.params for draw in draws[:8]] == [draw.params for draw in draws[8:]]
    rebuilt = Study(plan.space, plan.base, 5)
    for draw in draws[:11]:
        rebuilt.adopt(draw)
    assert list(iter(rebuilt.draw, None)) == draws[11:]


def test_configs_that_differ_only_in_what_has_no_effect_are_one(tmp_path):
    text = "strategy: grid\nparameters: {mlp_dropout: [0.25, 0.5], label_mlp_dropout: [null, 0.25]}"
    assert plan_of(tmp_path, text).trials == 3


def test_a_range_that_runs_out_of_readable_values_ends(tmp_path):
    draws = all_draws(plan_of(tmp_path, "parameters: {lr: {low: 0.1, high: 0.102}}"))
    assert sorted(draw.params["lr"] for draw in draws) == [0.004, 0.1, 0.101, 0.102]


def test_random_search_ignores_the_scores(tmp_path):
    plan = plan_of(tmp_path, "strategy: random\nparameters: {lr: {low: 1e-6, high: 1, log: true}}")
    told, untold = (Study(plan.space, plan.base, 0) for _ in range(2))
    for number in range(15):
        draw = told.draw()
        assert draw == untold.draw()
        told.report(number, draw.params["lr"])


def test_the_best_config_has_the_best_mean_over_its_seeds():
    def trial(number, lr, las):
        epoch = epoch_with(las=las)
        fixed = {"params": {}, "seed": number // 2, "versions": {}, "state": "complete"}
        return Trial(number=number, config=Config(lr=lr), history=[epoch], **fixed)

    assert best_trial([trial(0, 1, 80), trial(1, 2, 75), trial(2, 1, 60), trial(3, 2, 76)]).number == 1


def test_a_space_includes_others_and_overrides_them(tmp_path):
    (tmp_path / "parts").mkdir()
    (tmp_path / "parts" / "a.yaml").write_text("include: b.yaml\nparameters: {lstm_layers: [4, 5]}")
    (tmp_path / "parts" / "b.yaml").write_text("base: bist\nparameters: {lr: [1, 2], beta2: [0.9]}")
    plan = plan_of(tmp_path, "include: [capacity, parts/a.yaml]\nset: {beta2: 0.5}\nparameters: {lr: [3]}")
    choices = {key: parameter.choices for key, parameter in plan.space.parameters.items()}
    assert choices["lstm_layers"] == [4, 5] and choices["lr"] == [3] and 256 in choices["lstm_dim"]
    assert "beta2" not in choices and plan.base.beta2 == 0.5 and plan.base.loss == "cross-entropy"


@pytest.mark.long
def test_200_draws_from_full_each_build_and_take_a_training_step(corpus):
    plan = load_plan("full", None, {}, with_vectors=False)
    study, rng, seen = Study(plan.space, plan.base, 0), np.random.default_rng(0), set()
    for _ in range(200):
        params = study.draw().params
        config = changed(plan.base, params)
        assert set(params) == set(plan.space.parameters) & set(config.applicable())
        trainer = Trainer(config, corpus, 0, torch.device("cpu"))
        assert trainer.train_on([np.arange(2)], rng, lambda words: None) > 0
        assert all(state["step"] == 1 for state in trainer.optimizer.state.values())
        assert len(trainer.optimizer.state) == len(trainer.parameters)
        assert all(parameter.sum().isfinite() for parameter in trainer.parameters)
        seen |= {(key, str(value)) for key, value in params.items()}
    assert seen == {(key, str(value)) for key, p in plan.space.parameters.items() for value in p.choices}


def test_draws_from_the_arc_standard_space_each_train_and_parse(corpus):
    plan = load_plan("arc-standard", None, {}, with_vectors=False)
    study = Study(plan.space, plan.base, 0)
    for _ in range(12):
        trainer = Trainer(changed(plan.base, study.draw().params), corpus, 0, torch.device("cpu"))
        trainer.run_epoch()
        assert trainer.history[0].loss > 0 and trainer.history[0].tag_accuracy > 90


def test_spaces_lists_and_explains(cli):
    listed = {space["name"]: space for space in cli("spaces", "--json").json["spaces"]}
    assert set(listed) == {
        "arc-standard",
        "attention",
        "auto",
        "auto-pretrained",
        "capacity",
        "encoders",
        "full",
        "inputs",
        "positions",
        "quick",
        "regularization",
    }
    assert listed["attention"]["trials"] == 1 + 4 * (1 + 6 + 4 * 5)
    assert listed["positions"]["parameters"]["state"]["base"] == "stack-buffer"
    thesis = listed.keys() - {"arc-standard", "auto", "auto-pretrained", "inputs"}
    assert all(set(listed[name]["parameters"]) <= set(listed["full"]["parameters"]) for name in thesis)
    assert "regularization" in cli("spaces").out
    explained = cli("spaces", "quick", "--draws", 3).out
    assert "lr: 0.004 to 0.02, log scale" in explained and "Only where state is one of" in explained
    assert explained.partition("Sample draws:")[2].count("lr=") == 3
    assert cli("spaces", "atention").refused("attention")


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_every_strategy_starts_at_the_base_repeats_nothing_and_follows_its_seed(tmp_path, strategy):
    plan = plan_of(tmp_path, SPACE, strategy=strategy)
    cells = [cell(draw) for draw in all_draws(plan, seed=3)]
    assert cells[0] == ("window", None, 0.004) and len(set(cells)) == len(cells) == plan.trials
    assert set(cells) <= GRID and cells == [cell(draw) for draw in all_draws(plan, seed=3)]
