"""A sweep whose objective is not LAS."""

import json
import shutil
from pathlib import Path

import pytest
import yaml

import arcsweep
from tests.support import assert_as_if_unbroken, mlflow_runs, trials_of, write_space


def test_a_sweep_ranks_confirms_and_reports_by_its_metric(without_ray, cli, small, tmp_path):
    space = write_space(tmp_path)
    sweep = Path(arcsweep.sweep(space, treebank=small, name="s", trials=2, epochs=3, metric="uas")["sweep"])
    arcsweep.resume(sweep, trials=3)
    runs = mlflow_runs(sweep.parent, "s")[1]
    for trial in trials_of(sweep):
        assert trial.score == max(epoch.uas for epoch in trial.history) > trial.best_las
        assert runs[trial.mlflow_run_id].data.metrics["best_uas"] == trial.score
        assert_as_if_unbroken(sweep, trial)

    found = arcsweep.confirm(sweep, top=1, seeds=2)
    first = json.loads((sweep / "confirmations" / "0" / "trial.json").read_text())
    [candidate] = [each for each in found["candidates"] if each["trial"] == first["repeats"]]
    assert candidate["scores"][0] == pytest.approx(max(epoch["uas"] for epoch in first["history"]))
    assert "UAS" in found["verdict"] and "LAS" not in found["verdict"]
    assert cli("report", sweep, "--tables", "tables").code == 0
    assert "UAS" in (tmp_path / "tables" / "leaderboard.csv").read_text().splitlines()[0]

    shutil.rmtree(sweep / "confirmations")
    (sweep / "confirmation.json").unlink()
    for number, key in [(1, "las"), (2, "uas")]:  # so that the two scores disagree
        file = sweep / "trials" / str(number) / "trial.json"
        record = json.loads(file.read_text())
        record["history"][-1][key] = 100
        file.write_text(json.dumps(record))
    assert arcsweep.status(sweep)["best"] == yaml.safe_load(arcsweep.export(sweep))["source"]["trial"] == 2
