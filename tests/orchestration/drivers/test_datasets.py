"""Sweeps whose trials train on several folds and treebanks."""

import csv
import signal
from pathlib import Path
from statistics import fmean

import pytest
import torch
import yaml

import arcsweep
from orchestration.store.sweep_data import load_datasets
from orchestration.store.sweep_ledger import SweepLedger
from parser.training.trainer import Trainer
from search_spaces.study import Study
from tests.support import mlflow_runs, started, trials_of, wait_until, write_space

pytestmark = pytest.mark.usefixtures("without_ray")


def test_a_trial_is_the_mean_over_folds_and_treebanks_in_every_view(cli, small, other, tmp_path):
    data = ["--treebank", small, "--treebank", other, "--folds", 2, "--holdout", 0.3, "--metric", "clas"]
    status = cli(
        "sweep", write_space(tmp_path), *data, "--name", "s", "--trials", 2, "--epochs", 2, "--json"
    ).json
    sweep, runs = tmp_path / "runs/s", mlflow_runs(tmp_path / "runs", "s")[1]
    for trial, row in zip(status["trials"], status["table"], strict=True):
        best = {}
        for epoch in (epoch for epoch in status["curves"] if epoch["trial"] == trial["number"]):
            best.setdefault((epoch["treebank"], epoch["fold"]), []).append(epoch)
        assert sorted(best) == [("other", 1), ("other", 2), ("small", 1), ("small", 2)]
        assert trial["score"] == pytest.approx(fmean(max(e["clas"] for e in own) for own in best.values()))
        assert fmean([row["score_small"], row["score_other"]]) == pytest.approx(trial["score"])
        assert runs[trial["mlflow_run_id"]].data.metrics["best_clas"] == pytest.approx(trial["score"])

    first, _, second, _ = ({s.wording for s in own.dev} for own in load_datasets(SweepLedger(sweep)))
    assert first and second and not first & second

    found = cli("confirm", sweep, "--top", 1, "--seeds", 2, "--json").json
    assert found["scored_on"] == "holdout" and "CLAS" in found["verdict"]
    for candidate in found["candidates"]:
        assert fmean(candidate["by_treebank"].values()) == pytest.approx(candidate["mean"])
    assert cli("report", sweep, "--tables", "t").code == 0
    assert "Dev CLAS | small | other" in (tmp_path / "t/leaderboard.md").read_text()
    with (tmp_path / "t/trials.csv").open() as file:
        assert [float(row["lr"]) for row in csv.DictReader(file)] == [t.config.lr for t in trials_of(sweep)]
    assert len((tmp_path / "t/curves.csv").read_text().splitlines()) == 1 + 2 * 4 * 2
    source = yaml.safe_load(cli("export", sweep).out)["source"]
    assert source["folds"] == 2 and "2 trials (2 complete)" in source["method"]
    assert "ranked by dev CLAS, as the mean over 2 folds" in source["method"]
    assert cli("export", sweep, "--model", "m").refused("several folds or treebanks")
    assert not list(sweep.rglob("*.safetensors"))


def test_a_kill_loses_nothing_and_repeats_no_finished_run(small, other, tmp_path, monkeypatch):
    sweep, data = tmp_path / "runs/s", ["--treebank", small, "--treebank", other, "--folds", 2]
    command = ["sweep", write_space(tmp_path), *data, "--name", "s", "--trials", 2, "--epochs", 3]
    with started(*command, cwd=tmp_path) as process:
        wait_until(lambda: [t for t in trials_of(sweep)[1:] if t.earlier and t.history], process)
        process.send_signal(signal.SIGKILL)
    before, trained, run_epoch = trials_of(sweep), [], Trainer.run_epoch
    assert before[1].state == "running"
    with monkeypatch.context() as patched:
        patched.setattr(
            Trainer, "run_epoch", lambda *args, **more: trained.append(1) or run_epoch(*args, **more)
        )
        arcsweep.resume(sweep)
    after = trials_of(sweep)
    assert after[0] == before[0].model_copy(update={"mlflow_run_id": after[0].mlflow_run_id})
    assert after[1].epochs[: len(before[1].epochs)] == before[1].epochs
    assert len(trained) <= 4 * 3 - len(before[1].epochs)
    for dataset, history in zip(load_datasets(SweepLedger(sweep)), after[1].histories, strict=True):
        unbroken = Trainer(after[1].config, dataset.corpus, after[1].seed, torch.device("cpu"))
        for _ in range(3):
            unbroken.run_epoch()
        assert [(e.loss, e.las) for e in history] == [(e.loss, e.las) for e in unbroken.history]


def test_a_poor_trial_stops_after_its_first_folds(small, tmp_path, monkeypatch):
    space = write_space(tmp_path, "{lr: [0.01, 0.015, 0.02, 1.0e-6]}")
    monkeypatch.setattr(Study, "propose", lambda study: next(study.listed))  # in their order
    status = arcsweep.sweep(space, treebank=small, folds=4, epochs=3, workspace=tmp_path)
    *good, poor = trials_of(Path(status["sweep"]))
    assert [(trial.state, len(trial.histories)) for trial in good] == [("complete", 4)] * 3
    assert poor.state == "paused" and len(poor.histories) == 1 and len(status["configs"]) == 3


def test_each_treebank_gets_its_own_vectors(small, other, tmp_path):
    files = [tmp_path / "a.vec", tmp_path / "b.vec"]
    for width, file in enumerate(files, 2):
        file.write_text("".join(f"{word} {' '.join(['0.5'] * width)}\n" for word in ["the", "a", "."]))
    status = arcsweep.sweep(
        write_space(tmp_path), treebank=[small, other], vectors=files, trials=1, epochs=1, workspace=tmp_path
    )
    assert status["best"] == 0
    assert [own.vectors.table.shape[1] for own in load_datasets(SweepLedger(Path(status["sweep"])))] == [2, 3]


def test_bad_requests_leave_no_folder(cli, small, other, tmp_path):
    def sweep(*flags):
        return cli("sweep", "--treebank", small, *flags)

    assert sweep("--folds", 0).refused("--folds") and sweep("--folds", 21).refused("at most 20")
    assert sweep("--metric", "f1").refused("las, uas, clas, full_las")
    assert sweep("--min-speed", -1).refused("above 0")
    assert sweep("--treebank", small).refused("given twice")
    assert sweep("--treebank", other, "--dev", small / "small-ud-dev.conllu").refused("one treebank")
    assert sweep("--treebank", other, *["--vectors", "v"] * 3).refused("--vectors is given 3 times")
    assert sweep(*["--vectors", "v"] * 2).refused("--vectors is given 2 times")
    assert not list(tmp_path.glob("runs/*/sweep.json"))
