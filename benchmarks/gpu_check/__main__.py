"""Check and time one card. It needs no network, and none of Ray, Optuna and MLflow.

    python -m benchmarks.gpu_check [--treebank FOLDER] [--out gpu-check.json] [--steps NAME...]

Each step has a process and a time limit of its own, and the file is written after each finding.
With no card the steps run, small, on the imitation device, whose times mean nothing.
"""

import argparse
import json
import sys
from pathlib import Path
from typing import Any

import torch

from benchmarks.gpu_check.steps import SECONDS, findings


def main() -> None:
    command = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    command.add_argument("--treebank", default="demo")
    command.add_argument("--out", type=Path, default=Path("gpu-check.json"))
    command.add_argument("--steps", nargs="+", choices=list(SECONDS), default=list(SECONDS))
    options = command.parse_args()
    card = torch.cuda.get_device_name() if torch.cuda.is_available() else "imitation"
    steps: dict[str, dict[str, Any]] = {step: {} for step in options.steps}
    report = {"device": card, "torch": torch.__version__, "treebank": Path(options.treebank).name}
    options.out.parent.mkdir(parents=True, exist_ok=True)
    for step in steps:
        for name, found in findings(step, options.treebank):
            steps[step][name] = found
            print(f"{step}, {name}: {found.get('failure') or json.dumps(found)}", flush=True)
            options.out.write_text(json.dumps(report | {"steps": steps}, indent=1), encoding="utf-8")
    sys.exit(any("failure" in found for own in steps.values() for found in own.values()))


if __name__ == "__main__":
    main()
