import json
import os
import subprocess
import sys

from benchmarks.gpu_check.families import FAMILIES
from tests.support import ROOT

STRICTNESS = """
import pytest, torch
from benchmarks.imitation import counts, imitation
from benchmarks.gpu_check.bench import short_corpus
from benchmarks.workloads import epoch_of, train_on, trainer_of

with imitation() as device:
    with pytest.raises(RuntimeError, match="same device"):
        torch.ones(2, device=device) + torch.ones(2)
    with pytest.raises(TypeError, match="no NumPy array"):
        torch.ones(2, device=device).numpy()
    torch.ones(2).to(device)
    assert counts["blocking copies"] == 1
    for name in ("accurate", "attention-finished"):
        trainer = trainer_of(name, short_corpus("demo"), device)
        counts.clear()
        train_on(trainer, epoch_of(trainer))
        assert counts["queued copies"] and not counts["blocking copies"], counts
"""


def gpu_check(folder, *arguments):
    """As on a machine that lacks the libraries of a search."""
    for name in ("ray", "optuna", "mlflow"):
        (folder / f"{name}.py").write_text("raise ImportError")
    command = [sys.executable, "-m", "benchmarks.gpu_check", "--out", folder / "found.json", *arguments]
    done = subprocess.run(command, cwd=ROOT, env=os.environ | {"PYTHONPATH": str(folder)})
    return done.returncode, json.loads((folder / "found.json").read_text())["steps"]


def test_every_step_of_the_gpu_check_passes(tmp_path):
    code, steps = gpu_check(tmp_path)
    assert code == 0 and list(steps["families"]) == list(FAMILIES)
    assert steps["epoch"]["default"]["agreement_with_cpu"] > 95 and steps["packing"]["trials"]
    assert steps["encoders"]["tuned, float32"]["words_per_second"] > 0


def test_a_step_that_fails_says_why_and_the_next_one_runs(tmp_path):
    code, steps = gpu_check(tmp_path, "--treebank", "nowhere", "--steps", "epoch", "packing")
    assert code == 1 and "nowhere" in steps["epoch"]["default"]["failure"]
    assert "nowhere" in steps["packing"]["trials"]["failure"]


def test_the_imitation_is_as_strict_as_cuda_and_no_copy_of_a_batch_blocks():
    subprocess.run([sys.executable, "-c", STRICTNESS], cwd=ROOT, check=True)


def test_training_does_without_torchs_optimisers_which_start_cuda_and_import_its_compiler(small, tmp_path):
    code = (
        "import arcsweep, sys; arcsweep.train(treebank=sys.argv[1], out='m', epochs=1); print(*sys.modules)"
    )
    modules = subprocess.check_output([sys.executable, "-c", code, small], cwd=tmp_path, text=True).split()
    assert "parser.training.trainer" in modules and "torch._dynamo" not in modules
