"""What earlier releases stored."""

import hashlib
import json
import re
import shutil

import pytest
import yaml

from orchestration.store.sweep_ledger import SweepLedger
from parser.config.files import SHIPPED, load_config, load_configs
from parser.config.schema import Config
from tests.support import ROOT, assert_mlflow_agrees, mlflow_runs

pytestmark = pytest.mark.usefixtures("without_ray")


def test_what_format_1_stored_opens_resumes_and_parses(cli, tmp_path):
    shutil.copytree(ROOT / "tests" / "stored" / "format-1", tmp_path, dirs_exist_ok=True)
    before = cli("status", "sweep", "--json").json["trials"]
    assert [(t["state"], t["epochs"]) for t in before] == [("complete", 3), ("complete", 3), ("running", 2)]
    exported = (tmp_path / "best.yaml").read_bytes()
    assert cli("export", "sweep", "--out", "best.yaml").code == 0
    assert (tmp_path / "best.yaml").read_bytes() == exported

    after = cli("resume", "sweep", "--trials", 4, "--json").json["trials"]
    assert [(t["state"], t["epochs"]) for t in after] == [("complete", 3)] * 4
    assert [t["score"] for t in after[:2]] == [t["score"] for t in before[:2]]
    assert_mlflow_agrees(*mlflow_runs(tmp_path, "sweep"), tmp_path / "sweep")
    assert cli("confirm", "sweep", "--top", 1, "--seeds", 2).code == cli("report", "sweep").code == 0

    assert cli("parse", "model", "data/demo-ud-dev.conllu").out == (tmp_path / "parsed.conllu").read_text()
    longer = cli("train", "--treebank", "data", "--out", "model", "--resume", "--epochs", 4, "--json")
    assert len(longer.json["epochs"]) == 4
    final = ["final", "best.yaml", "--treebank", "data", "--out", "final", "--seeds", 2, "--resume", "--json"]
    assert [round(run["las"], 2) for run in cli(*final).json["runs"]][:1] == [2.70]


def test_what_format_2_stored_opens_resumes_and_parses(cli, tmp_path):
    shutil.copytree(ROOT / "tests" / "stored" / "format-2", tmp_path, dirs_exist_ok=True)
    data, parsed = ROOT / "tests" / "stored" / "format-1" / "data", (tmp_path / "parsed.conllu").read_text()
    confirmed = cli("status", "sweep", "--json").json["confirmation"]
    again = cli("confirm", "sweep", "--top", 1, "--seeds", 2, "--json")
    assert "started" not in again.err and again.json["candidates"] == confirmed["candidates"]
    assert cli("export", "sweep", "--out", "best.yaml", "--model", "exported").code == 0
    for model in ("exported", "model"):
        assert cli("parse", model, data / "demo-ud-dev.conllu").out == parsed
    assert [t["state"] for t in cli("resume", "sweep", "--trials", 3, "--json").json["trials"]] == [
        "complete"
    ] * 3
    assert cli("report", "sweep").code == 0
    final = [
        "final",
        "default",
        "--treebank",
        data,
        "--workspace",
        ".",
        "--out",
        "f",
        "--seeds",
        1,
        "--epochs",
        1,
    ]
    assert cli(*final, "--json").json["configs_scored"] == 2


