"""`auto`, from its first epochs to its result."""

import io
import json
import re
import shutil
from contextlib import redirect_stderr
from types import SimpleNamespace

import pytest

import arcsweep
from orchestration.drivers.driver import Driver
from orchestration.execution import on_ray, tuning
from orchestration.execution.capacity import Capacity, Machine
from orchestration.execution.resources import Resources
from orchestration.store.creation import draft_sweep
from orchestration.store.sweep_ledger import SweepLedger
from parser.config.files import load_configs
from parser.data.description import Data
from search_spaces.files import load_plan
from tests.support import (
    assert_as_if_unbroken,
    assert_mlflow_agrees,
    mlflow_runs,
    trials_of,
    write_space,
)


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
        arcsweep.auto(
            treebank=folder / "data",
            train_fraction=0.5,
            name="s",
            workspace=folder / "runs",
            overrides={"epochs": 12},
            pretrained="none",
            tokenizer=False,
        )
    begun, receive, cuts = trials_of(folder / "runs" / "s"), Driver.receive, []

    def receive_and_set_the_clock(driver, job, result):
        """Once two trials are complete a moment is left, and when that has cut an epoch, none."""
        goes_on = receive(driver, job, result)
        cuts.extend([result.history[-1]] * result.is_cut)
        if sum(trial.state == "complete" for trial in driver.trials) > 1 and (goes_on or cuts):
            patch.setattr(
                tuning, "clock", SimpleNamespace(now=lambda: driver.deadline - 0.001 + len(cuts), uncounted=0)
            )
            patch.setattr(on_ray, "clock", tuning.clock)
        return goes_on

    with pytest.MonkeyPatch.context() as patch, redirect_stderr(io.StringIO()) as log:
        patch.chdir(folder)
        patch.setattr(Driver, "receive", receive_and_set_the_clock)
        result = arcsweep.auto(treebank="data", name="s", time_budget="1h", progress=True)
    return SimpleNamespace(folder=folder, begun=begun, result=result, log=log.getvalue(), cuts=cuts)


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


def test_the_deadline_ends_a_workers_epoch_where_it_is(finished):
    assert finished.cuts and all(0 < cut.share < 1 and cut.dev_words for cut in finished.cuts)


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
    why = "did not choose it" if copy["members"][1:] else "was shown to beat"
    assert why in (tmp_path / copy["report"]).read_text()


def test_resume_finishes_it_and_auto_again_replaces_the_result(copy, cli, tmp_path):
    status = cli("resume", "runs/s", "--json").json
    assert status["total"] == len(status["trials"]) == copy["trials"]
    assert_mlflow_agrees(*_trial_runs(tmp_path), tmp_path / "runs" / "s")
    (tmp_path / copy["model"] / "model.json").unlink()
    said = cli("auto", "--name", "s", "--time-budget", "0.01s").out
    assert (
        "over the base config after 12 epochs (" in said
        and "words a second" in said
        and "--pretrained" in said
    )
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
    assert cli("auto", "--treebank", "data", "--pretrained", "none", "--out", "runs/s/result").refused(
        "already exists"
    )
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
