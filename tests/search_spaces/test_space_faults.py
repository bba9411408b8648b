"""Spaces and configs that come from other tools, ask for too much, or could have no effect."""

import math

import pytest

import arcsweep
from parser.config.documents import shipped_names
from search_spaces.includes import SHIPPED
from search_spaces.study import Study
from tests.support import INPUTS, plan_of, tiny_config, tiny_trainer

KINDS = INPUTS / "kinds"
LAUGHS = "a0: &a0 [x, x, x, x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(12))
MERGES = "a0: &a0 {x: 1}\n" + "".join(f"a{n + 1}: &a{n + 1} {{<<: [{f'*a{n}, ' * 9}]}}\n" for n in range(9))


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ((KINDS / "space-min-max.yaml").read_text(), "`low` and `high`"),
        ((KINDS / "space-python-None.yaml").read_text(), "`null`"),
        ("method: bayes\nparameters: {lr: [1, 2]}", "`strategy`"),
        ("strategy: bayes\nparameters: {lr: [1, 2]}", "`tpe`"),
        ("num_samples: 5\nparameters: {lr: [1, 2]}", "`trials`"),
        ("parameters: {lr: {values: [1, 2]}}", "`choices`"),
        ("parameters: {lr: {lower: 1, upper: 2}}", "`low` and `high`"),
        ("parameters: {scoring: [dot, concat]}", "Set `state` to universal"),
        ("parameters: {scoring_dim: [8, 16]}", "Set `state` to universal"),
        ("set: {lstm_layers: 1}\nparameters: {lstm_dropout: [0, 0.1]}", "to a number from 2 to 12."),
        ("set: {exploration: false}\nparameters: {margin: [1, 2]}", "Set `loss` to margin, or `exploration`"),
        (
            "strategy: grid\nset: {error_states: true}\n"
            "parameters: {loss: [margin], epochs: {low: 1, high: 1e9}, lstm_dim: {low: 1, high: 4096}}",
            "cannot work: `error_states`",
        ),
    ],
)
def test_a_faulty_space_is_told_what_to_write(cli, tmp_path, text, advice):
    (tmp_path / "s.yaml").write_text(text)
    assert cli("spaces", "s.yaml").refused(advice)


def test_an_option_without_effect_beside_others_is_told_what_to_set(cli, tmp_path):
    (tmp_path / "s.yaml").write_text("parameters: {scoring: [dot, concat], lr: [1, 2]}")
    done = cli("spaces", "s.yaml", "--json")
    assert list(done.json["spaces"][0]["parameters"]) == ["lr"] and "Set `state` to" in done.err


def test_a_whole_number_may_have_an_exponent(cli):
    [space] = cli("spaces", KINDS / "space-integer-1e3.yaml", "--json").json["spaces"]
    assert [(type(value), value) for value in space["parameters"]["batch_words"]["choices"]] == [
        (int, 1000),
        (int, 2000),
    ]
    assert cli("spaces", "quick", "--set", "batch_words=1.25e1").refused("integer")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("lr: " + "[" * 2000 + "]" * 2000, "nested"),
        ("".join(f"{' ' * n}a:\n" for n in range(500)), "nested"),
        (LAUGHS, "aliases"),
        (MERGES, "aliases"),
        ("lr: &a [*a]", "inside its own value"),
        ("lr: [" + "1, " * 5000 + "]", "`lr` cannot be"),
        ("# padding\n" * 30_000, "too large"),
    ],
    ids=lambda value: value[:12],
)
def test_yaml_past_the_limits_gets_a_short_refusal(cli, tmp_path, text, cause):
    (tmp_path / "c.yaml").write_text(text)
    refusal = cli("train", "c.yaml", "--treebank", "demo", "--out", "m")
    assert refusal.refused("c.yaml", cause) and len(refusal.err) < 300


def test_includes_that_expand_are_refused(cli, tmp_path):
    for n in range(40):
        (tmp_path / f"{n}.yaml").write_text(f"include: [{n + 1}.yaml, {n + 1}.yaml]")
    (tmp_path / "40.yaml").write_text("parameters: {lr: [1, 2]}")
    assert cli("spaces", "0.yaml").refused("more than 100 files")


def test_a_network_too_large_for_memory_is_refused_before_it_is_made(cli, tmp_path):
    huge = ["--set", "encoder=transformer", "--set", "transformer_dim=4096", "--set", "transformer_layers=48"]
    for command in (["train", "--out", "m"], ["sweep"], ["final", "default", "--out", "f"]):
        assert cli(*command, "--treebank", "demo", *huge).refused("too large", "GiB")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"exploration": False},
        {"system": "arc-standard"},
        {"error_states": True},
        {"loss": "margin", "exploration": False},
    ],
)
def test_margin_counts_as_having_an_effect_just_where_it_changes_training(corpus, options):
    losses = []
    for margin in (1, 50):
        trainer = tiny_trainer(
            corpus, margin=margin, exploration_start=1, exploration_probability=1, **options
        )
        trainer.run_epoch()
        losses.append(trainer.history[0].loss)
    assert ("margin" in tiny_config(**options).applicable()) == (losses[0] != losses[1])


# Those of `auto` lie around its portfolio
@pytest.mark.parametrize("name", [name for name in shipped_names(SHIPPED) if not name.startswith("auto")])
def test_shipped_ranges_lie_around_their_base(name):
    for key, each in arcsweep.spaces(name, draws=0)["spaces"][0]["parameters"].items():
        if "choices" in each:
            assert each["base"] in each["choices"], key
        else:
            low, base, high = (
                math.log(each[k]) if each.get("log") else each[k] for k in ("low", "base", "high")
            )
            assert 0.25 <= (base - low) / (high - low) <= 0.75, key


def test_a_rebuilt_study_draws_what_an_unbroken_one_does(tmp_path):
    plan = plan_of(
        tmp_path, "parameters: {lr: {low: 1e-4, high: 1, log: true}, mlp_dropout: {low: 0, high: 0.9}}"
    )

    def tell(study, number, draw):
        study.report(number, 50 - abs(math.log(draw.params["lr"]) + 4) - draw.params["mlp_dropout"])

    unbroken, draws = Study(plan.space, plan.base, 0), []
    for number in range(18):
        rebuilt = Study(plan.space, plan.base, 0)
        for earlier, draw in enumerate(draws):
            rebuilt.adopt(draw)
            tell(rebuilt, earlier, draw)
        draws.append(unbroken.draw())
        assert rebuilt.draw() == draws[-1]
        tell(unbroken, number, draws[-1])
