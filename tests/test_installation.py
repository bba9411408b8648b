"""What the program loads, and where it can be run from."""

import os
import subprocess
import sys
import zipfile

from tests.support import INPUTS, ROOT, run, without


def test_help_needs_no_heavy_package():
    result = run("--help", program=without("torch", "ray", "mlflow", "optuna", "numba"))
    assert result.code == 0 and "sweep" in result.out


def test_the_parser_needs_no_ray_optuna_or_mlflow(tmp_path):
    options, clean = (
        {"program": without("ray", "optuna", "mlflow", "transformers"), "cwd": tmp_path},
        INPUTS / "clean.conllu",
    )
    assert run("train", "--train", clean, "--out", "m", "--epochs", 1, **options).code == 0
    (tmp_path / "parsed").write_text(run("parse", "m", clean, **options).out, encoding="utf-8")
    again = run("parse", "m", clean, env=os.environ | {"NUMBA_DEBUG_CACHE": "1"}, **options).out
    assert "[cache] data loaded" in again and "saved" not in again  # so nothing was compiled again
    assert run("eval", clean, "parsed", "--json", **options).json["words"] == 7


def test_a_pretrained_encoder_without_the_extra_says_what_to_install(tmp_path):
    command = ["train", "--treebank", "demo", "--out", tmp_path / "m", "--set", "pretrained_use=frozen"]
    assert run(*command, program=without("transformers")).refused("[transformers]")


def test_the_api_works_beside_a_users_own_parser_module(tmp_path):
    (tmp_path / "parser.py").write_text("raise SystemExit('the wrong parser was imported')\n")
    (tmp_path / "mine.py").write_text(
        "import arcsweep, sys\nprint(arcsweep.evaluate(*sys.argv[1:])['las'])\n"
    )
    clean = INPUTS / "clean.conllu"
    assert run("mine.py", clean, clean, program=[sys.executable], cwd=tmp_path).out == "100.0\n"


def test_the_wheel_holds_every_module_and_shipped_file(tmp_path):
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, ROOT]
    subprocess.run(build, check=True, capture_output=True)
    held = {name for name in zipfile.ZipFile(next(tmp_path.iterdir())).namelist() if "dist-info" not in name}
    packages = ["arcsweep", "orchestration", "parser", "reports", "search_spaces"]
    files = [path for package in packages for path in (ROOT / package).rglob("*") if path.is_file()]
    assert held == {str(path.relative_to(ROOT)) for path in files if "__pycache__" not in path.parts}