def test_what_b00bfa8_stored_keeps_its_labels_and_its_split(cli, tmp_path):
    shutil.copytree(ROOT / "tests" / "stored" / "release-b00bfa8", tmp_path, dirs_exist_ok=True)
    test, parsed = "data/demo-ud-test.conllu", (tmp_path / "model.conllu").read_text()
    assert cli("parse", "model", test).out == parsed and "PRED" not in parsed
    for epochs in (3, 4):  # the second time, from what this release wrote
        longer = cli(
            "train", "--treebank", "data", "--out", "model", "--resume", "--epochs", epochs, "--json"
        )
        assert longer.json["epochs"][2]["loss"] == pytest.approx(4.4231, abs=1e-3)  # as that release goes on
    assert "PRED" not in cli("parse", "model", test).out

    resumed = cli("resume", "sweep", "--json")
    assert [t["state"] for t in resumed.json["trials"]] == ["complete"] * 2 and "again" not in resumed.err
    assert resumed.json["base"]["changes"]["epochs"]["after"] == 3
    assert cli("export", "sweep", "--trial", 0, "--out", "best.yaml", "--model", "exported").code == 0
    assert (
        cli("parse", "exported", "sweep/data/dev.conllu").out
        == (tmp_path / "sweep/trials/0/dev.conllu").read_text()
    )
    assert cli("report", "sweep", "--tables", "tables").refused("grid.csv")  # nothing tells if it was edited
    assert cli("report", "sweep", "--tables", "t").code == cli("confirm", "sweep", "--seeds", 2).code == 0

    final = ["final", "best.yaml", "--treebank", "data", "--workspace", ".", "--json"]
    old = cli(*final, "--out", "final", "--resume", "--seeds", 2).json
    assert round(old["runs"][0]["las"], 2) == 3.70 and old["configs_scored"] == 1
    assert "PRED" not in (tmp_path / old["runs"][1]["predictions"]).read_text()
    [new] = cli(*final, "--out", "new", "--seeds", 1).json["runs"]
    assert (tmp_path / new["predictions"]).read_text().count("\t0\tPRED\t") == 5


def test_what_format_3_stored_opens_resumes_and_parses(cli, tmp_path):
    shutil.copytree(ROOT / "tests" / "stored" / "format-3", tmp_path, dirs_exist_ok=True)
    assert cli("parse", "model", "data/demo-ud-test.conllu").out == (tmp_path / "model.conllu").read_text()
    longer = cli("train", "--treebank", "data", "--out", "model", "--resume", "--epochs", 3, "--json")
    assert longer.json["epochs"][2]["loss"] == pytest.approx(3.9994, abs=1e-3)

    assert cli("status", "sweep", "--json").json["confirmation"]["winner"] == 0
    resumed = cli("resume", "sweep", "--json")
    assert "resumed after epoch 2" in resumed.err
    assert [(t["state"], t["epochs"]) for t in resumed.json["trials"]] == [("complete", 3)] * 2
    assert cli("export", "sweep", "--trial", 0, "--model", "m").code == cli("report", "sweep").code == 0

    final = ["final", "best.yaml", "--treebank", "data", "--workspace", ".", "--out", "final", "--resume"]
    more = cli(*final, "--seeds", 2, "--json")
    assert "seed 1" not in more.err and round(more.json["runs"][0]["uas"], 2) == 1.85
    assert more.json["configs_scored"] == 1 and len(mlflow_runs(tmp_path, "final")[1]) == 2


def test_a_stored_ensemble_and_a_stored_auto_parse_and_go_on(cli, tmp_path):
    shutil.copytree(ROOT / "tests" / "stored" / "ensembles", tmp_path, dirs_exist_ok=True)
    data, chance = ROOT / "tests" / "stored" / "format-1" / "data", re.compile(r"Confidence=([\d.]+)")
    test = data / "demo-ud-test.conllu"
    now, then = (
        cli("parse", "final/seed-1/model", test, "--confidence").out,
        (tmp_path / "final.conllu").read_text(),
    )
    assert chance.sub("", now) == chance.sub("", then)
    assert [*map(float, chance.findall(now))] == pytest.approx([*map(float, chance.findall(then))], abs=0.011)
    more = cli(
        "final",
        "members.yaml",
        "--treebank",
        data,
        "--workspace",
        ".",
        "--out",
        "final",
        "--resume",
        "--seeds",
        2,
        "--json",
    )
    assert "seed 1" not in more.err and len(more.json["runs"]) == 2 and more.json["configs_scored"] == 1

    assert cli("parse", "auto/result/model", test).out == (tmp_path / "auto.conllu").read_text()
    again = cli("auto", "--workspace", ".", "--name", "auto", "--time-budget", "0.01s", "--json").json
    assert again["trials"] == 3 and round(again["best_trial"]["score"], 2) == 86.42


