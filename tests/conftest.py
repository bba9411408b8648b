import gc
import io
import logging
import os
import shutil
import signal
import sys
from pathlib import Path

import pytest
import torch
from hypothesis import settings

import arcsweep
from arcsweep._plugins import run_plugin
from arcsweep.cli import main
from parser.config.registry import REGISTERED
from parser.data.corpus import Corpus
from parser.data.treebank import Treebank
from tests.support import PLUGIN, SPEEDY, TINY, Result, write_config

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
torch.set_num_threads(1)
gc.set_threshold(50_000, 3, 3)  # as the program does
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job and its children ignore it
os.environ.pop("MLFLOW_TRACKING_URI", None)  # tests never write to a developer's own server
os.environ.pop("ARCSWEEP_EXECUTOR", None)
os.environ.setdefault("CUDA_VISIBLE_DEVICES", "")  # most tests expect a CPU's exact numbers
os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"


def pytest_collection_modifyitems(items):
    """The slow files beside this one would come last, and leave one of two processes idle."""
    items.sort(key=lambda item: item.path.parent != Path(__file__).parent)


@pytest.fixture(scope="session")
def treebanks():
    if "ARCSWEEP_TREEBANKS" not in os.environ:
        pytest.skip("needs real treebanks: set ARCSWEEP_TREEBANKS to a folder that holds some")
    return Path(os.environ["ARCSWEEP_TREEBANKS"]).resolve()


@pytest.fixture(params=["UD_Wolof-WTB", pytest.param("UD_*", marks=pytest.mark.long)])
def real_files(request, treebanks):
    """The files of one real treebank, or of all."""
    return sorted(treebanks.rglob(f"{request.param}/*.conllu"))


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    """The demo treebank as files."""
    return Path(arcsweep.download("demo", out=tmp_path_factory.mktemp("data") / "demo"))


def part_of(demo, folder, start):
    folder.mkdir()
    for split, count in [("train", 60), ("dev", 30), ("test", 20)]:
        blocks = (demo / f"demo-ud-{split}.conllu").read_text().split("\n\n")[start : start + count]
        (folder / f"{folder.name}-ud-{split}.conllu").write_text("\n\n".join([*blocks, ""]))
    return folder


@pytest.fixture(scope="session")
def small(tmp_path_factory, demo):
    """A part of the demo treebank, for sweeps."""
    return part_of(demo, tmp_path_factory.mktemp("data") / "small", 0)


@pytest.fixture(scope="session")
def other(tmp_path_factory, demo):
    """Another such part."""
    return part_of(demo, tmp_path_factory.mktemp("data") / "other", 60)


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    """A config that trains in a moment."""
    return write_config(tmp_path_factory.mktemp("config") / "tiny.yaml", SPEEDY | {"epochs": 3})


@pytest.fixture
def without_ray(monkeypatch):
    """Trials run in this process. For tests of what a driver decides and stores, which Ray has no part in."""
    monkeypatch.setenv("ARCSWEEP_EXECUTOR", "in-process")


@pytest.fixture(scope="session")
def corpus():
    return Corpus.build(Treebank("demo").read("train")[:60], Treebank("demo").read("dev")[:20])


@pytest.fixture(scope="session")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("model") / "model"
    arcsweep.train(treebank="demo", out=folder, epochs=2, overrides=TINY)
    return folder


@pytest.fixture(scope="module")
def plugin():
    """The example plugin's classes, registered for one module's tests."""
    run_plugin(PLUGIN)
    yield
    for registered in REGISTERED.values():
        registered.clear()


@pytest.fixture
def browser_page():
    from playwright.sync_api import sync_playwright

    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium on the PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        page = browser.new_page(viewport={"width": 1500, "height": 1000})
        page.context.set_default_timeout(90_000)
        yield page
        browser.close()


@pytest.fixture
def cli(monkeypatch, capsysbinary, tmp_path):
    """Runs the program in this process, from a scratch folder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    log = logging.getLogger("arcsweep")
    monkeypatch.setattr(log, "propagate", True)

    def run(*arguments, stdin=b""):
        monkeypatch.setattr(log, "handlers", [])
        monkeypatch.setattr(sys, "argv", ["arcsweep", *map(str, arguments)])
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin)))
        with pytest.raises(SystemExit) as ending:
            main()
        out, err = capsysbinary.readouterr()
        return Result(ending.value.code, out.decode(), err.decode())

    return run
