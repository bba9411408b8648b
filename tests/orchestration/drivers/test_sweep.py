"""The whole path, on real Ray, Optuna and MLflow: sweep, status, export, final, ui."""

import json
import os
import re
import shutil
import socket

import pytest
import yaml

import arcsweep
from parser.config.files import load_config
from parser.config.schema import Config
from tests.support import PROGRAM, TINY, mlflow_runs, run, serving_ui, weights_of

WORKSPACE = "my runs 100% ü?"
SPACE = """
parameters:
  state: [stack-buffer, window]
  scoring: [dot, concat]
  lr: {low: 1e-6, high: 1e-4, log: true}  # far below the base's, so that these trials are paused
base: base.yaml
strategy: tpe
"""
TRACE = ["strace", "-f", "--seccomp-bpf", "-qq", "-e", "trace=bind,connect,sendto", "-o"]
# Where there is more than loopback, a failure of that test would reach the network
IS_TRACED = shutil.which("strace") and [name for _, name in socket.if_nameindex()] == ["lo"]


@pytest.fixture(scope="module")
def home(tmp_path_factory, demo):
    """A user's folder after a sweep that was given relative paths."""
    (home := tmp_path_factory.mktemp("user") / "project").mkdir()
    traced = {}
    if IS_TRACED:  # with none of the settings that the surroundings may have made for Ray and MLflow
        bare = {k: v for k, v in os.environ.items() if not k.startswith(("RAY_", "MLFLOW_", "DO_NOT_TRACK"))}
        traced = {
            "program": [*TRACE, home.parent / "calls", *PROGRAM],
            "env": bare | {"HOME": str(home.parent)},
        }
    shutil.copytree(demo, home / "data")
    (home / "data" / "demo-ud-test.conllu").unlink()
    os.mkfifo(home / "data" / "demo-ud-test.conllu")  # opening it would hang the sweep
    (home / "parser.py").write_text("raise SystemExit('the wrong parser was imported')\n")
    (home / "base.yaml").write_text(yaml.safe_dump(TINY | {"state": "stack-buffer"}))
    (home / "space.yaml").write_text(SPACE)
    (home / "v.vec").write_text("the 1 2\ncook 3 4\n")
    result = run(
        *("sweep", "space.yaml", "--treebank", "data", "--vectors", "v.vec"),
        *("--workspace", WORKSPACE, "--name", "first", "--trials", 7, "--epochs", 4, "--json"),
        cwd=home,
        **traced,
    )
    assert "ray" not in result.err.lower()
    (home / "printed.json").write_text(json.dumps(result.json))
    return home


@pytest.fixture(scope="module")
def sweep(home):
    return home / WORKSPACE / "first"


def record(sweep, number):
    return json.loads((sweep / "trials" / str(number) / "trial.json").read_text())


def test_trial_0_is_the_base_and_slow_trials_are_paused(home, sweep, cli):
    status = cli("status", sweep, "--json").json
    trials = status["trials"]
    assert trials == json.loads((home / "printed.json").read_text())["trials"]
    assert [trial["number"] for trial in trials] == list(range(7))
    assert trials[0]["params"] == {"state": "stack-buffer", "scoring": "concat", "lr": 0.01}
    assert status["best"] == 0
    assert {(trial["state"], trial["epochs"]) for trial in trials} == {("complete", 4), ("paused", 2)}
    assert trials[0]["state"] == "complete" and len(status["configs"]) == 7
    assert all(("scoring" in t["params"]) == (t["params"]["state"] != "window") for t in trials)
    assert "which is the base config" in cli("status", sweep).out


def test_a_sweep_writes_only_into_its_workspace(home):
    mine = {"data", "parser.py", "base.yaml", "space.yaml", "v.vec", "printed.json"}
    assert {path.name for path in home.iterdir()} == {*mine, WORKSPACE}


@pytest.mark.skipif(not IS_TRACED, reason="needs strace, and a network that has only loopback")
def test_a_local_sweep_listens_and_connects_on_loopback_only(home):
    calls = (home.parent / "calls").read_text(errors="replace")
    addresses = set(re.findall(r'(?:inet_addr\(|AF_INET6, )"([^"]+)"', calls))
    assert "127.0.0.1" in {address.removeprefix("::ffff:") for address in addresses}
    assert addresses <= {"127.0.0.1", "::ffff:127.0.0.1", "::1"}
    assert not (home.parent / "ray_bootstrap_config.yaml").exists()


