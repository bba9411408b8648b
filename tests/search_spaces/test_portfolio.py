"""The strategy `portfolio`, and pruning by schedule."""

from collections import Counter
from itertools import combinations
from statistics import fmean

import numpy as np
import pytest

from benchmarks.portfolio.derive import derive
from benchmarks.portfolio.record import candidates
from parser.config.files import changed
from search_spaces.files import load_plan
from search_spaces.strategies.portfolio import learned
from search_spaces.study import Study
from search_spaces.trials import Allowance, Draw
from tests.support import plan_of

AUTO = load_plan("auto", None, {}, with_vectors=False)
SMOOTH = """
parameters:
  lr: {low: 1e-3, high: 0.1, log: true}
  mlp_dropout: {low: 0, high: 0.8}
  lstm_dropout: {low: 0, high: 0.8}
  weight_decay: {low: 0, high: 1}
"""


def search(plan, score, trials, seed=0, seconds=lambda params: 1.0, allowance=None):
    study, draws = Study(plan.space, plan.base, seed), []
    for number in range(trials):
        study.adopt(draw := study.propose(allowance))
        study.report(number, [score(draw)], seconds(draw.params))
        study.end(number, "complete")
        draws.append(draw)
    return draws


def test_the_shipped_entries_are_among_the_candidates():
    for name, entry in learned().entries.items():
        assert (
            changed(AUTO.base, entry.changes).identity() == changed(AUTO.base, candidates()[name]).identity()
        )


def test_a_derived_portfolio_starts_with_the_best_pair_that_fits_the_time():
    runs = {
        name: {"cpu_seconds": 1, "dev_las_by_epoch": [71 if "graph" in name else 70]} for name in candidates()
    }
    pairs = {" ".join(pair): 72 for pair in combinations(runs, 2)}
    pairs |= {"medium medium-graph": 73, "medium-150 medium-150-graph": 75}
    by_time = derive([{"runs": runs, "pairs": pairs}]).by_time
    assert by_time[40][:2] == ["medium-graph", "medium"]
    assert by_time[300][:2] == ["medium-150-graph", "medium-150"]


def test_every_candidate_lies_in_the_space():
    for changes in candidates().values():
        assert all(AUTO.space.parameters[key].contains(value) for key, value in changes.items())


@pytest.mark.parametrize("time", learned().by_time)
def test_it_starts_with_the_entries_for_the_time_even_while_they_are_pending(time):
    study, pending = Study(AUTO.space, AUTO.base, 0), []
    study.draw()
    least = {"lemma_loss": 0.15, "morphology_loss": 0.1}  # the base's are below the space's
    for name in learned().by_time[time]:
        pending.append(study.propose(Allowance(2.0 * time, 2.0), pending))
        entry = changed(AUTO.base, least | learned().entries[name].changes)
        assert changed(AUTO.base, pending[-1].params).identity() == entry.identity()
    assert study.propose(Allowance(2.0 * time, 2.0), pending) not in pending


