"""What the program loads, where it can be run from, and whom it talks to."""

import os
import re
import shutil
import socket
import subprocess
import sys
import zipfile

import pytest

from tests.support import INPUTS, ROOT, SET_TINY, run, without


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


@pytest.mark.skipif(not shutil.which("strace"), reason="needs strace")
@pytest.mark.skipif(
    [name for _, name in socket.if_nameindex()] != ["lo"],
    reason="a failure would reach the network: run it where there is only loopback",
)
def test_a_local_sweep_listens_and_connects_on_loopback_only(tmp_path):
    """With none of the settings that the surroundings may have made for Ray and MLflow."""
    (tmp_path / "home").mkdir()
    bare = {k: v for k, v in os.environ.items() if not k.startswith(("RAY_", "MLFLOW_", "DO_NOT_TRACK"))}
    traced = ["strace", "-f", "--seccomp-bpf", "-qq", "-e", "trace=bind,connect,sendto", "-o", "calls"]
    result = run(
        *("-m", "arcsweep", "sweep", "--treebank", "demo", "--trials", 1, "--epochs", 1, *SET_TINY),
        program=[*traced, sys.executable],
        cwd=tmp_path,
        env=bare | {"HOME": str(tmp_path / "home")},
    )
    assert result.code == 0, result.err
    calls = (tmp_path / "calls").read_text(errors="replace")
    addresses = set(re.findall(r'(?:inet_addr\(|AF_INET6, )"([^"]+)"', calls))
    assert "127.0.0.1" in {address.removeprefix("::ffff:") for address in addresses}
    assert addresses <= {"127.0.0.1", "::ffff:127.0.0.1", "::1"}
    assert not (tmp_path / "home" / "ray_bootstrap_config.yaml").exists()
