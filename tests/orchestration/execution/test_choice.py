"""Which executor trains the runs."""

import os

import pytest
import torch

import arcsweep
from orchestration.drivers import teaching
from orchestration.execution.capacity import Capacity, Machine
from orchestration.execution.choice import executor_for_few, sweep_executor
from orchestration.execution.resources import Resources
from orchestration.store.creation import draft_sweep
from orchestration.store.records import Trial
from parser.config.files import changed, load_config
from parser.data.description import Data
from parser.data.plain_text import PlainText
from parser.model import size
from parser.model.description import ModelFolder
from search_spaces.files import load_plan
from tests.parser.encoder.test_pretrained import bert, cached  # noqa: F401
from tests.support import IN_PROCESS, TINY, run, without, write_space


def test_a_sweep_in_one_process_needs_no_ray(small, tmp_path):
    command = ["sweep", write_space(tmp_path), "--treebank", small, "--trials", 2, "--epochs", 1, "--json"]
    done = run(*command, program=without("ray"), cwd=tmp_path, env=os.environ | IN_PROCESS)
    assert [trial["state"] for trial in done.json["trials"]] == ["complete"] * 2


def test_an_unknown_executor_is_refused(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("ARCSWEEP_EXECUTOR", "local")
    assert cli("sweep", "--treebank", "demo").refused("ARCSWEEP_EXECUTOR", "ray or in-process")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("work", ["sweep", "seeds", "labelling"])
def test_workers_over_an_encoder_fit_the_memory(work, bert, small, tmp_path, monkeypatch):  # noqa: F811
    monkeypatch.setenv("ARCSWEEP_EXECUTOR", "ray")
    options, asked = TINY | {"pretrained_use": "frozen", "pretrained": bert}, Resources(address="auto")
    monkeypatch.setattr(size, "_encoder_parameters", lambda config: 250_000_000)  # so 2.0 GiB a worker
    if work == "sweep":
        plan = load_plan("quick", None, options, with_vectors=False)
        draft = draft_sweep(plan, [Data(treebank=small)], workspace=tmp_path, name="s", seed=0)
        executor = sweep_executor(asked, draft.definition)
    elif work == "seeds":
        trial = Trial(number=0, params={}, config=changed(load_config("default"), options), seed=0)
        executor = executor_for_few([trial] * 16, asked, torch.device("cpu"))
    else:
        arcsweep.train("default", treebank=small, out=tmp_path / "m", overrides=options | {"epochs": 1})
        monkeypatch.setattr(teaching.Teaching, "trees", lambda self, executor, deadline: executor)
        executor = teaching.labelled(tmp_path / "l", ModelFolder.read(tmp_path / "m"), PlainText([]), asked)
    assert Capacity.given(executor.resources, [Machine(16, 0, 9 * 2**30)], {}).slots == 4
