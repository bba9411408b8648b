"""A sweep that logs to a real `mlflow server`, which goes away and comes back."""

import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager

import pytest

import arcsweep
from orchestration.drivers.search import Search
from orchestration.tracking.server import SERVER_SETTINGS, _answers
from tests.support import SPEEDY, assert_mlflow_agrees, free_port, mlflow_runs, wait_until, write_space


@contextmanager
def serving(folder, port):
    command = [sys.executable, "-m", "mlflow", "server", "--port", str(port), "--workers", "1"]
    command += ["--backend-store-uri", "sqlite:///server.db", "--artifacts-destination", "kept"]
    folder.mkdir(exist_ok=True)
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(
        command, cwd=folder, env=os.environ | SERVER_SETTINGS, process_group=0, **quiet
    ) as server:
        try:
            wait_until(lambda: _answers(port), server)
            yield server
        finally:
            os.killpg(server.pid, signal.SIGKILL)


@pytest.mark.long
def test_a_sweep_goes_on_without_its_server_and_catches_up(without_ray, cli, small, tmp_path, monkeypatch):
    port, sweep = free_port(), tmp_path / "runs" / "s"
    address = f"http://127.0.0.1:{port}"
    monkeypatch.setenv("MLFLOW_TRACKING_URI", address)
    space = write_space(tmp_path, base=SPEEDY | {"state": "stack-buffer"})
    result = cli("sweep", space, "--treebank", small, "--name", "s", "--trials", 2, "--epochs", 2, "--json")
    assert [(t["state"], t["mlflow_run_id"]) for t in result.json["trials"]] == [("complete", None)] * 2
    assert result.err.count("MLflow could not be updated") == 1

    with serving(tmp_path / "server", port) as server:
        begin = Search.begin

        def freezing(self):
            """The server answers during trial 2, hangs during trial 3, and is back for trial 4."""
            if len(self.trials) == 3:
                wait_until(lambda: len(self.tracker.publisher.run_ids) == 3, server)
                os.killpg(server.pid, signal.SIGSTOP)
                time.sleep(1.5)  # until an update is stuck
            elif len(self.trials) == 4:
                assert self.trials[3].state == "complete" and self.trials[3].mlflow_run_id is None
                os.killpg(server.pid, signal.SIGCONT)
            return begin(self)

        monkeypatch.setattr(Search, "begin", freezing)
        assert len(cli("resume", sweep, "--trials", 5, "--json").json["trials"]) == 5
        client, runs = mlflow_runs(None, "s", address)
        assert_mlflow_agrees(client, runs, sweep)
        first = arcsweep.status(sweep)["trials"][0]["mlflow_run_id"]
        page = client.download_artifacts(first, "attention/steps.html", str(tmp_path))
        assert (tmp_path / page).read_bytes() == (
            sweep / "trials/0/artifacts/attention/steps.html"
        ).read_bytes()
    assert not (sweep.parent / "mlflow.db").exists()


def test_a_server_that_never_answers_delays_only_the_end(without_ray, cli, small, tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_TIMEOUT", "1")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://127.0.0.1:{silent.getsockname()[1]}")
        result = cli(
            "sweep", write_space(tmp_path), "--treebank", small, "--trials", 2, "--epochs", 2, "--json"
        )
    assert [trial["state"] for trial in result.json["trials"]] == ["complete"] * 2
    assert "will catch up later" in result.err
