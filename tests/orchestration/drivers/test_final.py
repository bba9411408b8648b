"""The one command that reads a test set."""

import json
import shutil
import sys

import pytest

import arcsweep
from orchestration.drivers.final import Final
from tests.support import SET_TINY, TINY, mlflow_runs, run, set_tiny

LOAD = """
import json, sys, mlflow, pandas
mlflow.set_tracking_uri(sys.argv[1])
model = mlflow.pyfunc.load_model(sys.argv[2])
words = ["The", "cook", "sleeps"]
forms = [[words], [" ".join(words)], pandas.DataFrame({"sentence": [words]})]
print(json.dumps([model.predict(open(sys.argv[3]).read()), *map(model.predict, forms)]))
"""


def test_seeds_run_side_by_side_and_leave_models_that_reproduce_their_scores(cli, small, tmp_path):
    command = ["final", "default", "--treebank", small, *SET_TINY, "--epochs", 4, "--device", "cpu"]
    done = cli(*command, "--out", "out", "--seeds", 2, "--address", "local", "--json")
    result = done.json
    assert done.err.index("seed 2 started") < done.err.index("seed 1 complete")
    first, second = result["runs"]
    assert [first["seed"], second["seed"]] == [1, 2] and first["las"] != second["las"]
    assert result["las"]["mean"] == pytest.approx((first["las"] + second["las"]) / 2)
    assert result["las"]["std"] == pytest.approx(abs(first["las"] - second["las"]) / 2**0.5)
    assert not list(tmp_path.rglob("checkpoint*"))

    client, runs = mlflow_runs(tmp_path / "runs", "final")
    test = small / "small-ud-test.conllu"
    for seed in result["runs"]:
        assert cli("parse", seed["model"], test).out == (tmp_path / seed["predictions"]).read_text()
        assert cli("eval", test, seed["predictions"], "--json").json["las"] == seed["las"]
        assert runs[seed["mlflow_run_id"]].data.metrics["test_las"] == seed["las"]
        assert {f.path for f in client.list_artifacts(seed["mlflow_run_id"])} == {
            "config.yaml",
            "model",
            "test.conllu",
        }

    assert cli(*command, "--out", "out").refused("out already exists")
    assert cli(*command, "--out", "out", "--resume", "--set", "clip_at=3").refused("clip_at=1.0")
    more = cli(*command, "--out", "out", "--seeds", 3, "--resume", "--json")
    assert more.json["runs"][:2] == result["runs"] and "seed 1" not in more.err
    assert len(mlflow_runs(tmp_path / "runs", "final")[1]) == 3

    expected = (tmp_path / first["predictions"]).read_text()
    shutil.rmtree(tmp_path / "out")
    loaded = run("-c", LOAD, client.tracking_uri, first["model_uri"], test, program=[sys.executable])
    assert loaded.code == 0 and "Python version" not in loaded.err, loaded.err
    text, *others = json.loads(loaded.out)
    assert text == expected and others[0] == others[1] == others[2]
    assert [line.split("\t")[6] for line in others[0][0].split("\n")[:3]].count("0") == 1


def test_an_interrupted_run_resumes_to_the_same_result(small, tmp_path, monkeypatch):
    options = {"treebank": small, "overrides": TINY, "epochs": 3, "seeds": 1, "workspace": tmp_path / "runs"}
    [unbroken] = arcsweep.final("default", out=tmp_path / "a", device="cpu", **options)["runs"]

    def interrupt(self, trial, delivery, checkpoint):
        raise KeyboardInterrupt

    with monkeypatch.context() as patched, pytest.raises(KeyboardInterrupt):
        patched.setattr(Final, "keep_best", interrupt)  # between the first checkpoint and its weights
        arcsweep.final("default", out=tmp_path / "b", device="cpu", **options)
    [resumed] = arcsweep.final("default", out=tmp_path / "b", device="cpu", resume=True, **options)["runs"]
    assert resumed["las"] == unbroken["las"]
    weights = [(tmp_path / name / "seed-1/model/weights.safetensors").read_bytes() for name in "ab"]
    assert weights[0] == weights[1]


def test_a_workspace_counts_the_configs_scored_on_each_test_set(cli, small, tmp_path):
    def final(out, *more):
        return cli(
            "final",
            "default",
            "--treebank",
            small,
            *SET_TINY,
            "--epochs",
            1,
            "--seeds",
            1,
            "--out",
            out,
            *more,
        )

    assert "scored 1 config on this test set" in final("a").out
    assert final("b", "--set", "scoring=dot", "--json").json["configs_scored"] == 1  # no effect on a window
    assert "scored 2 configs on this test set" in final("c", "--set", "clip_at=2").out
    assert final("d", "--test", small / "small-ud-dev.conllu", "--json").json["configs_scored"] == 1
    (tmp_path / "runs" / "test-uses.json").unlink()  # as in a workspace that only MLflow remembers
    assert final("e", "--set", "clip_at=3", "--json").json["configs_scored"] == 3
    assert final("f", "--json").json["configs_scored"] == 3
    assert final("g", "--train-fraction", 0.5, "--json").json["configs_scored"] == 4


def test_a_seed_that_diverges_ends_the_run_and_is_shown_as_failed(cli, small, tmp_path):
    diverging = [*set_tiny(lr=1e30, mlp_norm=False), "--parallel", 1]
    result = cli("final", "default", "--treebank", small, *diverging, "--out", "o")
    assert result.code == 1 and "Seed 1 failed" in result.err and "diverged" in result.err
    assert [each.info.status for each in mlflow_runs(tmp_path / "runs", "final")[1].values()] == ["FAILED"]


def test_an_unfinished_run_is_neither_reported_nor_compared(without_ray, cli, tiny, small, monkeypatch):
    final, keep_best = ["final", tiny, "--treebank", small, "--out", "f", "--seeds", 2], Final.keep_best

    def stop_in_seed_2(self, trial, *more):
        if trial.seed == 2:
            raise KeyboardInterrupt
        keep_best(self, trial, *more)

    with monkeypatch.context() as patched:
        patched.setattr(Final, "keep_best", stop_in_seed_2)
        assert cli(*final).code == 130
    assert cli("report", "f").refused("1 of its 2 seeds", "--resume")
    assert cli("compare", small / "small-ud-test.conllu", "f", "f").refused("1 of its 2 seeds")
    assert cli(*final, "--resume").code == cli("report", "f").code == 0


def test_bad_input_trains_nothing(cli, small, tmp_path):
    assert cli("final", "default", "--train", small / "small-ud-train.conllu", "--out", "o").refused("--test")
    both = ["--device", "cpu", "--gpus-per-trial", 0.5]
    assert cli("final", "default", "--treebank", small, "--out", "o", *both).refused("disagree")
    assert not list(tmp_path.iterdir())
