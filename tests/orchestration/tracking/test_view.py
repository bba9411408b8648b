"""What MLflow shows, when things go wrong and to someone who was not there."""

import json
import os
import shutil
import sys
import time
import urllib.request
from pathlib import Path

import pytest

import arcsweep
from orchestration.drivers.catching_up import catch_up_workspace
from orchestration.store.sweep_ledger import SweepLedger
from orchestration.tracking.experiment import Experiment, user_name
from orchestration.tracking.server import _answers
from orchestration.tracking.sweep_view import SweepTracker
from tests.support import (
    SPEEDY,
    assert_mlflow_agrees,
    free_port,
    mlflow_runs,
    serving_ui,
    started,
    trials_of,
    wait_until,
    write_space,
)

pytestmark = pytest.mark.usefixtures("without_ray")
NOTE = "mlflow.note.content"


@pytest.fixture
def sweep(small, tmp_path):
    space = write_space(tmp_path, "{lr: [1e-9, 1e-8]}", base=SPEEDY | {"lr": 0.05})
    return Path(
        arcsweep.sweep(space, treebank=small, workspace=tmp_path / "runs", name="s_1", epochs=4)["sweep"]
    )


@pytest.fixture
def final(cli, sweep, small):
    assert cli("export", sweep, "--out", "best.yaml").code == 0
    return cli(
        "final", "best.yaml", "--treebank", small, "--out", "f", "--seeds", 1, "--epochs", 2, "--json"
    ).json["runs"][0]


def moved(workspace):
    """To another place, since a process keeps its store open, and without that store."""
    shutil.copytree(workspace, workspace.with_name("later"), ignore=shutil.ignore_patterns("mlflow*"))
    return workspace.with_name("later")


def test_an_upload_that_keeps_failing_holds_up_no_other_run(cli, small, tmp_path, monkeypatch):
    add = Experiment.add_artifacts

    def failing(self, run_id, folder, inside):
        if folder.parent.name in ("0", "1"):
            raise OSError("413: too large")
        add(self, run_id, folder, inside)

    with monkeypatch.context() as patched:
        patched.setattr(Experiment, "add_artifacts", failing)
        done = cli(
            "sweep",
            write_space(tmp_path),
            "--treebank",
            small,
            "--name",
            "s",
            "--trials",
            3,
            "--epochs",
            1,
            "--json",
        )
    runs = [mlflow_runs(tmp_path / "runs", "s")[1][trial["mlflow_run_id"]] for trial in done.json["trials"]]
    assert [(run.info.status, "artifacts_missing" in run.data.tags) for run in runs] == [
        ("FINISHED", True)
    ] * 2 + [("FINISHED", False)]
    assert done.err.count("without its artifacts") == 2 and cli("resume", "runs/s").code == 0
    client, runs = mlflow_runs(tmp_path / "runs", "s")
    assert_mlflow_agrees(client, runs, tmp_path / "runs/s")
    assert not any("artifacts_missing" in run.data.tags for run in runs.values())


def test_a_final_run_names_its_user_workspace_and_trial_and_comes_back_with_them(sweep, final):
    for workspace in (sweep.parent, moved(sweep.parent)):
        catch_up_workspace(workspace)
        client, runs = mlflow_runs(workspace, "final")
        [(run_id, run)] = runs.items()
        tags = run.data.tags
        assert (tags["sweep"], tags["trial"], tags["user"]) == (sweep.name, "0", user_name())
        assert tags["workspace"].endswith(str(workspace)) and run.data.metrics["test_las"] == final["las"]
        link = f"(#/runs/{trials_of(workspace / sweep.name)[0].mlflow_run_id})"
        assert f"sweep s\\_1]{link}, with epochs=2 (from 4)" in tags[NOTE]
        assert "epochs: 2" in Path(client.download_artifacts(run_id, "config.yaml")).read_text()


