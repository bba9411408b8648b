"""How a search chooses among encoders, vectors and further treebanks."""

import pytest

from parser.config.files import changed
from search_spaces.files import load_plan
from search_spaces.scheduler import Curve, Scheduler
from search_spaces.source_options import with_sources
from search_spaces.sources import probes_of, sources_of
from search_spaces.strategies.portfolio import learned
from search_spaces.study import Study

PLAN = with_sources(load_plan("auto", None, {}, with_vectors=True), ["own", "general"], False, True, 2)


def probed(leads, barred=()):
    """A study whose probes lead the base by so much."""
    study = Study(PLAN.space, PLAN.base, 0)
    study.barred.update(barred)
    study.draw()
    for lead in leads:
        assert study.draw().way == "probe"
        study.trials[-1].lead = lead
    return study


def after_probes(leads, barred=()):
    """The first trial of the portfolio."""
    draw = probed(leads, barred).draw()
    assert draw.way == "portfolio"
    config = changed(PLAN.base, draw.params)
    return config.encoder_name, config.vectors, config.extra_share


def test_each_probe_differs_from_the_base_in_one_source():
    base = set(sources_of(PLAN.base, True))
    changes = [
        base ^ set(sources_of(changed(PLAN.base, own), True)) for own in probes_of(PLAN.space, PLAN.base)
    ]
    assert changes == [
        {("encoder", "own")},
        {("encoder", "general")},
        {("vectors", "")},
        {("treebank", 0)},
        {("treebank", 1)},
    ]


@pytest.mark.parametrize(
    ("leads", "expected"),
    [
        ([None] * 5, ("own", "frozen", (1, 1))),
        ([1, 5, -1, -1, -1], ("general", "frozen", (1, 1))),
        ([0.2, -3, 2, -1, 2], (None, "none", (1, 0))),
        ([0.4, 0.9, 0.4, -1, 0.4], (None, "frozen", (1, 0))),
        ([-1, None, -1, 1, 1], ("general", "frozen", (0, 0))),
    ],
)
def test_later_trials_take_the_sources_that_the_probes_favour(leads, expected):
    assert after_probes(leads) == expected


@pytest.mark.parametrize(
    ("leads", "expected"), [([5, 5.5], ["own", "general", "own"]), ([5, 7], ["general"] * 3)]
)
def test_encoders_that_their_probes_cannot_tell_apart_take_turns(leads, expected):
    study = probed([*leads, -1, -1, -1])
    assert [study.draw().params["pretrained"] for _ in expected] == expected


def test_a_barred_encoder_is_in_no_trial():
    assert after_probes([None] * 3, barred=["own", "general"])[0] is None
    study = Study(PLAN.space, PLAN.base, 0)
    study.barred.add("own")
    assert {changed(PLAN.base, study.draw().params).encoder_name for _ in range(40)} == {None, "general"}


def test_draws_near_the_leaders_keep_their_encoder():
    study, near = Study(PLAN.space, PLAN.base, 0), []
    for number in range(60):
        draw = study.draw()
        encoder = changed(PLAN.base, draw.params).encoder_name
        study.report(number, 75.0 if encoder == "own" else 70.0)
        near += [encoder] * (draw.way == "local")
    assert len(near) > 40 and set(near) == {"own"}


def test_what_the_user_has_set_is_not_searched():
    plan = load_plan("auto", None, {"vectors": "tuned", "extra_share": 3}, with_vectors=True)
    plan = with_sources(plan, [], False, True, 1)
    assert plan.base.extra_share == 3 and not plan.space.parameters.keys() & {
        "vectors",
        "extra_share",
        "pretrained",
    }


def test_a_probe_is_paused_when_another_source_puts_it_out_of_reach():
    scheduler = Scheduler(2)
    for number, score in enumerate([60, 64, 60]):
        scheduler.report(number, Curve([1, 2], [score] * 2, is_spared=not number, is_probe=bool(number)))
    assert scheduler.is_promoted(1) and not scheduler.is_promoted(2)


@pytest.mark.parametrize(("lead", "goes_on"), [(0.5, True), (4, False)])
def test_an_encoders_probe_that_is_well_ahead_gives_way_and_is_the_first_to_fill_time(lead, goes_on):
    scheduler = Scheduler(2)
    scheduler.report(1, Curve([1, 2], [60 + lead] * 2, is_probe=True, gives_way=True))
    assert scheduler.is_promoted(1)
    scheduler.report(0, Curve([1, 2], [60] * 2, is_spared=True))
    scheduler.report(2, Curve([1, 2], [50] * 2, is_probe=True))
    assert scheduler.is_promoted(1) == goes_on and scheduler.first_of([1, 2]) == 1


@pytest.mark.parametrize(("lead", "goes_on"), [(0.4, False), (1.2, True)])
def test_an_encoders_probe_that_is_only_level_stops_on_the_second_rung(lead, goes_on):
    scheduler = Scheduler(2)
    scheduler.report(0, Curve(range(1, 7), [60] * 6, is_spared=True))
    for epochs in range(1, 7):
        assert epochs == 1 or scheduler.is_promoted(1)
        scheduler.report(1, Curve(range(1, epochs + 1), [60 + lead] * epochs, is_probe=True, gives_way=True))
    assert scheduler.is_promoted(1) == goes_on


def test_the_entries_over_an_encoder_lie_in_the_space_and_one_attends():
    plan = with_sources(load_plan("auto", None, {}, with_vectors=False), ["own"], False, False, 0)
    study, entries = Study(plan.space, plan.base, 0), learned(over_an_encoder=True).entries.values()
    _, probe, *configs = [changed(plan.base, study.draw().params) for _ in range(2 + len(entries))]
    assert [own.identity() for own in configs] == [changed(probe, own).identity() for own in entries]
    assert any("scoring" in own.applicable() for own in configs)


def test_a_cheap_probe_that_has_levelled_off_is_judged_against_the_bases_later_score():
    scheduler = Scheduler(2)
    scheduler.report(1, Curve([1, 2, 3], [50, 60, 60], is_probe=True, is_complete=True))
    for is_complete in (False, True):
        scheduler.report(0, Curve([1, 2, 3, 4], [40, 65, 65, 65], step_work=3, is_complete=is_complete))
        assert scheduler.lead(1) == -5


@pytest.mark.parametrize(("gap", "goes_on"), [(-2, False), (-0.2, True), (3, True)])
def test_a_probe_is_paused_once_it_is_behind_the_base(gap, goes_on):
    scheduler = Scheduler(2)
    scheduler.report(0, Curve([1, 2, 3], [50, 60, 62], is_spared=True))
    scheduler.report(1, Curve([1], [50 + gap], is_probe=True))
    assert scheduler.lead(1) is None and scheduler.is_promoted(1)
    scheduler.report(1, Curve([1, 2], [50 + gap, 60 + gap], is_probe=True))
    assert scheduler.lead(1) == pytest.approx(gap) and scheduler.is_promoted(1) == goes_on
