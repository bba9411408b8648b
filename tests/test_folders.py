"""Sweep folders that move, are copied, grow, and come from an earlier release."""

import shutil

import pytest
import safetensors.numpy

import arcsweep
from tests.support import ROOT, assert_mlflow_agrees, mlflow_runs, trials_of, write_space

pytestmark = pytest.mark.usefixtures("without_ray")


@pytest.fixture
def sweep(small, tmp_path):
    workspace = tmp_path / "old_place"
    arcsweep.sweep(write_space(tmp_path), treebank=small, workspace=workspace, name="s", trials=2, epochs=2)
    return workspace / "s"


def test_a_moved_workspace_resumes_and_shows_its_artifacts(sweep, tmp_path):
    moved = sweep.parent.rename(tmp_path / "new place 100% ü'") / "s"
    arcsweep.resume(moved, trials=3)
    assert_mlflow_agrees(*mlflow_runs(moved.parent, "s"), moved)
    assert not sweep.parent.exists()

    shutil.rmtree(moved.parent / "mlflow-artifacts")
    arcsweep.resume(moved)
    assert_mlflow_agrees(*mlflow_runs(moved.parent, "s"), moved)


def test_a_copy_and_its_original_go_their_own_ways(sweep, tmp_path):
    beside, elsewhere = sweep.with_name("twin"), tmp_path / "elsewhere" / "s"
    for copy in (beside, elsewhere):
        shutil.copytree(sweep, copy)
    for folder, total in [(beside, 4), (elsewhere, 3), (sweep, 5)]:
        arcsweep.resume(folder, trials=total)
    for folder in (beside, elsewhere, sweep):
        assert_mlflow_agrees(*mlflow_runs(folder.parent, folder.name), folder)

    renamed = sweep.rename(sweep.with_name("renamed"))
    arcsweep.resume(renamed)
    assert_mlflow_agrees(*mlflow_runs(renamed.parent, "s"), renamed)


def test_only_the_base_and_the_best_three_keep_weights_and_none_holds_the_vectors(cli, small, tmp_path):
    (tmp_path / "v.vec").write_text("".join(f"w{n} {n} 1 2\n" for n in range(777)))
    start = ["sweep", write_space(tmp_path), "--treebank", small, "--vectors", "v.vec", "--name", "s"]
    assert cli(*start, "--trials", 8, "--epochs", 3).code == 0
    sweep = tmp_path / "runs" / "s"
    order = [trial.number for trial in sorted(trials_of(sweep), key=lambda trial: -trial.best_las)]
    files = list(sweep.parent.rglob("*.safetensors"))
    kept = {sweep / "trials" / str(number) / "weights.safetensors" for number in [0, *order[:3]]}
    assert set(files) == {*kept, sweep / "data" / "vectors.safetensors"}
    assert sum(t.shape == (777, 3) for file in files for t in safetensors.numpy.load_file(file).values()) == 1

    assert cli("export", sweep, "--model", "m").code == 0
    parsed = cli("parse", "m", small / "small-ud-dev.conllu", "--device", "cpu").out
    assert parsed == (sweep / "trials" / str(order[0]) / "dev.conllu").read_text()
    assert cli("export", sweep, "--model", "m").refused("already exists")
    assert cli("export", sweep, "--model", "n", "--trial", max(order[3:])).refused("has no weights")


def test_what_format_1_stored_opens_resumes_and_parses(cli, tmp_path):
    shutil.copytree(ROOT / "tests" / "stored" / "format-1", tmp_path, dirs_exist_ok=True)
    before = cli("status", "sweep", "--json").json["trials"]
    assert [(t["state"], t["epochs"]) for t in before] == [("complete", 3), ("complete", 3), ("running", 2)]
    exported = (tmp_path / "best.yaml").read_bytes()
    assert cli("export", "sweep", "--out", "best.yaml").code == 0
    assert (tmp_path / "best.yaml").read_bytes() == exported

    after = cli("resume", "sweep", "--trials", 4, "--json").json["trials"]
    assert [(t["state"], t["epochs"]) for t in after] == [("complete", 3)] * 4
    assert [t["best_las"] for t in after[:2]] == [t["best_las"] for t in before[:2]]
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
    assert (
        cli("report", "sweep", "--tables", "tables").code == cli("confirm", "sweep", "--seeds", 2).code == 0
    )

    final = ["final", "best.yaml", "--treebank", "data", "--workspace", ".", "--json"]
    old = cli(*final, "--out", "final", "--resume", "--seeds", 2).json
    assert round(old["runs"][0]["las"], 2) == 3.70 and old["configs_scored"] == 1
    assert "PRED" not in (tmp_path / old["runs"][1]["predictions"]).read_text()
    [new] = cli(*final, "--out", "new", "--seeds", 1).json["runs"]
    assert (tmp_path / new["predictions"]).read_text().count("\t0\tPRED\t") == 5
