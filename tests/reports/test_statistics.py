"""Intervals and verdicts, in seeded simulations whose truth is known."""

import numpy as np
import pytest

from benchmarks.confirm_errors import WORLDS, World, coverage, draw_counts, false_calls, power, rate
from reports.records import Base, Baseline
from reports.statistics import differences
from reports.statistics.confirmation import conclude, with_verdict
from reports.statistics.differences import difference, paired_bootstrap
from reports.statistics.verdicts import dropped_early

RUNS = 1000
BASELINE = Baseline(base=Base(config="default", changes={}))


@pytest.mark.parametrize("seeds", [3, 5])
@pytest.mark.parametrize("world", WORLDS)
def test_intervals_cover_the_true_gap_about_95_times_in_100(world, seeds):
    assert 0.925 <= coverage(WORLDS[world], seeds, RUNS) <= 0.99  # the sentences' own interval is a floor


def test_seeds_alone_or_sentences_alone_would_not_cover():
    def covered(rng, world, by):
        counts, words, _ = draw_counts(rng, world, [0, 0], 5)
        if by == "seeds":
            a, b = (100 * right.sum(1) / words.sum() for right in counts.values())
            return abs(b.mean() - a.mean()) <= 2.31 * np.sqrt((a.var(ddof=1) + b.var(ddof=1)) / 5)
        low, high = difference(*(right.mean(0, keepdims=True) for right in counts.values()), words).interval
        return low <= 0 <= high

    assert rate(lambda rng: covered(rng, World(0, 0.2), "seeds"), 200) < 0.85
    assert rate(lambda rng: covered(rng, World(0.8), "sentences"), 200) < 0.85


@pytest.mark.parametrize(
    ("world", "configs", "seeds", "spreads"),
    [
        *((world, 4, 5, None) for world in WORLDS),
        ("lucky seeds too", 2, 5, None),
        pytest.param("lucky seeds too", 7, 8, None, marks=pytest.mark.long),
        ("lucky seeds too", 4, 5, [1, 1, 1, 4]),
    ],
)
def test_equal_configs_are_seldom_called_different(world, configs, seeds, spreads):
    assert false_calls(WORLDS[world], configs, seeds, RUNS, spreads) <= 0.05


@pytest.mark.parametrize("world", ["luck on sentences", "lucky seeds too"])
@pytest.mark.parametrize(("gaps", "pair"), [([0, 2.5], (0, 1)), ([2.5, 0], (1, 0)), ([0, 0, 2.5], (1, 2))])
def test_a_gap_of_two_and_a_half_seed_deviations_is_found(world, gaps, pair):
    assert power(WORLDS[world], gaps, *pair, RUNS) >= 0.8


def test_a_candidate_far_behind_is_dropped_early_but_never_the_base():
    counts, words, _ = draw_counts(np.random.default_rng(0), World(), [-12, 0, -12, 0], 5)
    assert dropped_early(counts, words, 5, base=0) == {2: 3}
    assert dropped_early(counts | {3: counts[3][:2]}, words, 5, base=0) == {}  # the look waits for it
    found = with_verdict(conclude(counts | {2: counts[2][:3]}, words, range(5), "holdout", {}), BASELINE)
    assert [c.state for c in found.candidates] == ["complete"] * 3 + ["dropped"]
    assert "It beats the base config" in found.verdict and "It is ahead of trial 2" in found.verdict
    assert f"cannot be told apart from trial {4 - found.winner}" in found.verdict
    assert "optimistic" not in found.verdict


def test_configs_with_the_very_same_parses_cannot_be_told_apart():
    right, words = np.tile([3.0, 4, 9], (3, 1)), np.array([5, 6, 9])
    found = with_verdict(conclude({0: right, 4: right}, words, range(3), "dev", {}), BASELINE)
    assert found.winner == 0 and found.differences[0].interval == (0, 0) and found.differences[0].p_value == 1
    assert "cannot be told apart from trial 4" in found.verdict and "optimistic" in found.verdict


def test_the_paired_bootstrap_covers_and_keeps_its_level(monkeypatch):
    monkeypatch.setattr(differences, "RESAMPLES", 500)
    rng, covered, called = np.random.default_rng(0), [], []
    for _ in range(400):
        counts, words, _ = draw_counts(rng, World(), [0, 0], 1)
        found = paired_bootstrap(counts[0][0], counts[1][0], words)
        covered.append(found.interval[0] <= 0 <= found.interval[1])
        called.append(found.p_value <= 0.05)
    assert 0.92 <= np.mean(covered) <= 0.98 and 0.02 <= np.mean(called) <= 0.075


def test_compare_tests_two_files(cli, demo, model, tmp_path):
    gold = demo / "demo-ud-dev.conllu"
    (tmp_path / "a").write_text(cli("parse", model, gold).out)
    las = cli("eval", gold, "a", "--json").json["las"]
    result = cli("compare", gold, "a", gold, "--json").json
    assert (result["las_a"], result["las_b"]) == (pytest.approx(las), 100)
    assert (
        0 < result["interval"][0] < result["difference"] < result["interval"][1] and result["p_value"] < 0.001
    )
    turned = cli("compare", gold, gold, "a", "--json").json
    assert turned["interval"] == pytest.approx([-end for end in reversed(result["interval"])])
    same = cli("compare", gold, "a", "a", "--json").json
    assert (same["difference"], same["interval"], same["p_value"]) == (0, [0, 0], 1)
    assert "B is better" in cli("compare", gold, "a", gold).out
    assert "cannot be told apart" in cli("compare", gold, "a", "a").out
    assert cli("compare", gold, "a", demo / "demo-ud-test.conllu").refused("same words")


def test_two_seeds_that_agree_by_luck_make_no_interval_narrower_than_the_sentences_do():
    rng, words = np.random.default_rng(0), np.full(60, 10.0)
    for _ in range(50):
        a, b = (np.array([right, rng.permutation(right)]) for right in rng.binomial(10, 0.7, (2, 60)))
        low, high = difference(a, b, words).interval
        resampled = paired_bootstrap(a.mean(0), b.mean(0), words).interval
        assert high - low > 0.97 * (resampled[1] - resampled[0])
