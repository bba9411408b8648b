"""Sweeps that are stopped, or whose trials fail."""

import os
import shutil
import signal
import subprocess

import pytest

import arcsweep
from arcsweep._arguments import deadline_of
from orchestration.drivers.search import Search
from orchestration.store.sweep_ledger import SweepLedger
from parser.clock import clock
from tests.support import (
    ROOT,
    SPEEDY,
    assert_as_if_unbroken,
    assert_mlflow_agrees,
    epochs_of,
    mlflow_runs,
    run,
    started,
    trials_of,
    wait_until,
    write_space,
)

DIVERGING = ["--set", "mlp_norm=false", "--set", "warmup_batches=0"]


@pytest.mark.parametrize("executor", ["in-process", pytest.param("ray", marks=pytest.mark.long)])
def test_ctrl_c_and_a_time_budget_stop_cleanly_and_a_second_driver_is_refused(
    cli, small, tmp_path, monkeypatch, executor
):
    monkeypatch.setenv("ARCSWEEP_EXECUTOR", executor)
    sweep = tmp_path / "runs" / "s"
    start = ["sweep", write_space(tmp_path), "--treebank", small, "--name", "s", "--parallel", 1]
    with started(*start, "--trials", 2, "--epochs", 5000, stderr=subprocess.PIPE) as process:
        wait_until(lambda: epochs_of(sweep) >= 2, process)
        assert arcsweep.status(sweep)["active"]
        assert cli("resume", sweep).refused("in use by another")
        assert cli("confirm", sweep).refused("in use by another")
        assert cli("report", sweep).code == 0 and "is still running" in (tmp_path / "report.html").read_text()
        os.killpg(process.pid, signal.SIGINT)  # a terminal signals the whole group
        assert b"Traceback" not in process.communicate(timeout=100)[1]
    assert process.returncode == 130
    assert "arcsweep resume" in cli("status", sweep).out
    assert "RUNNING" not in {run.info.status for run in mlflow_runs(sweep.parent, "s")[1].values()}

    before = epochs_of(sweep)
    result = cli("resume", sweep, "--time-budget", "30s" if executor == "ray" else "3s", "--parallel", 1)
    assert result.code == 0 and "time budget is spent" in result.err
    assert " stopped " in result.out and result.out.endswith("Next: arcsweep resume " + str(sweep) + "\n")
    [trial] = trials_of(sweep)
    assert trial.state == "running" and before < len(trial.history) < 5000
    client, runs = mlflow_runs(sweep.parent, "s")
    assert runs[trial.mlflow_run_id].info.status == "SCHEDULED"
    assert len(client.get_metric_history(trial.mlflow_run_id, "loss")) == len(trial.history)
    assert_as_if_unbroken(sweep, trial)


def test_a_time_budget_is_read_as_people_write_it(cli):
    for text, seconds in [
        ("90s", 90),
        ("2h", 7200),
        ("1h30m", 5400),
        (" 1.5 Hours", 5400),
        ("45 min", 2700),
        (60, 60),
    ]:
        assert deadline_of(text) - clock.now() == pytest.approx(seconds, abs=5)
    for text in ["90", "soon", "-1h", "1:30", "", "5ms", "1,5h"]:
        assert cli("sweep", "--treebank", "demo", "--time-budget", text).refused("--time-budget", "unit")
    assert cli("sweep", "--treebank", "demo", "--time-budget", "0h").refused("above 0")


def test_trials_that_run_out_of_memory_raise_or_die_fail_with_their_reason(small, tmp_path):
    base = SPEEDY | {"state": "stack-buffer", "scoring": "dot"}
    space = write_space(tmp_path, "{scoring: [killed, greedy, raising, general]}", strategy="grid", base=base)
    plugin = ["--plugin", ROOT / "tests" / "faulty_plugin.py"]
    result = run(
        "sweep", space, "--treebank", small, "--name", "s", "--epochs", 1, *plugin, "--json", cwd=tmp_path
    )
    trials = {trial["params"]["scoring"]: trial for trial in result.json["trials"]}
    assert "Traceback" not in result.err and "raylet" not in result.err
    assert trials["dot"]["state"] == trials["general"]["state"] == "complete"
    assert trials["greedy"]["failure"].startswith("Out of memory")
    assert "no such thing" in trials["raising"]["failure"]
    assert "died 3 times" in trials["killed"]["failure"] and "memory" in trials["killed"]["failure"]
    assert "Traceback" in (tmp_path / "runs" / "s" / "tune.log").read_text()
    assert_mlflow_agrees(*mlflow_runs(tmp_path / "runs", "s"), tmp_path / "runs" / "s")


def test_a_sweep_whose_first_trials_all_diverge_stops_and_says_why(without_ray, cli, small, tmp_path):
    space = write_space(tmp_path, "{lstm_dim: {low: 4, high: 40}}")
    start = ["sweep", space, "--treebank", small, *DIVERGING, "--set", "lr=1e30", "--parallel", 1]
    result = cli(*start, "--name", "s", "--trials", 30)
    assert result.code == 1 and "Traceback" not in result.err
    assert (
        "The first 5 trials all failed" in result.err and "trial 4: RunError: Training diverged" in result.err
    )
    assert [run.info.status for run in mlflow_runs(tmp_path / "runs", "s")[1].values()] == ["FAILED"] * 5
    assert cli("export", "runs/s").refused("no complete trial")
    assert cli("confirm", "runs/s").refused("no complete trial")
    result = cli("resume", "runs/s", "--trials", 5)
    assert result.code == 1 and "Every trial failed" in result.err
    assert cli("report", "runs/s").code == 0
    assert "Every trial failed" in (tmp_path / "report.html").read_text()