def test_a_paused_trial_scores_as_training_alone_does_and_keeps_its_dev_predictions(
    home, sweep, demo, tmp_path
):
    paused = next(trial["number"] for trial in arcsweep.status(sweep)["trials"] if trial["state"] == "paused")
    arcsweep.export(sweep, out=tmp_path / "c.yaml", trial=paused, model=tmp_path / "exported")
    data = {"treebank": demo, "vectors": home / "v.vec"}
    alone = arcsweep.train(tmp_path / "c.yaml", out=tmp_path / "m", device="cpu", **data)
    assert [e["las"] for e in alone["epochs"]] == [e["las"] for e in record(sweep, paused)["history"]]
    stored = arcsweep.evaluate(demo / "demo-ud-dev.conllu", sweep / "trials" / str(paused) / "dev.conllu")
    assert stored["las"] == alone["dev"]["las"] and weights_of(tmp_path / "m") == weights_of(
        tmp_path / "exported"
    )


def test_mlflow_shows_every_trial_as_the_ledger_has_it(sweep):
    client, runs = mlflow_runs(sweep.parent, "first")
    trials = arcsweep.status(sweep)["trials"]
    assert {trial["mlflow_run_id"] for trial in trials} == set(runs) and len(runs) == 7
    for trial in trials:
        shown, stored = runs[trial["mlflow_run_id"]], record(sweep, trial["number"])
        assert shown.info.status == {"complete": "FINISHED", "paused": "SCHEDULED"}[trial["state"]]
        assert shown.data.tags["state"] == trial["state"]
        assert {"sha256.train", "sha256.dev", "sha256.vectors", "version.torch"} <= set(shown.data.tags)
        assert set(shown.data.params) == {*Config(**stored["config"]).applicable(), "seed"}
        assert float(shown.data.params["lr"]) == trial["params"]["lr"]
        assert shown.data.metrics["best_las"] == trial["score"]
        assert shown.data.metrics["train_words_per_second"] > 0
        for metric, key in [("loss", "loss"), ("dev_las", "las"), ("dev_uas", "uas")]:
            logged = [(m.step, m.value) for m in client.get_metric_history(shown.info.run_id, metric)]
            assert logged == [(epoch["epoch"], epoch[key]) for epoch in stored["history"]]


def test_every_attention_trial_has_its_artifacts_even_if_paused(sweep):
    client, runs = mlflow_runs(sweep.parent, "first")
    attending = set()
    for trial in arcsweep.status(sweep)["trials"]:
        names = {file.path for file in client.list_artifacts(trial["mlflow_run_id"], "attention")}
        if trial["params"]["state"] == "window":
            assert not names
        else:
            assert names == {"attention/picture.png", "attention/steps.html", "attention/weights.json"}
            metrics = runs[trial["mlflow_run_id"]].data.metrics
            assert metrics["attention/buffer_entropy"] > 0 and 0 < metrics["attention/stack_top_weight"] <= 1
            attending.add(trial["state"])
    assert attending == {"complete", "paused"}


def test_export_is_complete_and_overwrites_nothing(sweep, cli, tmp_path):
    assert cli("export", sweep, "--out", "best.yaml").code == 0
    written = yaml.safe_load((tmp_path / "best.yaml").read_text())
    assert set(written) == {*Config.model_fields, "format", "source", "recipe"}
    assert written["source"]["trial"] == 0
    assert load_config(tmp_path / "best.yaml") == Config(**record(sweep, 0)["config"])
    assert cli("export", sweep, "--out", "best.yaml", "--trial", 4).refused("already exists", "--force")
    assert cli("export", sweep, "--trial", 7).refused("no trial 7")
    assert yaml.safe_load((tmp_path / "best.yaml").read_text()) == written


def test_a_sweep_is_not_overwritten_or_shrunk(sweep, cli):
    again = cli("sweep", "--treebank", "demo", "--workspace", sweep.parent, "--name", "first")
    assert again.refused("already exists", "resume")
    assert cli("resume", sweep, "--trials", 3).refused("already has 7")
    assert cli("resume", sweep.parent).refused("not a sweep folder")


@pytest.mark.long
def test_the_ui_shows_the_runs_the_attention_picture_and_the_page(sweep, browser_page):
    client, _ = mlflow_runs(sweep.parent, "first")
    experiment = client.get_experiment_by_name("first").experiment_id
    base = arcsweep.status(sweep)["trials"][0]["mlflow_run_id"]
    with serving_ui(sweep.parent) as address:
        browser_page.goto(address)
        browser_page.get_by_text("trial-0 (base)").wait_for()
        browser_page.goto(f"{address}/#/experiments/{experiment}/runs/{base}/artifacts/attention/picture.png")
        browser_page.wait_for_function("[...document.images].some(image => image.naturalHeight > 400)")
        browser_page.get_by_text("steps.html").click()
        steps = browser_page.frame_locator("iframe")
        steps.get_by_role("button", name="Next").click()
        assert steps.locator("#count").inner_text().startswith("Step 2 of")
