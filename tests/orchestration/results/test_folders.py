"""A week later: what `status` says of stored work, and what `clean` frees."""

import json
import shutil
from datetime import UTC, datetime

import pytest

import arcsweep
from orchestration.results.trial_rows import trial_rows
from orchestration.store.sweep_ledger import SweepLedger
from parser.config.schema import Config
from parser.storage import locked
from tests.support import ROOT, SET_TINY, SPEEDY, TINY, run, without, write_config, write_space


@pytest.fixture(scope="module")
def stored(tmp_path_factory, small):
    folder = tmp_path_factory.mktemp("work")
    runs, space = folder / "runs", write_space(folder)
    with pytest.MonkeyPatch.context() as patched:
        patched.setenv("ARCSWEEP_EXECUTOR", "in-process")
        arcsweep.sweep(space, treebank=small, workspace=runs, name="s", trials=3, epochs=1)
    config = write_config(folder / "tiny.yaml", SPEEDY | {"epochs": 1})
    arcsweep.final(config, treebank=small, workspace=runs, out=folder / "final", seeds=1)
    arcsweep.train(config, treebank=small, out=runs / "model")
    return folder


@pytest.fixture
def work(stored, tmp_path):
    return shutil.copytree(stored, tmp_path, dirs_exist_ok=True)


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_workspace_lists_its_work_even_if_some_is_damaged(work, cli):
    entries = {
        entry["kind"]: entry
        for entry in run("status", "runs", "--json", program=without("torch"), cwd=work).json["entries"]
    }
    sweep, final = arcsweep.status("runs/s"), arcsweep.status("final")
    assert entries["sweep"]["score"] == sweep["trials"][sweep["best"]]["score"]
    assert (
        entries["final"]["score"] == final["scores"]["las"]["mean"] and final["scores"]["configs_scored"] == 1
    )
    assert len(entries) == 3
    for entry in entries.values():
        age = datetime.now(UTC) - datetime.fromisoformat(entry["about"]["date"])
        assert (entry["state"], entry["about"]["treebanks"], age.days) == ("finished", ["small"], 0)
        assert entry["bytes"] == sum(map(len, files_in(work / entry["folder"]).values()))
    assert (
        "On test: UAS" in cli("status", "final/seed-1/model").out and "Test LAS" in cli("status", "final").out
    )

    SweepLedger(work / "runs/s").redefine(trials=9)
    (work / "final/final.json").write_text("{")
    with locked(work / "runs/model"):
        listed = cli("status", "runs").out
    assert all(state in listed for state in ["stopped", "unreadable", "running", "final.json is damaged"])
    assert cli("status", "absent").refused("holds none") and cli("status", "tiny.yaml").refused("holds none")


def test_no_column_of_the_table_hides_an_option(work):
    ledger = SweepLedger(work / "runs/s")
    [row, *_] = trial_rows(ledger.definition, ledger.read_trials())
    assert row.keys() & Config.model_fields.keys() == {"lr"}


def test_a_model_says_how_it_was_made_and_an_edited_readme_stays(cli, small, tmp_path):
    command = ["train", "basic", "--treebank", small, *SET_TINY, "--out", "my model", "--json"]
    trained, readme = cli(*command, "--epochs", 1).json, tmp_path / "my model/README.md"
    about = cli("status", "my model", "--json").json["about"]
    assert about["scores"] == {"dev": trained["dev"]} and {"arcsweep", "torch"} <= about["versions"].keys()
    assert about["command"].startswith("arcsweep train") and "--out 'my model'" in about["command"]
    assert f"LAS {trained['dev']['las']:.2f}" in readme.read_text() and about["command"] in readme.read_text()
    longer = cli(*command, "--epochs", 6, "--resume").json
    assert longer["dev"] != trained["dev"] and f"LAS {longer['dev']['las']:.2f}" in readme.read_text()
    readme.write_text("Mine")
    assert "has been edited" in cli(*command, "--epochs", 12, "--resume").err and readme.read_text() == "Mine"


def test_clean_lists_first_and_leaves_all_that_is_needed(work, cli, small):
    before, test = files_in(work), small / "small-ud-test.conllu"
    parsed, listed = cli("parse", "runs/model", test).out, cli("clean", "runs").out
    assert "train --resume" in listed and "Nothing was deleted" in listed and files_in(work) == before
    planned, done = arcsweep.clean("runs"), cli("clean", "runs", "--yes", "--json").json
    gone = before.keys() - files_in(work).keys()
    assert gone == {work / file for spare in planned["spare"] for file in spare["files"]} and len(gone) == 3
    assert done["bytes"] == sum(len(before[path]) for path in gone)
    assert (
        "nothing to free" in cli("clean", "runs", "--yes").out
        and cli("parse", "runs/model", test).out == parsed
    )
    assert cli("export", "runs/s", "--model", "best").code == 0 and (work / "best/README.md").exists()
    assert arcsweep.status("runs/model")["state"] == "finished"


def test_clean_leaves_work_that_is_unfinished_or_in_use(work, cli, small):
    with locked(work / "runs/s"):
        assert cli("clean", "runs/s", "--yes").refused("in use")
        assert list(arcsweep.clean("runs")["left"]) == ["runs/s"]
    arcsweep.train(treebank=small, out="m", epochs=1, overrides=TINY)
    description = json.loads((work / "m/model.json").read_text())
    description["config"]["epochs"] = 5  # as if it had been stopped after its first
    (work / "m/model.json").write_text(json.dumps(description))
    assert arcsweep.status("m")["state"] == "stopped" and not arcsweep.clean("m", yes=True)["spare"]


@pytest.mark.parametrize("release", sorted(path.name for path in (ROOT / "tests/stored").glob("*/")))
def test_the_work_of_every_release_is_listed(release, cli, tmp_path):
    shutil.copytree(ROOT / "tests/stored" / release, tmp_path / "old")
    entries = arcsweep.status("old")["entries"]
    assert entries and all(cli("status", entry["folder"]).code == 0 for entry in entries)
    for final in (entry for entry in entries if entry["kind"] == "final"):
        assert cli("report", final["folder"]).code == 0
        assert f"{final['score']:.2f}" in (tmp_path / "report.html").read_text()
    assert not arcsweep.clean("old", yes=True)["left"]
