"""A config with `members`, through `train` and `final`."""

import json
from pathlib import Path

import pytest
import yaml

import arcsweep
from orchestration.drivers.driver import Driver
from parser.config.files import load_configs
from tests.support import SPEEDY, mlflow_runs


@pytest.fixture
def config(tmp_path):
    document = SPEEDY | {"epochs": 3, "members": [{}, {"decoder": "graph"}]}
    (tmp_path / "members.yaml").write_text(yaml.safe_dump(document), encoding="utf-8")
    return tmp_path / "members.yaml"


def stopped(monkeypatch, epochs, command):
    receive, left = Driver.receive, iter(range(epochs))

    def receive_some(self, job, result):
        if next(left, None) is None:
            raise KeyboardInterrupt
        return receive(self, job, result)

    with monkeypatch.context() as patch:
        patch.setattr(Driver, "receive", receive_some)
        assert command().code == 130


def test_members_change_the_files_config_or_name_their_own(tmp_path):
    (tmp_path / "own.yaml").write_text("base: basic\nlr: 0.5")
    (tmp_path / "a.yaml").write_text("epochs: 7\nmembers: [{}, graph, own.yaml, {base: basic, epochs: 2}]")
    (tmp_path / "b.yaml").write_text("base: a.yaml\nlstm_dim: 9")
    found = [(c.epochs, c.decoder, c.lr, c.lstm_dim) for c in load_configs(tmp_path / "b.yaml")]
    assert found == [
        (7, "transition", 0.011, 9),
        (7, "graph", 0.011, 9),
        (7, "transition", 0.5, 9),
        (2, "transition", 0.004, 9),
    ]


@pytest.mark.parametrize(
    ("text", "phrase"),
    [
        ("members: [default]", "a list of 2 to 100"),
        ("members: default, graph", "a list of 2 to 100"),
        ("members: [default, {lstm_dims: 3}]", "member 1: unknown key"),
        ("members: [default, ensemble]", "only `train` and `final`"),
        ("members: [default, c.yaml]", "its own base"),
    ],
)
def test_faulty_members_are_refused(cli, tmp_path, text, phrase):
    (tmp_path / "c.yaml").write_text(text)
    assert cli("train", "c.yaml", "--treebank", "demo", "--out", "m").refused(phrase)


def test_a_sweep_refuses_an_ensemble_as_its_base(cli):
    assert cli("sweep", "--base", "ensemble", "--treebank", "demo").refused("only `train` and `final`")


@pytest.mark.usefixtures("without_ray")
def test_a_stopped_and_resumed_ensemble_equals_an_unbroken_one(cli, config, small, monkeypatch):
    train = ["train", "--treebank", small, "--json", "--out"]
    whole = cli(*train, "whole", config).json
    assert [(len(m["epochs"]), m["dev"]["las"]) for m in whole["members"]] == [
        (3, pytest.approx(m["dev_las"])) for m in whole["members"]
    ]
    stopped(monkeypatch, 4, lambda: cli(*train, "parts", config))
    assert cli(*train, "parts", config).refused("--resume")
    assert cli(*train, "parts", "--resume", "--epochs", 4).refused("epochs=3")
    assert cli(*train, "parts", "default", "--resume").refused()
    resumed = cli(*train, "parts", "--resume")
    assert "member 1 resumed after epoch 1" in resumed.err and "member 0" not in resumed.err
    assert resumed.json["dev"] == whole["dev"]
    parse = [small / "small-ud-test.conllu", "--confidence"]
    assert cli("parse", "parts", *parse) == cli("parse", "whole", *parse)
    assert not list(Path("parts").rglob("*.conllu"))


@pytest.mark.usefixtures("without_ray")
def test_final_scores_each_seeds_ensemble_once_and_resumes(cli, config, small, monkeypatch):
    import mlflow.pyfunc

    final = ["final", config, "--treebank", small, "--out", "f", "--seeds", 2, "--json", "--resume"]
    stopped(monkeypatch, 10, lambda: cli(*final))
    resumed = cli(*final)
    assert "seed 2 member 1 resumed after epoch 1" in resumed.err and "seed 1" not in resumed.err
    first, second = resumed.json["runs"]
    test = small / "small-ud-test.conllu"
    assert arcsweep.evaluate(test, first["predictions"])["las"] == first["las"] != second["las"]
    assert resumed.json["configs_scored"] == 1 and first["best_epoch"] is None
    members = Path("f").glob("seed-*/model/members/*/model.json")
    assert len({json.loads(path.read_bytes())["training"]["seed"] for path in members}) == 4

    client, runs = mlflow_runs(Path("runs"), "final")
    assert len(runs) == 6 and {run.info.status for run in runs.values()} == {"FINISHED"}
    tested = {
        key: run.data.metrics["test_las"] for key, run in runs.items() if "test_las" in run.data.metrics
    }
    assert tested == {run["mlflow_run_id"]: run["las"] for run in (first, second)}
    logged = mlflow.pyfunc.load_model(client.download_artifacts(first["mlflow_run_id"], "model"))
    assert logged.predict(test.read_text()) == Path(first["predictions"]).read_text()

    Path(first["model"], "members/1/weights.safetensors").write_bytes(b"cut")
    Path(second["model"], "model.json").unlink()
    Path("runs/test-uses.json").unlink()
    repaired = cli(*final)
    assert "seed 1 member 1 is trained again" in repaired.err and repaired.json == resumed.json
    assert cli("parse", second["model"], test).out == Path(second["predictions"]).read_text()
    stored = cli(
        "final", "f/seed-1/config.yaml", "--treebank", small, "--out", "g", "--seeds", 1, "--json"
    ).json
    assert (stored["runs"][0]["las"], stored["configs_scored"]) == (first["las"], 1)
