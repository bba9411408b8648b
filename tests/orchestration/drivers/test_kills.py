"""A driver that is killed again and again. `make test-kills` runs the long form."""

import os
import random
import subprocess
import time

import arcsweep
from orchestration.drivers.search import KEPT_CHECKPOINTS
from tests.orchestration.execution.test_processes import assert_nothing_is_left
from tests.support import (
    OPEN_ENDED,
    assert_as_if_unbroken,
    assert_mlflow_agrees,
    epochs_of,
    mlflow_runs,
    started,
    trials_of,
    wait_until,
    write_space,
)

KILLS = int(os.environ.get("ARCSWEEP_KILLS", 2))
TRIALS, EPOCHS = 6 * KILLS, 6


def test_sigkill_at_random_moments_loses_repeats_and_leaves_nothing(small, tmp_path, monkeypatch):
    rng, sweep = random.Random(0), tmp_path / "runs" / "s"
    searched = "{lr: {low: 0.001, high: 0.03}, state: [window, stack-buffer]}"
    space = write_space(tmp_path, searched, base=OPEN_ENDED)
    first = ["sweep", space, "--treebank", small, "--workspace", sweep.parent, "--name", "s"]
    first += ["--trials", TRIALS, "--epochs", EPOCHS]
    (scratch := tmp_path / ("long" * 20)).mkdir()  # too long for the paths of Ray's sockets
    options = {"env": os.environ | {"TMPDIR": str(scratch)}, "stderr": subprocess.DEVNULL}

    for kill in range(KILLS):
        before, done = trials_of(sweep), epochs_of(sweep)
        with started(*(["resume", sweep] if sweep.exists() else first), **options) as driver:
            if kill % 4 == 1:  # while it starts and catches up
                time.sleep(rng.uniform(0.5, 10))
                driver.kill()
            else:
                target = done + rng.randint(1, 2 * EPOCHS)
                wait_until(lambda target=target: epochs_of(sweep) >= target, driver)
                time.sleep(rng.uniform(0, 0.7))
                assert_nothing_is_left(driver, driver.kill)  # which signals the driver alone
                assert not list(scratch.glob("arcsweep*"))
            assert driver.wait() == -9
        for old, new in zip(before, trials_of(sweep), strict=False):
            assert new.params == old.params and new.history[: len(old.history)] == old.history
        assert len(trials_of(sweep)) >= len(before)

    monkeypatch.setenv("ARCSWEEP_EXECUTOR", "in-process")
    arcsweep.resume(sweep)
    trials = trials_of(sweep)
    assert [trial.number for trial in trials] == list(range(TRIALS))
    assert {trial.state for trial in trials} <= {"complete", "paused"}
    assert len({trial.identity for trial in trials}) == TRIALS
    assert_mlflow_agrees(*mlflow_runs(sweep.parent, "s"), sweep)
    for trial in trials:
        assert_as_if_unbroken(sweep, trial)
    paused = sum(trial.state == "paused" for trial in trials)
    assert len(list(sweep.rglob("checkpoint*"))) == min(paused, KEPT_CHECKPOINTS) > 0
    assert len(list(sweep.rglob("weights.safetensors"))) <= 4 + paused
    arcsweep.export(sweep, model=tmp_path / "model")
    with (tmp_path / "parsed").open("wb") as out:
        arcsweep.parse(tmp_path / "model", small / "small-ud-dev.conllu", out, device="cpu")
    best = sweep / "trials" / str(arcsweep.status(sweep)["best"]) / "dev.conllu"
    assert (tmp_path / "parsed").read_bytes() == best.read_bytes()
