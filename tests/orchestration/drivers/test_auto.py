"""`auto`, and sweeps that fit their trials to the time."""

import json
import re
import shutil
import time
from types import SimpleNamespace

import pytest

import arcsweep
from orchestration.drivers import timed_search
from orchestration.drivers.driver import Driver
from orchestration.drivers.launch import launch
from orchestration.drivers.timed_search import fitted_epochs
from orchestration.execution.capacity import Capacity, Machine
from orchestration.execution.executor import Executor
from orchestration.execution.resources import Resources
from orchestration.execution.worker import EpochResult
from orchestration.results.status import sweep_status
from orchestration.store.creation import draft_sweep
from orchestration.store.sweep_ledger import SweepLedger
from parser.config.files import load_configs
from parser.data.description import Data
from search_spaces.files import load_plan
from tests.support import (
    assert_as_if_unbroken,
    assert_mlflow_agrees,
    epoch_with,
    mlflow_runs,
    run,
    trials_of,
    write_space,
)


class Clocked(Executor):
    """So many workers, on a clock of their own. An epoch's time follows the network's size."""

    def __init__(self, slots, unit, lateness=1.0):
        self.slots, self.unit, self.lateness = slots, unit, lateness
        self.start = self.now = time.monotonic()
        self.busy = 0.0

    def seconds(self, config):
        return self.unit * (0.4 + 0.6 * config.lstm_layers * config.lstm_dim**2 / (2 * 128**2))

    def train(self, source, corpus, deadline):
        due = []
        while True:
            while len(due) < self.slots and source.has_work and (job := source.next_job()):
                source.stored_for(job)
                self.step(due, job)
            if not due:
                return True
            due.sort(key=lambda each: each[0])
            self.now, job = due.pop(0)
            if self.now > deadline:
                return False
            if source.receive(job, self.result(source.handed_out[job.trial])):
                self.step(due, job)

    def step(self, due, job):
        seconds = 2 if job.only_timed else self.seconds(job.run.config) * self.lateness
        self.busy += seconds * (not job.only_timed)
        due.append((self.now + seconds, job))

    def result(self, trial):
        if trial.only_timed:
            return EpochResult(epoch_seconds=self.seconds(trial.config))
        number, seconds = len(trial.history) + 1, self.seconds(trial.config)
        epoch = epoch_with(
            epoch=number, las=80 - 20 / number**0.5, train_seconds=0.9 * seconds, dev_seconds=0.1 * seconds
        )
        return EpochResult(history=[*trial.history, epoch])


@pytest.fixture
def clocked_sweep(small, tmp_path, monkeypatch):
    def sweep(executor, budget, total=None):
        monkeypatch.setattr(timed_search, "time", SimpleNamespace(monotonic=lambda: executor.now))
        plan = load_plan("auto", None, {}, with_vectors=False, trials=total)
        draft = draft_sweep(plan, [Data(treebank=small)], workspace=tmp_path, name="s", seed=0)
        launch(ledger := draft.create(), executor, lambda *_: None, total, executor.now + budget)
        return ledger

    return sweep


@pytest.mark.parametrize(
    ("slots", "unit", "budget"),
    [(2, 0.6, 300), (2, 20, 1800), (6, 20, 3600)],
    ids=["small treebank", "large treebank", "cluster"],
)
def test_every_trial_ends_in_time_and_few_cores_stand_idle(clocked_sweep, slots, unit, budget):
    ledger = clocked_sweep(executor := Clocked(slots, unit), budget)
    status = sweep_status(ledger)
    assert {trial.state for trial in status.trials} <= {"complete", "pruned"}
    assert status.total == len(status.trials) > slots and not status.base.changes
    assert executor.now - executor.start < budget and executor.busy > 0.85 * slots * budget


def test_trials_that_run_late_shorten_the_next(clocked_sweep):
    trials = clocked_sweep(Clocked(1, 1, lateness=1.3), 500).read_trials()
    assert len(trials) > 1 and {trial.state for trial in trials} == {"complete"}