@pytest.mark.parametrize("stored", ["release-b00bfa8", "format-3"])
def test_mlflow_loads_a_stored_final_model(stored):
    import mlflow.pyfunc

    folder = ROOT / "tests" / "stored" / stored
    model = mlflow.pyfunc.load_model(str(folder / "final/seed-1/model"))
    parsed = model.predict((folder / "data/demo-ud-test.conllu").read_text())
    assert parsed == (folder / "final/seed-1/test.conllu").read_text()


def test_what_format_4_stored_goes_on_and_is_reported(without_ray, cli, tmp_path):
    shutil.copytree(ROOT / "tests" / "stored" / "format-4", tmp_path, dirs_exist_ok=True)
    before = cli("status", "sweep", "--json").json
    assert (before["treebanks"], before["folds"], before["about"]["date"][:4]) == (["one", "two"], 2, "2026")
    assert [c["label"] for c in before["confirmation"]["candidates"] if c["trial"] < 0] == ["rival.yaml"]
    assert [t["state"] for t in before["trials"]] == ["complete", "complete", "running"]
    after = cli("resume", "sweep", "--json").json
    assert after["curves"][: len(before["curves"])] == before["curves"]
    assert [(t["state"], t["epochs"]) for t in after["trials"]] == [("complete", 8)] * 3
    assert cli("report", "sweep").code == cli("report", "final", "--tables", "t").code == 0
    assert "rival" in (tmp_path / "t/main.md").read_text() and (tmp_path / "t/relations-1.tex").exists()
    assert set(cli("status", "final/seed-1/model", "--json").json["about"]["scores"]) == {"dev", "test"}


def test_what_01e4b1a_stored_parses_and_goes_on(cli, tmp_path):
    shutil.copytree(ROOT / "tests" / "stored" / "release-01e4b1a", tmp_path, dirs_exist_ok=True)
    test, result = "data/demo-ud-test.conllu", tmp_path / "auto/result"
    for model, parse in [(result / "model", "auto.conllu"), ("trained", "trained.conllu")]:
        assert cli("parse", model, test).out == (tmp_path / parse).read_text()
    assert len(load_configs(result / "best.yaml")) == 2
    grafting = [
        load_config(tmp_path / f"frozen-{name}.yaml").grafting for name in ("grafting", "no-grafting")
    ]
    assert grafting == [0.45, 0]

    (result / "model/notes.txt").write_text("mine")
    again = cli("auto", "--workspace", ".", "--name", "auto", "--time-budget", "0.001s", "--json").json
    assert (again["members"], round(again["dev"]["las"], 2)) == ([1, 3], 90.41)
    assert [again["model"], again["config"]] == ["auto/result/model", "auto/result/best.yaml"]
    assert cli("parse", again["model"], test).out == (tmp_path / "auto.conllu").read_text()
    assert (result / "model/notes.txt").exists() and "--treebank FOLDER" in again["final_command"]

    (tmp_path / "trained/members/1/weights.safetensors").unlink()
    data = ["--treebank", "data", "--extra-train", "data/more.conllu"]
    resumed = cli("train", *data, "--out", "trained", "--resume", "--json")
    assert "member 0 started" not in resumed.err and "member 1 complete" in resumed.err
    assert round(resumed.json["members"][0]["dev_las"], 2) == 18.49


def test_a_sweep_that_was_pruned_keeps_its_trials_and_goes_on_under_the_scheduler(cli, tmp_path):
    shutil.copytree(ROOT / "tests" / "stored" / "format-5", tmp_path, dirs_exist_ok=True)
    before = cli("status", "sweep", "--json").json["trials"]
    assert [trial["state"] for trial in before] == ["complete", "pruned", "running"]
    after = cli("resume", "sweep", "--trials", 8, "--json").json["trials"]
    assert [t | {"mlflow_run_id": 0} for t in after[:2]] == [t | {"mlflow_run_id": 0} for t in before[:2]]
    assert (
        "not crashed"
        in mlflow_runs(tmp_path, "sweep")[1][after[1]["mlflow_run_id"]].data.tags["mlflow.note.content"]
    )
    assert after[2]["state"] == "complete" and "paused" in {trial["state"] for trial in after}
    assert cli("report", "sweep").code == 0


