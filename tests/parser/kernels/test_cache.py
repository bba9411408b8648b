"""The cache of compiled kernels, in a small copy of the package."""

import os
import shutil
import subprocess
import sys

import pytest

from tests.support import ROOT

INNER = "{header}\n@{decorator}\ndef inner(x):\n    return x + {step}\n"
OUTER = "{header}\nfrom parser.inner import inner\n@{decorator}\ndef outer(x):\n    return inner(x)\n"
OURS = {"header": "from parser.kernels.compiling import kernel", "decorator": "kernel"}
NUMBAS = {"header": "from numba import njit", "decorator": "njit(cache=True)"}
CALL = """
import sys, numpy
from parser.outer import outer
results = [outer(numpy.ones(1, kind))[0] for kind in sys.argv[1:]]
print(*map(int, results), "cached" if not outer.stats.cache_misses else "compiled")
"""


@pytest.fixture
def package(tmp_path):
    for name in ("__init__", "clock", "errors", "storage", "kernels/__init__", "kernels/compiling"):
        (tmp_path / "parser/kernels").mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / f"parser/{name}.py", tmp_path / f"parser/{name}.py")

    class Package:
        def write(self, step, style=OURS):
            (tmp_path / "parser/inner.py").write_text(INNER.format(step=step, **style))
            if not (tmp_path / "parser/outer.py").exists():
                (tmp_path / "parser/outer.py").write_text(OUTER.format(**style))

        def start(self, *kinds):
            environment = {k: v for k, v in os.environ.items() if not k.startswith("NUMBA")}
            environment["XDG_CACHE_HOME"] = str(tmp_path / "cache")
            command = [sys.executable, "-B", "-c", CALL, *kinds]
            return subprocess.Popen(command, cwd=tmp_path, env=environment, stdout=subprocess.PIPE, text=True)

        def call(self, *kinds):
            return self.start(*kinds or ["int64"]).communicate()[0].strip()

    return Package()


def test_a_change_to_a_kernel_reaches_its_callers_and_a_damaged_entry_is_compiled_again(package, tmp_path):
    package.write(1)
    assert [package.call(), package.call()] == ["2 compiled", "2 cached"]
    package.write(20)
    assert package.call() == "21 compiled"
    for entry in tmp_path.rglob("*.nb?"):
        entry.write_bytes(entry.read_bytes()[:30])
    assert [package.call(), package.call()] == ["21 compiled", "21 cached"]


def test_a_kernel_that_was_cached_inside_another_can_be_called_from_python(package, tmp_path):
    package.write(1)
    package.call()
    code = "from parser.inner import inner; import numpy; print(inner(numpy.ones(1, 'int64')))"
    environment = {k: v for k, v in os.environ.items() if not k.startswith("NUMBA")}
    assert subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, env=environment) == b"[2]\n"
    assert len(list(tmp_path.rglob("inner.*.nbc"))) == 2


def test_numbas_own_cache_still_serves_old_code(package):
    """Once this fails, `compiling.py` needs no key of its own."""
    package.write(1, NUMBAS)
    package.call()
    package.write(20, NUMBAS)
    assert package.call() == "2 cached"


def test_processes_that_compile_at_once_fill_the_cache_of_a_read_only_install(package, tmp_path):
    package.write(1)
    for folder in ("parser", "parser/kernels"):
        (tmp_path / folder / "__pycache__").touch()  # no folder can be made there, even by root
    kinds = ["int64", "float32", "int16"]
    assert [each.communicate()[0] for each in list(map(package.start, kinds))] == ["2 compiled\n"] * 3
    assert package.call(*kinds) == "2 2 2 cached" and list((tmp_path / "cache").rglob("*.nbc"))
    shutil.rmtree(tmp_path / "cache")
    (tmp_path / "cache").touch()
    assert package.call() == "2 compiled"


@pytest.mark.long
def test_the_kernels_stay_within_their_arrays():
    parts = ["kernels/test_layers.py", "heads/transition", "training/test_grafting.py"]
    tests = [ROOT / "tests" / "parser" / part for part in parts]
    command = [sys.executable, "-m", "pytest", "-q", "-m", "not long", *tests]
    done = subprocess.run(
        command, cwd=ROOT, env=os.environ | {"NUMBA_BOUNDSCHECK": "1"}, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout[-3000:]