def test_a_base_that_cannot_finish_is_cut_and_every_view_says_so(clocked_sweep, tmp_path):
    status = sweep_status(clocked_sweep(Clocked(2, 20), 300))
    said = "epochs=13 (from 30)"
    assert said in status.base.description and "too short to judge" in status.warnings[0]
    assert status.warnings[0].endswith("a larger --time-budget.") and "warm-up" not in status.warnings[0]
    assert [trial.state for trial in status.trials[:2]] == ["complete"] * 2
    experiment = mlflow_runs(tmp_path, "s")[0].get_experiment_by_name("s")
    assert said in experiment.tags["mlflow.note.content"].replace("\\", "")


def test_too_little_time_for_one_epoch_is_said(clocked_sweep):
    with pytest.raises(arcsweep.InputError, match=r"too little .* one epoch, which takes about 90 s"):
        clocked_sweep(Clocked(2, 90), 60)


def test_trials_limits_a_timed_sweep(clocked_sweep):
    assert len(clocked_sweep(Clocked(4, 0.01), 1000, total=3).read_trials()) == 3


@pytest.mark.parametrize(
    ("wanted", "most", "epochs"), [(100, 30, 30), (100, 140, 140), (100, 190, 95), (100, 900, 100), (9, 0, 0)]
)
def test_epochs_are_fitted_so_that_whole_trials_fill_the_time(wanted, most, epochs):
    assert fitted_epochs(wanted, most) == epochs


def test_no_more_trials_start_than_memory_holds(small, tmp_path):
    plan = load_plan("auto", None, {}, with_vectors=False)
    draft = draft_sweep(plan, [Data(treebank=small)], workspace=tmp_path, name="s", seed=0)
    resources = Resources(trial_bytes=draft.definition.trial_bytes)
    slots = [Capacity.given(resources, [Machine(16, 0, size * 2**30)], {}).slots for size in (0.5, 5, 64)]
    assert slots == [1, 4, 16]


@pytest.fixture(scope="module")
def finished(small, tmp_path_factory):
    """An `auto` that was interrupted, and then given more time on Ray. The test file cannot be read."""
    folder = tmp_path_factory.mktemp("auto")
    shutil.copytree(small, folder / "data")
    (folder / "data" / "small-ud-test.conllu").write_text("not a treebank")
    store = Driver.store

    def store_three_epochs(driver, trial, result):
        store(driver, trial, result)
        if len(trial.history) == 3:
            raise KeyboardInterrupt

    with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setenv("ARCSWEEP_EXECUTOR", "in-process")
        patch.setattr(Driver, "store", store_three_epochs)
        arcsweep.auto(treebank=folder / "data", train_fraction=0.5, name="s", workspace=folder / "runs")
    begun, command = trials_of(folder / "runs" / "s"), ["auto", "--treebank", "data", "--name", "s", "--json"]
    for seconds in (30, 60, 120):  # the first is enough, unless the machine is slow or has to compile
        result = run(*command, "--time-budget", f"{seconds}s", cwd=folder)
        if (
            (trials := trials_of(folder / "runs" / "s"))[0].state == "complete"
            and trials[-1].history
            and trials[1:]
        ):
            break
    return SimpleNamespace(folder=folder, begun=begun, result=result.json, log=result.err)


@pytest.fixture
def copy(finished, tmp_path, without_ray):
    shutil.copytree(finished.folder, tmp_path, dirs_exist_ok=True)
    return finished.result


def test_an_interrupted_auto_goes_on_and_is_an_ordinary_sweep(finished):
    sweep = finished.folder / "runs" / "s"
    base, *others = trials_of(sweep)
    assert finished.begun[0].state == "running" and base.id == finished.begun[0].id and others
    assert base.history[:3] == finished.begun[0].history[:3]
    assert_as_if_unbroken(sweep, base)
    assert all(SweepLedger(sweep).weights(t).exists() for t in [base, *others] if t.state == "complete")


