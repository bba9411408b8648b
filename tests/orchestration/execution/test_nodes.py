"""Sweeps on a Ray cluster whose nodes come and go, and the shipped cluster files."""

import os
import re
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import pytest
import yaml
from ray.autoscaler._private.util import prepare_config, validate_config

from orchestration.execution.capacity import Capacity, Machine
from orchestration.execution.ray_session import LOCAL_SETTINGS
from orchestration.execution.resources import Resources
from orchestration.store.sweep_ledger import SweepLedger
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

QUICK_TO_NOTICE = {"RAY_health_check_period_ms": "500", "RAY_health_check_initial_delay_ms": "0"}
AWS = yaml.safe_load((ROOT / "cluster" / "aws.yaml").read_text())


@contextmanager
def cluster(home, head_cpus, launcher_file):
    """The options that make a program join it, and a function that sends it a command."""
    (home / "ray_bootstrap_config.yaml").write_text(yaml.safe_dump(launcher_file))
    environment = os.environ | LOCAL_SETTINGS | QUICK_TO_NOTICE | {"HOME": str(home)}
    command = [sys.executable, Path(__file__).with_name("nodes.py"), str(head_cpus)]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=environment, cwd=home, **pipes) as process:

        def tell(line=None):
            if line:
                print(line, file=process.stdin, flush=True)
            return next(said for said in process.stdout if said.startswith("answer")).split()[1:]

        yield tell()[0], {"env": environment, "cwd": home}, tell


def test_a_sweep_takes_up_a_node_that_joins_and_outlives_it(small, tmp_path):
    sweep, log = tmp_path / "runs" / "s", tmp_path / "log"
    start = [
        "sweep",
        write_space(tmp_path),
        "--treebank",
        small,
        "--name",
        "s",
        "--trials",
        2,
        "--epochs",
        50,
        "--set",
        "word_dim=1600",
    ]
    with (
        cluster(tmp_path, 1, {"provider": {"type": "local"}}) as (address, options, tell),
        log.open("w") as said,
    ):
        with started(*start, "--address", address, stdout=said, stderr=said, **options) as process:
            wait_until(lambda: len(trials_of(sweep)) == 1, process)
            process.send_signal(signal.SIGSTOP)  # so that trial 0 cannot end before the node is there
            tell("add 1 0")
            process.send_signal(signal.SIGCONT)
            wait_until(lambda: any(len(trial.history) >= 2 for trial in trials_of(sweep)[1:]), process)
            process.send_signal(signal.SIGSTOP)  # so that an epoch's result is likely to go with the node
            time.sleep(1)
            size = SweepLedger(sweep).checkpoint(trials_of(sweep)[1]).stat().st_size
            assert 50 * size > 10**8  # one trial's checkpoints together would overflow the object store
            tell("kill")
            process.send_signal(signal.SIGCONT)
            assert process.wait(200) == 0, log.read_text()
        assert tell("spilled") == ["False"]
        tell("overflow")
        assert tell("spilled") == ["True"]  # so a spill would have been seen
    text = log.read_text()
    assert "up to 1." in text and "changed. Trials at a time: up to 2." in text
    assert "Its host went away" in text and any(f"The worker of trial {n} died" in text for n in (0, 1))
    assert "Traceback" not in text and "raylet" not in text
    assert [(trial.state, len(trial.history)) for trial in trials_of(sweep)] == [("complete", 50)] * 2
    assert_as_if_unbroken(sweep, trials_of(sweep)[1])
    assert_mlflow_agrees(*mlflow_runs(sweep.parent, "s"), sweep)


@pytest.mark.long
def test_a_trial_moves_to_a_gpu_that_joins_and_back_when_it_leaves(small, tmp_path):
    usable = tmp_path / "usable.py"  # Ray's GPUs are only a count here
    usable.write_text("from orchestration.execution import capacity as c\nc.card_memory = lambda *_: 2**34\n")
    sweep, log = tmp_path / "runs" / "s", tmp_path / "log"
    start = [
        "sweep",
        write_space(tmp_path),
        "--treebank",
        small,
        "--name",
        "s",
        "--trials",
        1,
        "--epochs",
        10**6,
    ]
    with (
        cluster(tmp_path, 1, {"provider": {"type": "local"}}) as (address, options, tell),
        log.open("w") as said,
        started(
            *start, "--address", address, "--plugin", usable, stdout=said, stderr=said, **options
        ) as process,
    ):
        wait_until(lambda: epochs_of(sweep), process)
        for command, sign in [("add 1 1", "each on 1 GPU"), ("kill", "The worker of trial 0 died")]:
            tell(command)
            wait_until(lambda sign=sign: sign in log.read_text(), process)
            done = epochs_of(sweep)
            wait_until(lambda done=done: epochs_of(sweep) > done, process)
    rounds = [line for line in log.read_text().splitlines() if line.startswith("Trials at a time")]
    assert ["GPU" in line for line in rounds] == [False, True, False]
    assert log.read_text().count("died") == 1


