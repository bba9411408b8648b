"""A scratch folder that goes when its owner does, with every process that works in it, even after `kill -9`.

A small watcher holds a pipe from the owner, and tidies up when that closes. It is this file, run as a script.
"""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

PREFIX = "arcsweep-"
GRACE_SECONDS = 3  # between SIGTERM and SIGKILL


@contextmanager
def scratch_folder(parent: str | None = None) -> Iterator[Path]:
    """Start child processes with this as their working folder."""
    folder = Path(tempfile.mkdtemp(prefix=PREFIX, dir=parent)).resolve()
    command = [sys.executable, "-P", __file__, str(folder), str(os.getpid())]
    quiet = subprocess.DEVNULL
    watcher = subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, start_new_session=True
    )
    try:
        yield folder
    finally:
        watcher.communicate(b"\n")


def _tidy(folder: Path, owner: int) -> None:
    import psutil

    def inside() -> list[psutil.Process]:
        found = psutil.process_iter(["cwd"])
        return [p for p in found if p.pid != owner and Path(p.info["cwd"] or "/").is_relative_to(folder)]

    for ending in (signal.SIGTERM, signal.SIGKILL, signal.SIGKILL):  # the last is for any started meanwhile
        for process in inside():
            with suppress(psutil.Error):
                process.send_signal(ending)
        deadline = time.monotonic() + GRACE_SECONDS
        while inside() and time.monotonic() < deadline:
            time.sleep(0.05)
    shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # a scheduler sends it to every process of a job
    sys.stdin.buffer.readline()
    _tidy(Path(sys.argv[1]), int(sys.argv[2]))
