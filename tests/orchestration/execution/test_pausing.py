"""A run that is paused, and taken up by another worker."""

import os
from dataclasses import replace

import pytest

import arcsweep
from orchestration.drivers.driver import Driver
from orchestration.execution import tuning
from orchestration.execution.trainable import ParserTrainable
from parser.machine import usable_cores
from tests.support import SPEEDY, assert_as_if_unbroken, trials_of, write_space


@pytest.mark.long  # test_nodes.py moves a run between workers too
def test_a_run_that_is_paused_after_every_epoch_scores_as_an_unbroken_one(small, tmp_path, monkeypatch):
    receive, workers = Driver.receive, {}

    def receive_and_pause(driver, job, result):
        workers.setdefault(job.trial, set()).add(result.host)
        if receive(driver, job, result):
            driver.pause(job)
        return False

    def collect_with_process(trainable):
        return replace(trainable.result, host=str(os.getpid()))

    monkeypatch.setattr(Driver, "receive", receive_and_pause)
    monkeypatch.setattr(
        tuning, "ParserTrainable", type("Named", (ParserTrainable,), {"collect": collect_with_process})
    )
    base = SPEEDY | {"averaging": 2, "grafting": 0.3, "token_dropout": 0.1, "epochs": 8}
    arcsweep.sweep(write_space(tmp_path, base=base), treebank=small, trials=3, workspace=tmp_path, name="s")
    assert max(map(len, workers.values())) > 1 or usable_cores() == 1
    for trial in trials_of(tmp_path / "s"):
        assert len(trial.history) == 8
        assert_as_if_unbroken(tmp_path / "s", trial)