def test_what_format_6_stored_parses_and_goes_on(cli, tmp_path):
    shutil.copytree(ROOT / "tests" / "stored" / "format-6", tmp_path, dirs_exist_ok=True)
    assert cli("export", "student-student-a086e4", "--out", "s.yaml", "--model", "exported").code == 0
    parses = {"auto/result/model": "auto", "student": "student", "exported": "student"}
    for model, parse in (parses | {"final/seed-2/model": "final/seed-2/test"}).items():
        assert (
            cli("parse", model, "data/demo-ud-test.conllu").out == (tmp_path / f"{parse}.conllu").read_text()
        )

    auto = cli("status", "auto", "--json").json
    assert (auto["result"]["members"], round(auto["result"]["score"], 2)) == ([0, 1], 67.90)
    again = cli("auto", "--workspace", ".", "--name", "auto", "--time-budget", "0.001s", "--json").json
    assert [own["kind"] for own in again["sources"] if own["gain"] is not None] == ["text", "treebank"]

    before = cli("status", "sweep", "--json").json
    assert [trial["state"] for trial in before["trials"]] == ["complete"] * 4 + ["paused"] * 2
    after = cli("resume", "sweep", "--trials", 7, "--json").json
    assert len(after["trials"]) == 7 and all(row in after["curves"] for row in before["curves"])

    final = cli(
        "final", "best.yaml", "--workspace", ".", "--out", "final", "--seeds", 1, "--resume", "--json"
    )
    assert "started" not in final.err and [run["seed"] for run in final.json["runs"]] == [2]
    assert final.json["configs_scored"] == 1 and cli("report", "final").code == 0


def test_a_stored_auto_that_fitted_its_epochs_still_fills_the_time():
    assert SweepLedger(ROOT / "tests" / "stored" / "release-01e4b1a/auto").definition.fills_time


def test_an_edited_config_in_a_stored_result_stays(cli, tmp_path):
    shutil.copytree(ROOT / "tests" / "stored" / "release-01e4b1a/auto", tmp_path / "auto")
    config = tmp_path / "auto/result/best.yaml"
    config.write_text(edited := config.read_text().replace("lstm_dim: 12", "lstm_dim: 13"))
    again = cli("auto", "--workspace", ".", "--name", "auto", "--time-budget", "0.001s", "--json").json
    assert again["config"].endswith("best-2.yaml") and config.read_text() == edited


def test_a_stored_sweep_that_searched_frozen_grafting_searches_grafting(tmp_path):
    folder = shutil.copytree(ROOT / "tests" / "stored" / "format-4/sweep", tmp_path / "sweep")
    frozen = {"pretrained_use": "frozen", "grafting": 0.3}
    definition = json.loads((folder / "sweep.json").read_bytes())
    definition["base"] |= frozen
    definition["space"]["parameters"] = {"frozen_grafting": {"choices": [False, True]}}
    (folder / "sweep.json").write_text(json.dumps(definition))
    for number, grafts in enumerate([False, True]):
        record = json.loads((file := folder / f"trials/{number}/trial.json").read_bytes())
        record["params"] = {"frozen_grafting": grafts}
        record["config"] |= frozen | record["params"]
        file.write_text(json.dumps(record))
    ledger = SweepLedger(folder)
    assert ledger.definition.space.parameters["grafting"].choices == [0, 0.3]
    assert [(t.params, t.config.grafting) for t in ledger.read_trials()[:2]] == [
        ({"grafting": g}, g) for g in (0, 0.3)
    ]


def test_basic_pins_every_option_at_its_value_in_format_1():
    """Stored configs that lack an option get it from there."""
    pinned = yaml.safe_load((SHIPPED / "basic.yaml").read_bytes())
    assert pinned.keys() - {"format"} == Config.model_fields.keys()
    later = {"dev_scoring": "every-epoch", "pretrained_precision": "float32"}
    later |= {"extra_share": None, "extra_epochs": None}
    assert {key: pinned.pop(key) for key in later} == later  # as before there were those options
    values = json.dumps([pinned[key] for key in sorted(pinned) if key != "format"])
    assert hashlib.sha256(values.encode()).hexdigest()[:16] == "b5c5975f1260a459"
