"""What is left after a signal: no process, no scratch folder, and the right exit code."""

import os
import signal
import subprocess
import time
from pathlib import Path

import psutil
import pytest

import arcsweep
from tests.support import epochs_of, free_port, started, wait_until, write_space


def assert_nothing_is_left(process, signalled):
    children = psutil.Process(process.pid).children(recursive=True)
    folders = {Path(child.cwd()) for child in children if Path(child.cwd()).name.startswith("arcsweep-")}
    assert len(children) > 1 and folders
    signalled()
    process.wait(100)
    deadline = time.monotonic() + 30

    def left():
        alive = [p for p in psutil.process_iter(["status"]) if p in children and p.info["status"] != "zombie"]
        return [*alive, *filter(Path.exists, folders)]

    while left() and time.monotonic() < deadline:
        time.sleep(0.1)
    assert not left()


@pytest.mark.long
def test_sigterm_to_the_group_leaves_nothing_of_a_sweep(small, tmp_path):
    """test_kills.py has SIGKILL."""
    command = ["sweep", write_space(tmp_path), "--treebank", small, "--name", "s", "--epochs", 5000]
    with started(*command, "--parallel", 1, cwd=tmp_path, stderr=subprocess.PIPE) as driver:
        wait_until(lambda: epochs_of(tmp_path / "runs/s") >= 2, driver)
        assert_nothing_is_left(driver, lambda: os.killpg(driver.pid, signal.SIGTERM))
        assert driver.returncode == 143 and b"Traceback" not in driver.stderr.read()


@pytest.mark.long
def test_a_killed_ui_takes_its_server_along(without_ray, small, tmp_path):
    arcsweep.sweep(write_space(tmp_path), treebank=small, workspace=tmp_path, trials=1, epochs=1)
    with started("ui", tmp_path, "--port", free_port(), "--no-browser", stdout=subprocess.PIPE) as ui:
        assert ui.stdout.readline().startswith(b"http://127.0.0.1:")
        assert_nothing_is_left(ui, ui.kill)
