"""Stored work that is damaged, deleted or in use."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import arcsweep
from orchestration.drivers.search import Search
from orchestration.store.sweep_ledger import SweepLedger
from orchestration.tracking.publisher import Publisher
from parser.checksums import is_intact
from parser.data.vectors import Vectors
from parser.storage import locked
from tests.support import (
    SET_TINY,
    assert_as_if_unbroken,
    assert_mlflow_agrees,
    mlflow_runs,
    set_tiny,
    trials_of,
    write_space,
)

pytestmark = pytest.mark.usefixtures("without_ray")


def cut(path):
    Path(path).write_bytes(Path(path).read_bytes()[: Path(path).stat().st_size // 2])


def flip(path):
    content = bytearray(Path(path).read_bytes())
    content[-len(content) // 4] ^= 1
    Path(path).write_bytes(content)


def scores(sweep):
    return [(t.state, t.params, t.seed, [e.las for e in t.history]) for t in trials_of(sweep)]


@pytest.fixture
def sweep(small, tmp_path):
    space = write_space(tmp_path, "{lr: [0.01, 0.02]}", strategy="grid", seeds=2)
    return Path(
        arcsweep.sweep(space, treebank=small, workspace=tmp_path / "runs", name="s", epochs=2)["sweep"]
    )


@given(st.data())
def test_any_change_to_sealed_tensors_is_noticed(model, data):
    content = (model / "weights.safetensors").read_bytes()
    at = data.draw(st.integers(0, len(content) - 1))
    changed = content[:at] + bytes([content[at] ^ data.draw(st.integers(1, 255))]) + content[at + 1 :]
    assert is_intact(content) and not is_intact(content[:at])
    assert not is_intact(changed) or at < content.index(b"crc32") + len(b'crc32":"12345678"')


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("checkpoint.safetensors", flip),
        ("checkpoint.safetensors", cut),
        ("weights.safetensors", flip),
        ("dev.conllu", cut),
    ],
)
def test_a_stopped_trial_with_a_damaged_file_says_so_and_trains_again(
    cli, small, tmp_path, monkeypatch, name, damage
):
    record = Search.record

    def stopping(self, trial):
        record(self, trial)
        if len(trial.history) == 2:
            raise KeyboardInterrupt

    with monkeypatch.context() as patched:
        patched.setattr(Search, "record", stopping)
        cli("sweep", write_space(tmp_path), "--treebank", small, "--name", "s", "--trials", 1, "--epochs", 3)
    damage(f"runs/s/trials/0/{name}")
    resumed = cli("resume", "runs/s")
    assert "damaged" in resumed.err and "trains again from its seed" in resumed.err
    [trial] = trials_of(tmp_path / "runs/s")
    assert trial.state == "complete"
    assert_as_if_unbroken(tmp_path / "runs/s", trial)


@pytest.mark.parametrize(
    "file", ["trials/0/trial.json", "trials/3/trial.json", "trials/1/dev.conllu", "trials/1"]
)
def test_one_damaged_trial_is_lost_alone_and_trained_again(cli, sweep, file):
    before, is_folder = scores(sweep), (sweep / file).is_dir()
    (shutil.rmtree if is_folder else cut)(sweep / file)
    assert [cli(command, sweep).code for command in ("status", "report", "export")] == [0] * 3
    resumed = cli("resume", sweep)
    assert file in resumed.err and "again" in resumed.err and resumed.err.count(" complete ") == 1
    assert scores(sweep) == before and "damaged" not in cli("resume", sweep).err
    assert_as_if_unbroken(sweep, trials_of(sweep)[1])
    if not is_folder:
        client, runs = mlflow_runs(sweep.parent, "s")
        assert_mlflow_agrees(client, {k: r for k, r in runs.items() if r.info.run_name != "report"}, sweep)


def test_confirm_makes_up_for_its_damaged_files(cli, sweep):
    command = ["confirm", sweep, "--seeds", 2, "--json"]
    before = cli(*command).json
    for file, runs in [
        ("confirmations/1/trial.json", 1),
        ("confirmations/2/dev.conllu", 1),
        ("confirmation.json", 0),
    ]:
        cut(sweep / file)
        assert cli("status", sweep).code == cli("report", sweep).code == 0
        again = cli(*command)
        assert again.json == before and again.err.count(" complete ") == runs


def test_a_driver_whose_folder_was_replaced_stops_and_leaves_the_new_sweep_alone(
    cli, sweep, small, tmp_path, monkeypatch
):
    record, folder = Search.record, tmp_path / "runs" / "old"

    def replacing(self, trial):
        record(self, trial)
        if trial.history:
            shutil.rmtree(folder)
            shutil.copytree(sweep, folder)

    monkeypatch.setattr(Search, "record", replacing)
    stopped = cli("sweep", "space.yaml", "--treebank", small, "--name", "old", "--epochs", 3)
    assert (
        stopped.code == 1 and "was deleted or moved" in stopped.err and "arcsweep resume" not in stopped.err
    )
    assert subprocess.run(["diff", "-r", sweep, folder]).returncode == 0


def test_train_resumes_over_damaged_weights_to_a_whole_model(cli, small, tmp_path):
    (tmp_path / "v.vec").write_text("the 1 2\ncook 3 4\n")
    command = [
        "train",
        "--treebank",
        small,
        "--out",
        "m",
        "--vectors",
        "v.vec",
        *set_tiny(lr=1e-12),
    ]
    assert (
        cli(*command, "--epochs", 3, "--json").json["best_epoch"] == 1
    )  # which the checkpoint does not hold
    weights, description = (Path("m", name).read_bytes() for name in ("weights.safetensors", "model.json"))
    for damage in (cut, flip, os.remove):
        damage("m/weights.safetensors")
        assert cli("parse", "m", small / "small-ud-dev.conllu").code == 2
        assert "Training starts again" in cli(*command, "--resume").err
        assert Path("m/weights.safetensors").read_bytes() == weights
    flip("m/vectors.safetensors")
    assert cli(*command, "--resume").code == 0
    assert Vectors.load(Path("m/vectors.safetensors")).keys == ["the", "cook"]
    assert cli(*command, "--resume", "--epochs", 1).refused("has trained for 3 epochs")
    flip("m/checkpoint.safetensors")
    assert cli(*command, "--resume", "--epochs", 4).refused(
        "checkpoint.safetensors is damaged", "still parses"
    )
    assert Path("m/model.json").read_bytes() == description


def test_final_resumes_over_lost_files_to_a_whole_folder(cli, small, tmp_path):
    command = ["final", "default", "--treebank", small, "--out", "f", "--seeds", 1, "--epochs", 2, *SET_TINY]
    before = cli(*command, "--json").json
    shutil.copytree("f/seed-1", "kept")
    dated = ["--ignore-matching-lines", "date\\|Made on\\|arcsweep final\\|words.*second\\|card"]
    for damage, name in [
        (shutil.rmtree, ""),
        (flip, "model/weights.safetensors"),
        (cut, "test.conllu"),
        (cut, "model/model.json"),
    ]:
        damage(tmp_path / "f/seed-1" / name)
        assert cli(*command, "--resume", "--json").json == before
        assert subprocess.run(["diff", "-r", *dated, "f/seed-1", "kept"]).returncode == 0


def test_a_reader_without_write_access_sees_that_a_sweep_runs(sweep):
    code = "import os, pathlib, fcntl, parser.storage as s\nif not os.geteuid(): os.setuid(65534)\n"
    code += "print(s.is_locked(pathlib.Path()))"

    def asked():
        return subprocess.run([sys.executable, "-c", code], cwd=sweep, capture_output=True, text=True).stdout

    sweep.chmod(0o555)
    with locked(sweep):
        assert asked() == "True\n"
    assert asked() == "False\n"
    sweep.chmod(0o755)


def test_a_finished_sweep_is_not_running_while_report_updates_mlflow(cli, sweep, monkeypatch):
    seen = []
    monkeypatch.setattr(Publisher, "flush", lambda *_: seen.append(arcsweep.status(sweep)["active"]))
    assert cli("report", sweep).code == 0 and seen == [False]


def test_a_second_driver_is_refused(cli, sweep):
    with SweepLedger(sweep).driving():
        assert cli("resume", sweep).refused("in use by another") and cli("report", sweep).code == 0


def test_report_replaces_no_table_of_the_users(cli, sweep):
    assert cli("report", sweep, "--tables", "t").code == 0
    Path("mine").mkdir()
    for folder in ("t", "mine"):
        Path(folder, "leaderboard.csv").write_text("my own")
        assert cli("report", sweep, "--tables", folder).refused("leaderboard.csv")
        assert Path(folder, "leaderboard.csv").read_text() == "my own"


def test_resume_says_when_the_spaces_file_was_edited(cli, sweep, tmp_path):
    assert "has changed" not in cli("resume", sweep).err
    write_space(tmp_path, "{lr: [0.5]}")
    assert "space.yaml has changed since the sweep began" in cli("resume", sweep).err
