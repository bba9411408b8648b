"""What MLflow shows of a training run, and of a sweep: one experiment, with a run for each trial."""

import platform
from collections.abc import Iterable
from functools import cache
from importlib.metadata import version

from orchestration.ledger import Ledger, Trial
from orchestration.mlflow_store import Experiment, Run
from parser.config.files import format_value
from parser.config.schema import Config

PACKAGES = ["arcsweep", "torch", "numba", "ray", "optuna", "mlflow"]


@cache
def versions() -> dict[str, str]:
    return {"python": platform.python_version(), **{package: version(package) for package in PACKAGES}}


def run_params(config: Config, seed: int) -> dict[str, str]:
    return {key: format_value(value) for key, value in {**config.applicable(), "seed": seed}.items()}


def run_tags(treebank: str, checksums: dict[str, str], used: dict[str, str]) -> dict[str, str]:
    return {
        "treebank": treebank,
        **{f"sha256.{part}": checksum for part, checksum in checksums.items()},
        **{f"version.{package}": number for package, number in used.items()},
    }


class SweepTracker:
    """Its user holds the sweep's lock."""

    def __init__(self, ledger: Ledger) -> None:
        self.ledger = ledger
        self.experiment = Experiment(ledger.workspace, ledger.definition.name, ledger.definition.id)

    def show(self, trial: Trial, in_progress: bool) -> None:
        definition = self.ledger.definition
        tags = run_tags(definition.treebank, definition.checksums, trial.versions)
        tags |= {"trial": str(trial.number), **({"failure": trial.failure} if trial.failure else {})}
        run = Run(
            key=str(trial.number),
            name=f"trial-{trial.number}" + (" (base)" if trial.config == definition.base else ""),
            state="interrupted" if trial.state == "running" and not in_progress else trial.state,
            params=run_params(trial.config, trial.seed),
            tags=tags,
            history=trial.history,
            artifacts=self.ledger.artifacts(trial),
        )
        run_id = self.experiment.show(run)
        if run_id not in (None, trial.mlflow_run_id):
            trial.mlflow_run_id = run_id
            self.ledger.write(trial)

    def catch_up(self, trials: Iterable[Trial]) -> None:
        """Show every trial, while none is being trained."""
        self.experiment.retry_now()
        for trial in trials:
            self.show(trial, in_progress=False)
