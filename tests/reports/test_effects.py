"""Which settings mattered, in sweeps with planted answers."""

import math
from dataclasses import replace

import numpy as np
import pytest

from reports.statistics.effects import MIN_SUPPORT, effects_of
from tests.reports.simulations import SETTINGS, draw_sweep

PLANTED = {
    "lr": lambda params: -3 * math.log10(params["lr"] / 1e-3) ** 2,
    "dropout": lambda params: -4 * params["dropout"],
    "layers": lambda params: 1.5 * (params["layers"] == 2),
    "state": lambda params: -2 * (params["state"] == "attention"),
    "scoring": lambda params: {"dot": -2, "concat": 2}.get(params.get("scoring"), 0),
}


def sweeps(effect, trials=40, **more):
    for seed in range(20):
        found = effects_of(SETTINGS, draw_sweep(np.random.default_rng(seed), trials, effect, **more))
        yield {each.key: each for each in found.effects}


@pytest.mark.parametrize("key", PLANTED)
def test_a_planted_setting_ranks_first(key):
    first = [found[key] for found in sweeps(PLANTED[key]) if next(iter(found)) == key]
    supported = [effect for effect in first if effect.support >= MIN_SUPPORT]  # only these are stated
    assert len(first) >= 19 and sum(effect.is_clear for effect in supported) >= max(17, len(supported) - 1)


def test_an_effect_has_its_size_and_its_best_value():
    found = list(sweeps(lambda params: PLANTED["lr"](params) + PLANTED["layers"](params), trials=80))
    assert np.median([each["layers"].span for each in found]) == pytest.approx(1.5, abs=0.3)
    assert all(each["layers"].best == 2 and 5e-4 < each["lr"].best < 2e-3 for each in found)


def test_a_conditional_setting_gets_no_credit_for_its_branch():
    assert np.mean([found["scoring"].share for found in sweeps(PLANTED["state"])]) < 0.03


def test_a_slow_start_is_not_taken_for_a_bad_end():
    """One layer is 8 LAS behind at first, and so is pruned, but ends level. Dropout is worth 2 at the end."""
    found = list(sweeps(PLANTED["dropout"], trials=60, handicap=lambda params: 8 * (params["layers"] == 1)))
    assert sum(next(iter(each)) == "dropout" for each in found) >= 18
    assert np.median([each["layers"].span for each in found]) < 0.5


def test_noise_alone_seldom_makes_a_setting_matter():
    assert np.mean([each.is_clear for found in sweeps(lambda params: 0) for each in found.values()]) <= 0.06


def test_too_few_complete_trials_give_no_answer():
    assert effects_of(SETTINGS, draw_sweep(np.random.default_rng(0), 3, PLANTED["lr"])) is None


def remade(trials, change, seed=0):
    rows = draw_sweep(np.random.default_rng(seed), trials, PLANTED["layers"])
    return {each.key: each for each in effects_of(SETTINGS, [change(row) for row in rows]).effects}


@pytest.mark.parametrize("seed", range(5))
def test_settings_that_moved_together_get_no_share_and_the_others_keep_theirs(seed):
    found = remade(
        40, lambda row: replace(row, params=row.params | {"dropout": row.params["layers"] / 10}), seed
    )
    assert not any(found[key].is_separable or found[key].is_clear for key in ("layers", "dropout"))
    assert found["lr"].is_separable and found["state"].is_separable


@pytest.mark.parametrize("trials", [5, 30])
def test_a_setting_that_goes_with_the_trials_lengths_gets_no_share(trials):
    def short_under_attention(row):
        epochs = 6 if row.params["state"] == "attention" else 30
        return replace(
            row, state="complete", scores=[row.number % 3 + 80 * (1 - 0.9**n) for n in range(1, epochs + 1)]
        )

    state = remade(trials, short_under_attention)["state"]
    assert not state.is_separable and not state.is_clear


def test_with_about_as_many_settings_as_trials_none_gets_a_share():
    assert not any(
        each.is_separable for each in remade(6, lambda row: replace(row, state="complete")).values()
    )
