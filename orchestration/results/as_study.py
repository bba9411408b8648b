"""A sweep as an Optuna study, for Optuna's own plots and dashboard."""

from pathlib import Path
from typing import Any

from orchestration.scratch import scratch_folder
from orchestration.store.records import Trial
from orchestration.store.sweep_ledger import SweepLedger
from parser.errors import InputError
from parser.evaluation.history import scored_epochs
from parser.storage import write_atomically
from search_spaces.exported import Ended, as_optuna_study


def study_of_sweep(ledger: SweepLedger, database: Path | None = None) -> Any:
    definition, trials = ledger.definition, list(map(_ended, ledger.read_trials()))
    metric = f"dev {definition.objective.label}"
    return as_optuna_study(definition.name, metric, definition.space, trials, database)


def write_study(ledger: SweepLedger, out: Path, force: bool) -> None:
    if out.is_dir() or (out.exists() and not force):
        raise InputError(f"{out} already exists. Choose another --study, or add --force to replace a file.")
    with scratch_folder() as scratch:
        study_of_sweep(ledger, database := scratch / "study.db")
        write_atomically(out, database.read_bytes())


def _ended(trial: Trial) -> Ended:
    if trial.datasets == 1:
        steps = {epoch.epoch: epoch.score(trial.objective.metric) for epoch in scored_epochs(trial.history)}
    else:
        steps = dict(enumerate(trial.curve(), 1))
    shown = {"trial": trial.number, "state": trial.state, "seed": trial.seed, "epochs": len(trial.epochs)}
    known = {"words_per_second": trial.words_per_second, "bytes": trial.bytes, "added": trial.label}
    return Ended(
        params=trial.params,
        score=trial.score if trial.is_ranked else None,
        has_failed=trial.state == "failed",
        steps=steps,
        started=trial.started or 0.0,
        seconds=sum(epoch.seconds for epoch in trial.epochs),
        attributes=shown | {key: value for key, value in known.items() if value is not None},
    )
