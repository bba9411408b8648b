"""What a sweep has found so far. Reads the ledger alone, so it works while the sweep runs."""

import logging
from pathlib import Path
from typing import Any

from orchestration.ledger import Ledger, best_trial, mean_las, repeats
from parser.config.files import format_config
from parser.errors import InputError
from parser.storage import is_locked, write_atomically

log = logging.getLogger("arcsweep")


def sweep_status(ledger: Ledger) -> dict[str, Any]:
    trials = ledger.read_trials()
    best = best_trial(trials)
    return {
        "sweep": str(ledger.folder),
        "active": is_locked(ledger.folder),
        "total": ledger.definition.trials,
        "strategy": ledger.definition.space.strategy,
        "best": best.number if best else None,
        "configs": [
            {"trials": [trial.number for trial in group], "mean_las": mean_las(group)}
            for group in repeats(trials)
        ],
        "trials": [
            {
                "number": trial.number,
                "state": trial.state,
                "params": trial.params,
                "seed": trial.seed,
                "best_las": trial.best_las,
                "epochs": len(trial.history),
                "mlflow_run_id": trial.mlflow_run_id,
                "failure": trial.failure,
            }
            for trial in trials
        ],
    }


def export_config(ledger: Ledger, number: int | None, out: Path | None, force: bool) -> str:
    """A trial's complete config as YAML, also written to `out`. By default, the best trial's."""
    trials, definition = ledger.read_trials(), ledger.definition
    if number is None:
        trial = best_trial(trials)
        if trial is None:
            raise InputError(f"{ledger.folder} has no complete trial. Resume it, or choose one with --trial.")
    else:
        trial = next((trial for trial in trials if trial.number == number), None)
        if trial is None:
            raise InputError(f"{ledger.folder} has no trial {number}: it has {len(trials)}, counted from 0.")
    if trial.state != "complete":
        log.warning("Trial %d is %s, not complete.", trial.number, trial.state)
    source = {
        "sweep": definition.name,
        "trial": trial.number,
        "treebank": definition.treebank,
        "train_fraction": definition.train_fraction,
        "seed": trial.seed,
        "dev_las": None if trial.best_las is None else round(trial.best_las, 2),
    }
    text = format_config(trial.config, source)
    if out is not None:
        if out.is_dir():
            raise InputError(f"--out {out} is a folder. Name a file, such as best.yaml.")
        if out.exists() and not force and out.read_bytes() != text.encode():
            raise InputError(f"{out} already exists. Choose another --out, or add --force to replace it.")
        write_atomically(out, text)
    return text