@pytest.mark.long
def test_seeds_wait_for_an_autoscaler_and_share_the_gpu_that_comes(small, tmp_path):
    """Ray's GPUs are only a count, so this needs no device."""
    launcher = {key: AWS[key] for key in ("max_workers", "available_node_types")} | {
        "provider": {"type": "local"}
    }
    start = ["final", "default", "--treebank", small, "--out", "out", "--seeds", 2, "--epochs", 1]
    with (
        cluster(tmp_path, 0, launcher) as (address, options, tell),
        started(
            *start, "--address", address, "--gpus-per-trial", 0.5, stderr=subprocess.PIPE, **options
        ) as process,
    ):
        wait_until(lambda: tell("waiting") == ["0.5", "0.5"], process)
        tell("add 2 1")
        said = process.communicate(timeout=200)[1].decode()
    assert process.returncode == 0, said
    assert "as the cluster grows" in said and (tmp_path / "out" / "seed-2" / "test.conllu").exists()


@pytest.mark.parametrize(
    ("asked", "machines", "gpus", "slots"),
    [
        ({}, [(4, 0), (8, 0)], 0, 12),
        ({"threads_per_trial": 3}, [(4, 0), (8, 0)], 0, 3),
        ({}, [(4, 0), (8, 2)], 1, 2),
        ({"gpus_per_trial": 0.25}, [(4, 0), (16, 2), (2, 1)], 0.25, 10),
        ({"gpus_per_trial": 0.4}, [(16, 2)], 0.4, 4),
        ({"gpus_per_trial": 0, "parallel": 5}, [(16, 2)], 0, 5),
        ({"gpus_per_trial": 1}, [(16, 0)], 1, 0),
    ],
)
def test_how_many_trials_fit(asked, machines, gpus, slots):
    capacity = Capacity.given(Resources(**asked), [Machine(*machine) for machine in machines], {})
    assert (capacity.gpus_per_trial, capacity.slots, capacity.demand) == (gpus, slots, slots)


@pytest.mark.parametrize(
    ("asked", "machines", "slots"),
    [
        ({}, [(16, 1, 80)], 16),
        ({"card_bytes": 3 * 2**30}, [(64, 1, 80)], 16),
        ({}, [(16, 1, 7)], 3),
        ({}, [(16, 1, 1)], 1),
        ({}, [(7, 2, 80)], 7),
        ({"threads_per_trial": 4}, [(16, 2, 80)], 4),
        ({"card_bytes": 30 * 2**30}, [(16, 2, 80)], 4),
        ({}, [(12, 1, 80), (12, 1, 8), (8, 0, 0)], 8),
        ({}, [(6, 0, 0)], 6),
    ],
)
def test_auto_packs_a_card_by_its_memory_and_the_cores(asked, machines, slots):
    up = [Machine(cores, gpus, card_memory=gibibytes * 2**30) for cores, gpus, gibibytes in machines]
    assert Capacity.given(Resources(gpus_per_trial="auto", **asked), up, {}).slots == slots


@pytest.mark.parametrize(
    ("asked", "machines", "on_cores"),
    [
        ({}, [(16, 1)], False),
        ({}, [(64, 1)], True),
        ({}, [(64, 4)], False),
        ({}, [(4, 1), (32, 0)], True),
        ({"parallel": 8}, [(64, 1)], False),
        ({"card_bytes": 3 * 2**30}, [(64, 1)], False),
    ],
)
def test_many_cores_train_small_networks_in_place_of_a_card(asked, machines, on_cores):
    up = [Machine(cores, gpus, card_memory=gpus * 2**36) for cores, gpus in machines]
    capacity = Capacity.given(Resources(**asked), up, {})
    assert (capacity.gpus_per_trial == 0) == on_cores
    assert (capacity.slots > 16 * machines[0][1]) == on_cores