def test_an_entry_that_was_cut_short_is_tried_again_only_with_much_more_time():
    study = Study(AUTO.space, AUTO.base, 0)
    study.draw()
    first = study.propose(Allowance(600, 1.0))
    study.adopt(first._replace(params=first.params | {"epochs": first.params["epochs"] // 3}))
    assert study.propose(Allowance(600, 1.0)) == first
    study.adopt(first._replace(params=first.params | {"epochs": first.params["epochs"] - 5}))
    assert study.propose(Allowance(600, 1.0)).params | {"epochs": 0} != first.params | {"epochs": 0}


def test_over_an_encoder_every_trial_but_the_base_reads_it_and_grafts():
    plan = load_plan("auto-pretrained", None, {}, with_vectors=False)
    base, *others = [changed(plan.base, draw.params) for draw in search(plan, lambda draw: 0, 4)]
    assert base.identity() == AUTO.base.identity()
    assert all(c.applicable()["pretrained_depth"] == 0.75 and c.applicable()["grafting"] for c in others)


def test_draws_from_auto_stay_in_the_space_and_reach_attention():
    rng = np.random.default_rng(0)
    draws = search(AUTO, lambda draw: rng.normal(80, 0.4), 25)[1:]
    assert all(AUTO.space.parameters[k].contains(v) for draw in draws for k, v in draw.params.items())
    assert any({"scoring", "positions"} <= draw.params.keys() for draw in draws)


def test_it_climbs_further_than_random_draws(tmp_path):
    def score(draw):
        p = draw.params
        gaps = [
            np.log10(p["lr"] / 0.02) / 2,
            p["mlp_dropout"] - 0.5,
            p["lstm_dropout"] - 0.1,
            p["weight_decay"] - 0.3,
        ]
        return 80 - 15 * float(np.square(gaps).sum())

    def shortfall(strategy):
        plan = plan_of(tmp_path, SMOOTH, strategy=strategy)
        return fmean(80 - max(map(score, search(plan, score, 25, seed))) for seed in range(4))

    assert shortfall("portfolio") < shortfall("random") / 2


@pytest.mark.parametrize("dear", ["high", "low"])
def test_of_equal_gains_it_takes_the_cheaper(tmp_path, dear):
    plan, slope = plan_of(tmp_path, SMOOTH, strategy="portfolio"), 6 if dear == "high" else -6
    draws = search(plan, lambda draw: 80, 30, seconds=lambda params: np.exp(slope * params["mlp_dropout"]))
    late = fmean(draw.params["mlp_dropout"] for draw in draws[15:])
    assert late < 0.25 if dear == "high" else late > 0.55


def test_close_leaders_get_fresh_seeds_and_one_far_ahead_needs_none(tmp_path):
    plan = plan_of(tmp_path, SMOOTH, strategy="portfolio")
    close = search(plan, lambda draw: 80 + draw.params["lr"], 18, seed=4)
    assert {5} <= {draw.seed for draw in close} <= {4, 5, 6}
    assert max(Counter(str(draw) for draw in close).values()) == 1
    assert all(Draw(draw.params, 4) in close[:n] for n, draw in enumerate(close) if draw.seed > 4)
    scores = iter(range(0, 90, 5))
    assert {draw.seed for draw in search(plan, lambda draw: next(scores), 18)} == {0}


def test_a_lucky_leader_is_found_out(tmp_path):
    plan = plan_of(tmp_path, "parameters: {lstm_dim: [125, 64, 32, 16]}", strategy="portfolio")
    study, true = Study(plan.space, plan.base, 0), {125: 80.0, 64: 79.7, 32: 70.0, 16: 60.0}
    while draw := study.draw():
        luck = 0.5 if (draw.params["lstm_dim"], draw.seed) == (64, 0) else 0
        study.report(len(study.trials) - 1, [true[draw.params["lstm_dim"]] + luck])
        study.end(len(study.trials) - 1, "complete")
    scores = {dim: [t.score for t in study.trials if t.draw.params["lstm_dim"] == dim] for dim in true}
    assert fmean(scores[125]) > fmean(scores[64]) and len(scores[32]) == 1


def rising(top, epochs):
    """A curve whose shape follows its schedule, as under a falling learning rate."""
    return [top - 10 * (1 - epoch / epochs) for epoch in range(1, epochs + 1)]


def epochs_survived(tmp_path, by, top, epochs, seconds, seed=0):
    text = f"pruning: {{by: {by}, spare: 0}}\nparameters: {{epochs: {{low: 5, high: 100}}}}"
    plan = plan_of(tmp_path, text)
    study = Study(plan.space, plan.base, 0)
    for number, length in enumerate([19, 20, 21]):
        study.adopt(Draw({"epochs": length}, 0))
        study.report(number, rising(80, length), 1.0)
        study.end(number, "complete")
    study.adopt(Draw({"epochs": epochs}, seed))
    for done in range(1, epochs):
        study.report(3, rising(top, epochs)[:done], seconds)
        if study.should_prune(3, epochs):
            return done
    return epochs


def test_pruning_by_schedule_keeps_a_long_run_whose_gain_comes_late(tmp_path):
    assert epochs_survived(tmp_path, "epoch", 82, 60, 1.0) == 15
    assert epochs_survived(tmp_path, "schedule", 82, 60, 1.0) == 60
    assert epochs_survived(tmp_path, "schedule", 78, 60, 1.0) == 15


def test_pruning_by_schedule_spares_what_is_cheaper_than_its_betters_and_any_repeat(tmp_path):
    assert epochs_survived(tmp_path, "schedule", 78, 60, 0.1) == 60
    assert epochs_survived(tmp_path, "schedule", 78, 60, 1.0, seed=1) == 60


def test_fitting_epochs_needs_their_range(tmp_path, cli):
    (tmp_path / "s.yaml").write_text("fit_epochs: true\nparameters: {lr: [0.1, 0.2]}")
    assert cli("spaces", "s.yaml").refused("`fit_epochs` needs a range")
