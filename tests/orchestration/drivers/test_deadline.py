"""A deadline in the middle of an epoch, and what the clock leaves out."""

import time
from pathlib import Path

import numba
import pytest

import arcsweep
from orchestration.execution.choice import executor_for
from orchestration.execution.in_process import InProcess
from orchestration.execution.resources import Resources
from parser.clock import clock
from parser.training.trainer import Trainer
from tests.support import (
    OPEN_ENDED,
    assert_as_if_unbroken,
    mlflow_runs,
    trials_of,
    weights_of,
    write_space,
)


@pytest.fixture
def batch_clock(monkeypatch, without_ray):
    """Each batch takes a second, and all else next to none."""
    losses, seconds = Trainer.losses, [0.0]

    def after(more):
        seconds[0] += more
        return seconds[0]

    def timed(*arguments):
        after(1)
        return losses(*arguments)

    monkeypatch.setattr(clock, "now", lambda: after(1e-6))
    monkeypatch.setattr(Trainer, "losses", timed)


@pytest.fixture
def cut(batch_clock, cli, demo, tmp_path):
    """A sweep whose time ended after two and a half epochs of its base, which attends."""
    base = OPEN_ENDED | {"state": "stack-buffer", "batch_sentences": 10, "batch_words": 9999, "epochs": 4}
    data = ["--treebank", demo, "--train-fraction", 0.2]
    return cli(
        "sweep", write_space(tmp_path, base=base), *data, "--name", "s", "--time-budget", "25s", "--json"
    ).json


def test_a_cut_epoch_is_scored_ranked_shown_and_exported_and_its_recipe_repeats_it(cut, cli, demo):
    [trial] = trials_of(Path("runs/s"))
    assert (len(trial.history), trial.cut.position) == (2, 2.5)
    assert cut["best"] == 0 and cut["trials"][0]["score"] == trial.cut.las > trial.history[-1].las
    client, runs = mlflow_runs(Path("runs"), "s")
    assert runs[trial.mlflow_run_id].data.metrics["best_las"] == trial.cut.las
    assert len(client.list_artifacts(trial.mlflow_run_id, "attention")) == 3
    assert cli("export", "runs/s", "--out", "best.yaml", "--model", "exported").code == 0
    assert cli("train", "best.yaml", "--out", "again", "--json").json["dev"]["las"] == trial.cut.las
    assert weights_of("again") == weights_of("exported")
    assert (
        cli("report", "runs/s").code == 0 and "before it had levelled off" in Path("report.html").read_text()
    )


def test_more_time_goes_on_from_the_last_whole_epoch(cut, cli):
    assert cli("resume", "runs/s", "--time-budget", "1s", "--json").json["trials"] == cut["trials"]
    assert cli("resume", "runs/s").code == 0
    [trial] = trials_of(Path("runs/s"))
    assert trial.state == "complete" and not trial.cut and not list(Path("runs/s").rglob("cut-*"))
    assert_as_if_unbroken(Path("runs/s"), trial)


def test_a_budget_that_holds_no_whole_epoch_gives_a_model_and_says_so(batch_clock, small, tmp_path):
    result = arcsweep.auto(treebank=small, workspace=tmp_path, time_budget=1, pretrained="none")
    assert result["unfinished"] == [0] and "has not finished an epoch" in result["warnings"][0]
    assert len(weights_of(result["model"])) == 1


def test_compiling_is_off_the_clock():
    began, counted = time.monotonic(), clock.now()
    assert numba.njit(lambda x: x + 1)(1) == 2
    assert clock.now() - counted < (time.monotonic() - began) / 2


def test_ray_is_not_started_for_a_budget_that_its_start_would_eat():
    on_cpu = Resources(parallel=2, gpus_per_trial=0)
    assert isinstance(executor_for(on_cpu, seconds=60), InProcess)
    assert not isinstance(executor_for(on_cpu, seconds=300), InProcess)
    assert not isinstance(executor_for(Resources(address="auto"), seconds=60), InProcess)