def test_its_progress_names_no_total_of_trials(finished):
    assert re.search(r"\[\d+ ended, .* left", finished.log) and not re.search(r"/\d+ ended", finished.log)


def test_its_model_scores_what_it_says_and_its_config_lists_the_members(copy, cli, tmp_path):
    assert [copy[key] for key in ("model", "config", "report")] == [
        f"runs/s/result/{name}" for name in ("model", "best.yaml", "report.html")
    ]
    (tmp_path / "parsed").write_text(cli("parse", copy["model"], "data/small-ud-dev.conllu").out)
    scores = cli("eval", "data/small-ud-dev.conllu", "parsed", "--json").json
    assert {key: scores[key] for key in ("uas", "las")} == pytest.approx(copy["dev"], abs=0.01)
    trials = trials_of(tmp_path / "runs" / "s")
    assert load_configs(tmp_path / copy["config"]) == [trials[number].config for number in copy["members"]]
    assert copy["dev"]["las"] >= max(trial.best_las or 0 for trial in trials) - 0.01
    assert "did not choose it" in (tmp_path / copy["report"]).read_text()


def test_resume_finishes_it_and_auto_again_replaces_the_result(copy, cli, tmp_path):
    status = cli("resume", "runs/s", "--json").json
    assert status["total"] == len(status["trials"]) == copy["trials"]
    assert_mlflow_agrees(*_trial_runs(tmp_path), tmp_path / "runs" / "s")
    (tmp_path / copy["model"] / "model.json").unlink()
    said = cli("auto", "--name", "s", "--time-budget", "0.01s").out
    assert "`default` as shipped" in said and "words a second" in said and "--pretrained" in said
    assert f"Next: arcsweep parse {copy['model']} FILE" in said
    assert json.loads((tmp_path / copy["model"] / "model.json").read_text())["format"]


def _trial_runs(folder):
    client, runs = mlflow_runs(folder / "runs", "s")
    return client, {key: each for key, each in runs.items() if each.data.tags["role"] == "search"}


def test_going_on_with_another_request_or_into_anothers_folder_is_refused(copy, cli, tmp_path):
    again = ["auto", "--name", "s", "--time-budget", "1s"]
    assert cli(*again, "--treebank", "demo").refused("began with other data")
    assert cli(*again, "--pretrained", "x", "--seed", 3).refused("other --seed and --pretrained")
    assert cli(*again, "--set", "lr=0.5").refused("other --set")
    assert cli(*again, "--out", "data").refused("data already exists")
    assert cli(*again, "--out", "runs").refused("one inside the other")
    assert cli("auto", "--treebank", "data", "--set", "epochs=3").refused("cannot be set")
    assert cli("auto", "--treebank", "data", "--out", "runs/s/result").refused("already exists")
    assert [path.name for path in (tmp_path / "runs").glob("*/sweep.json")] == ["sweep.json"]


def test_export_joins_the_trials_of_any_sweep(cli, tmp_path, without_ray):
    space = write_space(
        tmp_path, "{lr: [0.01]}", strategy="grid", seeds=4, keep_weights="all", set={"head_loss": 1}
    )
    data = ["--treebank", "demo", "--train-fraction", 0.2]
    trials = cli("sweep", space, *data, "--epochs", 6, "--name", "s", "--json").json["trials"]
    best = max(trial["score"] for trial in trials)
    export = ["export", "runs/s", "--ensemble", "--out", "best.yaml"]
    assert "The ensemble of trials" in cli(*export, "--model", "m").err and cli(*export).code == 0
    assert len(load_configs(tmp_path / "best.yaml")) > 1
    (tmp_path / "parsed").write_text(cli("parse", "m", "runs/s/data/dev.conllu").out)
    assert cli("eval", "runs/s/data/dev.conllu", "parsed", "--json").json["las"] > best
    assert cli(*export, "--trial", 0).refused("Leave out --trial")
    assert cli("auto", "--name", "s").refused("`auto` did not begin")
