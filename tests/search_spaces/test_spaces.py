import math

import pytest

from parser.config.files import changed, load_config
from parser.errors import InputError
from search_spaces.files import load_plan
from search_spaces.study import Study
from search_spaces.trials import Draw
from tests.support import plan_of


def study_of(plan, seed=0):
    return Study(plan.space, plan.base, seed)


def complete(study, scores):
    params = study.draw().params
    number = len(study.trials) - 1
    study.report(number, max(scores(params) if callable(scores) else scores))
    return params


def test_quick_covers_both_state_encoders_and_draws_only_what_applies():
    plan = load_plan("quick", None, {}, with_vectors=False, strategy="tpe")
    study = study_of(plan)
    draws = [study.draw().params for _ in range(40)]
    assert changed(plan.base, draws[0]) == plan.base
    assert draws[1]["state"] == "stack-buffer"  # the first trials take turns among the choices
    assert sorted(params["state"] for params in draws[:6]) == ["stack-buffer"] * 3 + ["window"] * 3
    assert len({params["scoring"] for params in draws[:6] if "scoring" in params}) == 3
    for params in draws:
        assert set(params) == set(plan.space.parameters) & set(changed(plan.base, params).applicable())


def test_choices_ranges_lists_and_conditions(tmp_path):
    text = """
base: bist
set: {epochs: 3}
parameters:
  lr: {low: 1e-5, high: 1e-1, log: true, when: {schedule: linear}}
  schedule: [linear, constant]
  lstm_dim: {low: 50, high: 150, step: 50}
  mlp_dropout: {low: 0, high: 0.3, step: 0.1}
  mlp_layers: {choices: [[100], [256, 512]]}
  patience: [null, 3]
  exploration: [true, false]
"""
    plan = plan_of(tmp_path, text)
    assert plan.base == changed(load_config("bist"), {"epochs": 3, "vectors": "none"})
    study = study_of(plan)
    draws = [study.draw().params for _ in range(80)][1:]

    def seen(key):
        return {str(params[key]) for params in draws}

    assert seen("lstm_dim") == {"50", "100", "150"}
    assert seen("mlp_dropout") == {"0.0", "0.1", "0.2", "0.3"}
    assert seen("mlp_layers") == {"[100]", "[256, 512]"}
    assert seen("patience") == {"None", "3"}
    assert seen("exploration") == {"True", "False"}
    assert all(("lr" in params) == (params["schedule"] == "linear") for params in draws)
    rates = [params["lr"] for params in draws if "lr" in params]
    assert all(1e-5 <= lr <= 1e-1 for lr in rates) and sum(lr < 1e-3 for lr in rates) > len(rates) / 4


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ("lstm_layer: [1, 2]", "Did you mean `lstm_layers`"),
        ("lr: {low: 0.1, hihg: 1}", "Did you mean `high`"),
        ("lr: 0.1", "use `set`"),
        ("lr: []", "at least 1 item"),
        ("lr: [0.1, 1e-1]", "0.1 is given twice"),
        ("lr: {low: 0.1}", "both `low` and `high`"),
        ("lr: {low: 1, high: 0.1}", "must be below"),
        ("lr: {choices: [1], low: 1}", "not both"),
        ("mlp_dropout: {low: 0, high: 0.5, log: true}", "above 0"),
        ("mlp_dropout: {low: 0, high: 1.5}", "less than 1"),
        ("lstm_layers: {low: 1, high: 4, step: 2}", "steps of 2"),
        ("lstm_layers: {low: 1, high: 4, step: 1.5}", "steps of 1.5"),
        ("state: {low: window, high: window}", "not a number"),
        ("scoring: [dot, additive]", "cannot be 'additive'"),
        ("mlp_layers: [100, 200]", "a list, such as"),
        ("lr: {choices: [1], when: {stat: window}}", "Did you mean `state`"),
        ("lr: {choices: [1], when: {state: windows}}", "cannot be 'windows'"),
        ("state: {choices: [window], when: {scoring: dot}}", "cycle"),
        ("scoring: [dot, concat]", "nothing to search"),
        ("vectors: [none, frozen]", "needs --vectors"),
        ("keep_vectors: [1, 2]", "cannot be searched"),
        ("lr: {low: 0.1, high: 1}\nstrategy: grid", "Give `lr` choices, or a `step`"),
        ("lr: [1]\nstrategy: evolution", "'tpe', 'random', 'grid', 'one-factor' or 'portfolio'"),
        ("lr: [1]\nseeds: 2", "several seeds need"),
        ("lr: [1]\ninclude: space.yaml", "includes itself"),
        ("lr: [1]\nbase: {stat: window}", "Did you mean `state`"),
        ("epochs: {low: 1, high: 1000000000}\nstrategy: grid", "more than 5000 trials"),
    ],
)
def test_a_bad_space_is_refused_before_anything_starts(cli, tmp_path, parameters, message):
    (tmp_path / "space.yaml").write_text(f"parameters:\n  {parameters}\n")
    assert cli("sweep", "space.yaml", "--treebank", "demo").refused("space.yaml", message)
    assert not (tmp_path / "runs").exists()


def test_top_level_faults_are_named(tmp_path):
    with pytest.raises(InputError, match="Did you mean `parameters`"):
        plan_of(tmp_path, "paramters: {lr: [1]}")


def test_a_fixed_option_leaves_the_search_with_those_that_hang_on_it():
    plan = load_plan("quick", None, {"state": "window", "lr": "1e-3"}, with_vectors=False)
    assert not {"state", "lr", "scoring", "positions"} & set(plan.space.parameters)
    assert plan.base.lr == 0.001


def test_the_base_is_trial_zero_even_outside_the_space(tmp_path):
    study = study_of(plan_of(tmp_path, "parameters: {lr: {low: 0.1, high: 0.2}, lstm_dim: [7, 8]}"))
    assert complete(study, [50]) == {"lr": 0.004, "lstm_dim": 125}
    assert study.draw().params["lstm_dim"] in (7, 8)


def test_the_sampler_finds_a_planted_optimum_and_a_rebuilt_study_goes_on_alike(tmp_path):
    plan = plan_of(
        tmp_path,
        "parameters: {lr: {low: 1e-6, high: 1, log: true}, mlp_layers: [[1], [2, 2]]}",
        strategy="tpe",
    )

    def scores(params):
        return [80 - abs(math.log10(params["lr"]) + 5)]

    study, rebuilt = study_of(plan), study_of(plan)
    draws = [complete(study, scores) for _ in range(40)]
    assert sum(1e-6 < params["lr"] < 1e-4 for params in draws[20:]) >= 14  # random search: about 7
    for number, params in enumerate(draws):
        rebuilt.adopt(Draw(params, 0))
        rebuilt.report(number, max(scores(params)))
    assert rebuilt.draw().params == study.draw().params not in draws[:6]