def test_few_trials_get_a_card_each():
    asked, up = Resources(gpus_per_trial="auto", parallel=4), [Machine(32, 4, card_memory=2**36)]
    assert Capacity.given(asked, up, {}).gpus_per_trial == 1
    assert Capacity.given(Resources(most_runs=3), up, {}).gpus_per_trial == 1
    assert Capacity.given(Resources(most_runs=3), [Machine(32, 1, card_memory=2**36)], {}).slots == 3


CROWDED = """
import arcsweep, ray, torch

@arcsweep.register_scoring("crowded")
class Crowded(torch.nn.Module):
    fault = "CUDA out of memory. Tried to allocate 2.00 GiB."

    def __init__(self, width):
        super().__init__()

    def forward(self, queries, keys):
        if ray.get_runtime_context().get_assigned_resources()["GPU"] < 1:
            raise RuntimeError(self.fault)
        return keys.sum(-1)

@arcsweep.register_scoring("busy")
class Busy(Crowded):
    fault = "CUDA error: CUDA-capable device(s) is/are busy or unavailable"
"""


def test_an_unusable_gpu_leaves_the_cores_and_a_crowded_trial_gets_a_whole_one(small, tmp_path):
    sweep, plugin = tmp_path / "runs" / "s", tmp_path / "crowded.py"
    plugin.write_text(CROWDED)
    config = SPEEDY | {"state": "sentence", "scoring": "crowded", "epochs": 2}
    (tmp_path / "crowded.yaml").write_text(yaml.safe_dump(config))
    (tmp_path / "busy.yaml").write_text(yaml.safe_dump(config | {"scoring": "busy"}))
    with cluster(tmp_path, 0, {"provider": {"type": "local"}}) as (address, options, tell):
        tell("add 2 1")
        joined = ["--address", address, "--plugin", plugin]
        start = ["sweep", write_space(tmp_path), "--treebank", small, "--name", "s", "--epochs", 2]
        first = run(*start, "--trials", 1, *joined, **options)
        second, third = (
            run("resume", sweep, "--add", file, "--gpus-per-trial", 0.5, *joined, **options)
            for file in ("crowded.yaml", "busy.yaml")
        )
    assert first.code == 0 and "stays idle" in first.err and "Trials at a time: up to 2." in first.err, first
    assert second.code == 0 and "too little memory for trial 1" in second.err, second
    assert third.code == 0 and "takes only one process" in third.err, third
    assert [re.findall(r"each on (\S+) GPU", own.err) for own in (second, third)] == [["0.5", "1"]] * 2
    assert [(trial.state, len(trial.history)) for trial in trials_of(sweep)] == [("complete", 2)] * 3


def test_a_cloud_is_judged_by_what_it_can_launch_and_own_hosts_are_awaited():
    head = [Machine(0, 0)]
    assert Capacity.given(Resources(), head, AWS).demand == 8
    assert Capacity.given(Resources(gpus_per_trial=0.25), head, AWS).demand == 32
    too_wide = Capacity.given(Resources(threads_per_trial=5), head, AWS)
    assert not too_wide.demand and not too_wide.awaited
    own = prepare_config(yaml.safe_load((ROOT / "cluster.yaml").read_text()))
    assert [Capacity.given(Resources(), head * up, own).awaited for up in (1, 2, 3)] == [2, 1, 0]


def test_the_cluster_files_pass_rays_schema_and_send_the_whole_project(monkeypatch):
    monkeypatch.chdir(ROOT)
    own = yaml.safe_load((ROOT / "cluster.yaml").read_text())
    for config in (own, AWS):
        validate_config(prepare_config(config))
        assert (
            config["auth_mode"] == "token"
            and "--dashboard-host=127.0.0.1" in config["head_start_ray_commands"][1]
        )
    assert own["file_mounts"] == AWS["file_mounts"]
    sent = {(ROOT / path).resolve() for path in own["file_mounts"].values()}
    packages = {path.parent for path in ROOT.glob("*/__init__.py")} - {ROOT / "tests", ROOT / "benchmarks"}
    assert all(path.exists() for path in sent) and packages <= sent
