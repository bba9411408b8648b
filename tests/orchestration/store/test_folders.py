"""Sweep folders that move, are copied and grow."""

import shutil

import pytest
import safetensors.numpy

import arcsweep
from tests.support import assert_mlflow_agrees, mlflow_runs, trials_of, write_space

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
    assert_mlflow_agrees(*mlflow_runs(renamed.parent, "renamed"), renamed)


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
