"""Wall seconds from a `sweep` command until its first epoch is stored, beside another checkout's.

python -m benchmarks.start OTHER_CHECKOUT
"""

import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import typer

from benchmarks.workloads import summary

ROUNDS = 3  # after one that compiles
SWEEP = "sweep quick --base basic --treebank demo --train-fraction 0.05 --trials 2 --name s"


def seconds_to_start(checkout: Path) -> float:
    with tempfile.TemporaryDirectory() as folder:
        command, began = [sys.executable, "-m", "arcsweep", *SWEEP.split()], time.monotonic()
        variables = os.environ | {"PYTHONPATH": str(checkout.resolve())}
        with subprocess.Popen(command, cwd=folder, env=variables, stderr=subprocess.DEVNULL) as sweep:
            while not any(Path(folder).glob("runs/s/trials/*/checkpoint.safetensors")):
                if sweep.poll() is not None:
                    raise SystemExit(f"The sweep of {checkout} stored no epoch.")
                time.sleep(0.05)
            seconds = time.monotonic() - began
            sweep.send_signal(signal.SIGTERM)
    return seconds


def main(other: Path) -> None:
    rounds = [
        [seconds_to_start(own) for own in (Path(__file__).parents[1], other)] for _ in range(1 + ROUNDS)
    ]
    ours, theirs = np.array(rounds[1:]).T
    print(json.dumps({"seconds": summary(ours), "other": summary(theirs), "ratio": summary(ours / theirs)}))


if __name__ == "__main__":
    typer.run(main)
