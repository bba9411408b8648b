"""How a search spends its time, on workers that have a clock of their own and only pretend to train."""

import pytest

from orchestration.drivers.launch import launch
from orchestration.execution.executor import Executor
from orchestration.execution.worker import EpochResult
from orchestration.results.status import sweep_status
from orchestration.store.creation import draft_sweep
from parser.clock import clock
from parser.data.description import Data
from search_spaces.files import load_plan
from tests.support import epoch_with, write_space


class Clocked(Executor):
    """Each trial rises towards a top of its own, and is level from its 20th epoch."""

    def __init__(self, slots, seconds, top=lambda number: 80 + number * 7 % 11 / 5):
        self.slots, self.seconds, self.top, self.now, self.busy = slots, seconds, top, 0.0, 0.0

    def train(self, source, corpus, deadline):
        while self.now < deadline and (jobs := self.fill(source, [])):
            while jobs and self.now < deadline:
                self.now, self.busy = self.now + self.seconds, self.busy + self.seconds * len(jobs)
                jobs = [job for job in jobs if source.receive(job, self.result(source, job))]
                jobs = self.fill(source, jobs) if self.now < deadline else jobs
            for job in jobs:
                source.pause(job)
        return not source.has_work

    def fill(self, source, jobs):
        while len(jobs) < self.slots and source.has_work and (job := source.next_job()):
            jobs.append(job)
        return jobs

    def result(self, source, job):
        trial = source.handed_out[job.trial]
        source.ledger.checkpoint(trial).touch()
        number, top = len(trial.history) + 1, self.top(trial.number)
        times = {"train_seconds": 0.9 * self.seconds, "dev_seconds": 0.1 * self.seconds}
        epoch = epoch_with(epoch=number, las=top - 40 / min(number, 20), train_words=50_000, **times)
        return EpochResult(history=[*trial.history, epoch])


@pytest.fixture
def sweep(small, tmp_path, monkeypatch):
    def sweep(executor, *budgets, name="s", space="auto", trials=None):
        monkeypatch.setattr(clock, "now", lambda: executor.now)
        plan = load_plan(space, None, {}, with_vectors=False, trials=trials)
        draft = draft_sweep(
            plan, [Data(treebank=small)], workspace=tmp_path, name=name, seed=0, has_budget=bool(budgets)
        )
        ledger = draft.create()
        for budget in budgets or [float("inf")]:
            launch(ledger, executor, lambda *_: None, trials, executor.now + budget)
        return sweep_status(ledger)

    return sweep


@pytest.fixture
def space(tmp_path):
    return write_space(tmp_path, base={"base": "default", "warmup_batches": 0})


@pytest.mark.parametrize(("slots", "budget"), [(2, 150), (8, 80)])
def test_every_worker_is_busy_to_the_end_and_leaders_level_off_while_others_wait(sweep, space, slots, budget):
    status = sweep(executor := Clocked(slots, 1), budget, space=space)
    assert executor.now == budget and executor.busy > 0.95 * slots * budget
    assert status.total == len(status.trials) and {"complete", "paused"} <= {t.state for t in status.trials}
    assert status.trials[status.best].state == status.trials[0].state == "complete"
    assert min(trial.epochs for trial in status.trials) >= 12  # no stub was begun at the end


def test_a_slow_machine_only_means_fewer_epochs_and_more_time_takes_up_the_same_runs(sweep):
    short = sweep(Clocked(2, 20), 60, name="short")
    assert [(trial.state, trial.epochs) for trial in short.trials] == [("running", 3)] * 2
    assert (
        short.best == 1 and "the base still gained" in short.warnings[0] and "more time" in short.warnings[0]
    )
    twice, once = sweep(Clocked(2, 20), 60, 540, name="twice"), sweep(Clocked(2, 20), 600, name="once")
    assert twice.curves == once.curves and not once.warnings
    assert once.base.description == "The base config is default, trained until it levels off."


def test_under_a_budget_the_portfolio_trains_to_its_end_though_it_is_a_little_behind(sweep):
    trials = sweep(Clocked(2, 1, top=lambda number: 80 - number / 10), 1000, trials=6).trials
    assert [trial.state for trial in trials] == ["complete"] * 5 + ["paused"]


def test_without_a_budget_so_many_are_begun_and_the_promoted_level_off(sweep, space):
    trials = sweep(Clocked(2, 1), space=space, trials=9).trials
    assert len(trials) == 9 and {t.epochs for t in trials if t.state == "complete"} == {37}
    assert {t.epochs for t in trials if t.state != "complete"} == {15}
    assert [t.state for t in sorted(trials, key=lambda t: -(t.number * 7 % 11))[:3]] == ["complete"] * 3


def test_trials_limits_a_sweep_that_has_a_budget(sweep):
    assert len(sweep(Clocked(4, 1), 1000, trials=3).trials) == 3


@pytest.mark.parametrize("more", [{"set": {"schedule": "linear"}}, {"strategy": "grid"}])
def test_a_finite_schedule_and_a_cell_of_a_grid_keep_their_length(sweep, tmp_path, more):
    base = {"base": "default", "warmup_batches": 0, "epochs": 15}
    space = write_space(tmp_path, "{lr: {low: 0.001, high: 0.009, step: 0.001}}", base=base, **more)
    trials = sweep(Clocked(2, 1), space=space, trials=8).trials
    assert [(trial.state, trial.epochs) for trial in trials] == [("complete", 15)] * 8