def test_runs_that_are_added_later_show_their_own_times(sweep):
    later, before = moved(sweep.parent), time.time()
    catch_up_workspace(later)
    client, runs = mlflow_runs(later, sweep.name)
    for trial in trials_of(later / sweep.name):
        run = runs[trial.mlflow_run_id]
        assert run.info.start_time == round(1000 * trial.started) < 1000 * before
        assert run.info.end_time - run.info.start_time == pytest.approx(
            1000 * sum(e.seconds for e in trial.history), abs=1
        )
    tags = client.get_experiment_by_name(sweep.name).tags
    assert all(word in tags[NOTE] for word in ("best_las", "dev_las", "unfinished", "confirm"))
    assert tags["mlflow.experimentKind"] == "custom_model_development"


def test_a_report_comes_back_after_its_run_was_deleted(cli, sweep):
    def reports():
        return [
            key
            for key, run in mlflow_runs(sweep.parent, sweep.name)[1].items()
            if run.info.run_name == "report"
        ]

    assert cli("report", sweep).code == 0
    client = mlflow_runs(sweep.parent, sweep.name)[0]
    client.delete_run(*reports())
    assert "had been deleted" in cli("report", sweep).err and "deleted" not in cli("report", sweep).err
    [again] = reports()
    page = Path(client.download_artifacts(again, "report.html")).read_text()
    assert "tables/leaderboard.md" in page and "<a download" not in page


@pytest.mark.long
def test_mlflow_serves_a_final_model(cli, final):
    port, program = free_port(), [sys.executable, "-m", "mlflow"]
    command = ["models", "serve", "-m", final["model"], "--port", port, "--env-manager", "local"]
    assert "arcsweep @ " in Path(final["model"], "requirements.txt").read_text()
    # MLflow looks for uvicorn on the path, as in an activated environment
    activated = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    with started(*command, program=program, env=activated) as server:
        wait_until(lambda: _answers(port), server)
        body = json.dumps({"inputs": ["The cook sleeps"]}).encode()
        request = urllib.request.Request(
            f"http://127.0.0.1:{port}/invocations", body, {"Content-Type": "application/json"}
        )
        [parsed] = json.load(urllib.request.urlopen(request))["predictions"]
    assert parsed == arcsweep.load(final["model"]).parse([["The", "cook", "sleeps"]])[0].serialize()


def test_the_ui_opens_on_the_named_sweeps_trials_by_score_and_stays_with_model_training(
    cli, sweep, final, small, browser_page
):
    assert cli("confirm", sweep, "--seeds", 2).code == 0
    assert (
        cli("sweep", "space.yaml", "--treebank", small, "--name", "newer", "--trials", 1, "--epochs", 1).code
        == 0
    )
    page = browser_page

    def assert_shows_the_search():
        page.get_by_text("trial-0 (base)").wait_for()
        for column in ("best_las", "lr", "state"):
            page.get_by_role("columnheader").get_by_text(column, exact=True).wait_for()
        names = page.locator("[role=row][row-index='0'] a").all_inner_texts()
        assert "trial-0 (base)" in names and page.get_by_role("link", name="confirm-0").count() == 0

    with serving_ui(sweep) as address:
        page.goto(address)
        assert_shows_the_search()
        page.goto(f"{address}/#/runs/{final['mlflow_run_id']}")
        with page.expect_popup() as popup:
            page.get_by_role("link", name="trial 0 of the sweep").click()
        page = popup.value
        # The breadcrumb. The sidebar has a link of the same name, to the list of experiments.
        page.get_by_role("link", name=sweep.name, exact=True).and_(
            page.locator("[href*='experiments/']")
        ).click()
        assert_shows_the_search()


def test_tracking_alone_changes_nothing_in_a_sweep(sweep):
    copy = moved(sweep.parent) / sweep.name
    stored = {path: path.read_bytes() for path in copy.rglob("*") if path.is_file()}
    tracker = SweepTracker(SweepLedger(copy))
    shown = tracker.catch_up()
    assert set(map(tracker.run_id, shown)) == set(mlflow_runs(copy.parent, sweep.name)[1]) and len(shown) == 3
    assert stored == {path: path.read_bytes() for path in copy.rglob("*") if path.is_file()}