def test_a_trial_that_no_machine_can_hold_is_refused(cli, tmp_path):
    assert cli("sweep", "--treebank", "demo", "--threads-per-trial", 100_000).refused("No machine")
    assert not (tmp_path / "runs").exists()


@pytest.mark.parametrize("cut_short", ["keep_best", "record", "end", "checkpoint lost", "checkpoint damaged"])
def test_a_stop_between_any_two_writes_resumes_exactly(without_ray, small, tmp_path, monkeypatch, cut_short):
    sweep, step = tmp_path / "s", cut_short if hasattr(Search, cut_short) else "record"
    whole = getattr(Search, step)

    def stopping(self, trial, *more):
        if len(trial.history) >= 2:
            raise KeyboardInterrupt
        whole(self, trial, *more)

    with monkeypatch.context() as patched, pytest.raises(KeyboardInterrupt):
        patched.setattr(Search, step, stopping)
        arcsweep.sweep(
            write_space(tmp_path), treebank=small, workspace=tmp_path, name="s", trials=1, epochs=6
        )
    checkpoint = SweepLedger(sweep).checkpoint(trials_of(sweep)[0])
    if cut_short == "checkpoint lost":
        checkpoint.unlink()
    elif cut_short == "checkpoint damaged":
        checkpoint.write_bytes(checkpoint.read_bytes()[:999])
    assert [t["epochs"] for t in arcsweep.resume(sweep, trials=2)["trials"]] == [6, 6]
    assert_as_if_unbroken(sweep, trials_of(sweep)[0])
    assert_mlflow_agrees(*mlflow_runs(tmp_path, "s"), sweep)


@pytest.mark.long
def test_a_full_disk_stops_the_sweep_and_corrupts_nothing(cli, small, tmp_path):
    disk, sweep = tmp_path / "disk", tmp_path / "disk" / "s"
    disk.mkdir()
    if subprocess.run(
        ["mount", "-t", "tmpfs", "-o", "size=8m", "none", disk], capture_output=True
    ).returncode:
        pytest.skip("needs the right to mount a small disk")
    try:
        start = ["sweep", write_space(tmp_path), "--treebank", small, "--workspace", disk, "--name", "s"]
        with started(
            *start, "--trials", 2, "--epochs", 40, "--parallel", 1, stderr=subprocess.PIPE
        ) as process:
            wait_until(lambda: epochs_of(sweep) >= 2, process)
            subprocess.run(
                ["sh", "-c", "for n in $(seq 50); do cat /dev/zero >>filler; sleep 0.02; done"],
                cwd=disk,
                capture_output=True,
            )
            said = process.communicate(timeout=100)[1].decode()
        assert process.returncode == 1 and "No space left on device" in said and "Traceback" not in said
        assert "arcsweep resume" in said and cli("status", sweep).code == 0
        (disk / "filler").unlink()
        assert [t["state"] for t in cli("resume", sweep, "--parallel", 1, "--json").json["trials"]] == [
            "complete"
        ] * 2
        assert_as_if_unbroken(sweep, trials_of(sweep)[0])
        assert_mlflow_agrees(*mlflow_runs(disk, "s"), sweep)
    finally:
        subprocess.run(["umount", "--lazy", disk], check=True)


def test_changed_data_is_noticed(without_ray, cli, small, tmp_path):
    shutil.copytree(small, tmp_path / "data")
    (tmp_path / "v.vec").write_text("the 1 2\ncook 3 4\n")
    start = ["sweep", write_space(tmp_path), "--treebank", "data", "--vectors", "v.vec", "--name", "s"]
    assert cli(*start, "--trials", 1, "--epochs", 1).code == 0
    assert "has changed" not in cli("resume", "runs/s").err

    original = tmp_path / "data" / "small-ud-train.conllu"
    original.write_text(original.read_text().replace("\tthe\t", "\tthy\t", 1))
    result = cli("resume", "runs/s", "--trials", 2)
    assert result.code == 0 and "small-ud-train.conllu has changed" in result.err and "own copy" in result.err

    for part, name in [("train", "train.conllu"), ("dev", "dev.conllu"), ("vectors", "vectors.safetensors")]:
        copy = tmp_path / "runs" / "s" / "data" / name
        kept = copy.read_bytes()
        copy.write_bytes(
            kept.replace(b"\tthe\t", b"\tthy\t", 1).replace(b"\x00\x00\x80\x40", b"\x00\x00\xa0\x40")
        )
        assert cli("resume", "runs/s", "--trials", 3).refused(f"The {part} data", "has changed")
        copy.write_bytes(kept)
    assert arcsweep.status("runs/s")["total"] == 2
