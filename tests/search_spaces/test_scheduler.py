"""Which trial goes on, by the curves alone."""

import math

import pytest

from search_spaces.scheduler import Curve, Scheduler, first_rung


def flat(score, steps, **more):
    return Curve(range(1, steps + 1), [score] * steps, **more)


def scheduler_of(*curves):
    scheduler = Scheduler(first_rung=2)
    for number, curve in enumerate(curves):
        scheduler.report(number, curve)
    return scheduler


def promoted(scheduler):
    return [number for number in scheduler.curves if scheduler.is_promoted(number)]


def test_a_rung_keeps_three_leaders_or_a_third_and_judges_nothing_below_it():
    assert promoted(scheduler_of(*(flat(score, 2) for score in (5, 1, 4, 2, 3)), flat(0, 1))) == [0, 2, 4, 5]
    assert promoted(scheduler_of(*(flat(score, 2) for score in range(15)))) == [10, 11, 12, 13, 14]
    assert promoted(scheduler_of(*[flat(0, 2)] * 6)) == [0, 1, 2]


def test_a_paused_trial_is_promoted_once_enough_worse_ones_have_come():
    scheduler = scheduler_of(*(flat(score, 2) for score in (90, 80, 70, 60)))
    for number in range(4, 12):
        assert not scheduler.is_promoted(3)
        scheduler.report(number, flat(10, 2))
    assert scheduler.is_promoted(3)


def test_a_trial_is_compared_with_what_the_others_had_after_as_much_work():
    late = [Curve(range(1, 9), [10 * step for step in range(1, 9)])] * 3
    assert scheduler_of(*late, flat(27, 2)).is_promoted(3)
    assert not scheduler_of(*late, flat(27, 6)).is_promoted(3)
    assert not scheduler_of(*late, Curve([1], [30], step_work=4)).is_promoted(3)
    assert scheduler_of(*late, Curve([1, 2, 3, 4], [6, 12, 17, 22], step_work=0.5)).is_promoted(3)


def test_a_trial_that_is_behind_but_rising_fast_goes_on():
    level = [flat(50, 2)] * 3
    assert promoted(scheduler_of(*level, Curve([1, 2], [20, 45]), Curve([1, 2], [44, 45]))) == [0, 1, 3]


def test_a_promoted_trial_goes_on_to_its_next_rung_whatever_comes_after_it():
    leaders = [flat(90, 6)] * 3
    assert promoted(scheduler_of(*leaders, flat(1, 3), flat(1, 4), flat(1, 5), flat(1, 6))) == [0, 1, 2, 4, 5]


def test_a_proven_config_passes_the_first_rung_and_later_ones_while_it_is_within_reach():
    proven = [flat(score, steps, is_proven=True) for score, steps in [(1, 2), (89, 6), (88, 6)]]
    assert promoted(scheduler_of(*[flat(90, 6)] * 3, *proven, flat(89, 6))) == [0, 1, 2, 3, 4]


def test_spared_trials_and_those_of_another_bracket_are_not_paused():
    leaders = [flat(90, 2)] * 3
    assert promoted(
        scheduler_of(*leaders, flat(1, 2, is_spared=True), flat(1, 2), flat(1, 2, bracket="b"))
    ) == [0, 1, 2, 3, 5]


def test_the_furthest_leader_comes_first_and_then_the_one_closest_to_promotion():
    scheduler = scheduler_of(flat(90, 3), flat(80, 5), flat(85, 2), flat(10, 3), flat(70, 2))
    assert [scheduler.first_of(free) for free in ([0, 1, 2, 3, 4], [2, 3, 4], [3, 4], [])] == [1, 2, 4, None]


def test_catching_up_takes_what_the_best_trial_took_to_come_near_its_score():
    best = Curve(range(1, 7), [40, 70, 79, 79.5, 80, 80], step_seconds=10)
    assert scheduler_of(flat(50, 9, step_seconds=1), best).seconds_to_catch_up() == 30
    assert scheduler_of(Curve()).seconds_to_catch_up() == 0


@pytest.mark.parametrize(
    ("words", "warmup", "most", "epochs"),
    [
        (200_000, 0.1, math.inf, 2),
        (25_000, 1, math.inf, 6),
        (500, 1, math.inf, 15),
        (500, 0, 6, 3),
        (500, 5, 6, 10),
    ],
)
def test_the_first_rung_follows_the_data_the_limit_and_the_warm_up(words, warmup, most, epochs):
    assert first_rung(words, warmup, most) == epochs
