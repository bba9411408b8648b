"""Sweeps that are stopped, or whose trials fail."""

import os
import signal
import subprocess
from contextlib import suppress

import arcsweep
from tests.support import PROGRAM, SET_TINY, mlflow_runs, wait_until

SPACE = "parameters: {lr: {low: 0.005, high: 0.02}}\npruning: {spare: 1}\n"
DATA = ["--treebank", "demo", "--train-fraction", "0.3", *SET_TINY[:-6], "--set", "patience=null"]


def epochs_of(sweep):
    trials = arcsweep.status(sweep)["trials"] if sweep.exists() else []
    return sum(trial["epochs"] for trial in trials)


def test_a_sweep_survives_ctrl_c_and_a_kill_and_can_be_extended(cli, tmp_path):
    (tmp_path / "space.yaml").write_text(SPACE)
    sweep = tmp_path / "runs" / "s"

    def stop(arguments, ending):
        done = epochs_of(sweep)
        command = [*PROGRAM, *arguments, "--parallel", "1"]
        with subprocess.Popen(command, stderr=subprocess.PIPE, start_new_session=True) as process:
            try:
                wait_until(lambda: epochs_of(sweep) >= done + 2, process)
                assert arcsweep.status(sweep)["active"]
                os.killpg(process.pid, ending)  # a terminal signals the whole group
                assert b"Traceback" not in process.communicate(timeout=100)[1]
            finally:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
        return process.returncode

    start = ["sweep", "space.yaml", *DATA, "--name", "s", "--trials", "2", "--epochs", "15"]
    assert stop(start, signal.SIGINT) == 130
    assert "arcsweep resume" in cli("status", sweep).out
    assert "RUNNING" not in {run.info.status for run in mlflow_runs(sweep.parent, "s")[1].values()}
    assert stop(["resume", "runs/s"], signal.SIGKILL) == -signal.SIGKILL

    trials = arcsweep.resume(sweep, trials=3, gpus_per_trial=0)["trials"]
    assert [(trial["state"], trial["epochs"]) for trial in trials] == [("complete", 15)] * 3
    assert len({trial["params"]["lr"] for trial in trials}) == 3
    assert not list(sweep.rglob("checkpoint*"))

    arcsweep.export(sweep, out="c.yaml", trial=0)
    unbroken = arcsweep.train("c.yaml", treebank="demo", train_fraction=0.3, out="m", device="cpu")
    client, runs = mlflow_runs(sweep.parent, "s")
    assert [run.info.status for run in runs.values()] == ["FINISHED"] * 3
    logged = client.get_metric_history(trials[0]["mlflow_run_id"], "loss")
    assert [(m.step, m.value) for m in logged] == [(e["epoch"], e["loss"]) for e in unbroken["epochs"]]


def test_a_sweep_whose_trials_all_fail_exits_with_1_and_the_reason(cli, tmp_path):
    (tmp_path / "space.yaml").write_text("parameters: {lstm_layers: [1, 2]}\n")
    diverging = ["--set", "lr=1e30", "--set", "mlp_norm=false"]
    result = cli("sweep", "space.yaml", *DATA, *diverging, "--name", "s", "--trials", 2, "--parallel", 1)
    assert result.code == 1 and "Every trial failed" in result.err and "diverged" in result.err
    assert [run.info.status for run in mlflow_runs(tmp_path / "runs", "s")[1].values()] == ["FAILED"] * 2
    assert cli("export", "runs/s").refused("no complete trial")


def test_a_trial_that_no_machine_can_hold_is_refused(cli, tmp_path):
    assert cli("sweep", "--treebank", "demo", "--threads-per-trial", 100_000).refused("No machine")
    assert not (tmp_path / "runs").exists()
