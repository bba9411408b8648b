"""Which executor trains the runs."""

import os

from tests.support import IN_PROCESS, run, without, write_space


def test_a_sweep_in_one_process_needs_no_ray(small, tmp_path):
    command = ["sweep", write_space(tmp_path), "--treebank", small, "--trials", 2, "--epochs", 1, "--json"]
    done = run(*command, program=without("ray"), cwd=tmp_path, env=os.environ | IN_PROCESS)
    assert [trial["state"] for trial in done.json["trials"]] == ["complete"] * 2


def test_an_unknown_executor_is_refused(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("ARCSWEEP_EXECUTOR", "local")
    assert cli("sweep", "--treebank", "demo").refused("ARCSWEEP_EXECUTOR", "ray or in-process")
    assert not list(tmp_path.iterdir())
