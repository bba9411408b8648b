import json
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import torch

from orchestration.workspace import database_uri
from parser.config.files import changed, load_config
from parser.training.trainer import Trainer

ROOT = Path(__file__).parents[1]
INPUTS = ROOT / "tests" / "inputs"
PLUGIN = ROOT / "tests" / "plugin.py"
PROGRAM = [sys.executable, "-m", "arcsweep"]

TINY = {
    "word_dim": 16,
    "affix_dim": 8,
    "shape_dim": 4,
    "lstm_dim": 16,
    "mlp_layers": [24],
    "scoring_dim": 8,
    "position_dim": 6,
    "transformer_dim": 20,
    "feed_forward_dim": 24,
    "pre_mlp_dim": 16,
    "post_mlp_dim": 16,
    "lr": 0.01,
    "warmup_batches": 5,
    "batch_words": 150,
}
NO_NOISE = {"embedding_dropout": 0, "lstm_dropout": 0, "mlp_dropout": 0, "unknown_alpha": 0}
SET_TINY = [part for key, value in TINY.items() for part in ("--set", f"{key}={value}")]


class Result(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.code == 0, self.err
        return json.loads(self.out)

    def refused(self, *phrases):
        assert self.code == 2, self
        assert "Traceback" not in self.err
        for phrase in phrases:
            assert phrase in self.err
        return True


def tiny_config(**changes):
    return changed(load_config("default"), {**TINY, "vectors": "none", **changes})


def tiny_trainer(corpus, seed=0, device="cpu", **changes):
    return Trainer(tiny_config(**changes), corpus, seed, torch.device(device))


def run(*arguments, program=PROGRAM, **options):
    """The program in a process of its own."""
    done = subprocess.run([*program, *map(str, arguments)], capture_output=True, timeout=400, **options)
    return Result(done.returncode, done.stdout.decode(), done.stderr.decode())


def wait_until(condition, process):
    deadline = time.monotonic() + 200
    while not condition():
        assert process.poll() is None, "the process ended too early"
        assert time.monotonic() < deadline
        time.sleep(0.05)


def mlflow_runs(workspace, experiment):
    """A client of the workspace's store, and the experiment's runs by id."""
    from mlflow import MlflowClient

    client = MlflowClient(database_uri(workspace))
    runs = client.search_runs([client.get_experiment_by_name(experiment).experiment_id])
    return client, {run.info.run_id: run for run in runs}


@contextmanager
def serving_ui(workspace):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    command = [*PROGRAM, "ui", workspace, "--port", str(port), "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline().strip()
        finally:
            server.send_signal(signal.SIGINT)
    assert server.returncode == 130
