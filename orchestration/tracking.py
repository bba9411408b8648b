"""What MLflow shows of a training run, and of a sweep: one experiment, with a run for each trial."""

import json
import logging
import math
import platform
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache, lru_cache
from importlib.metadata import version
from pathlib import Path

from orchestration.ledger import DEFINITION, Ledger, Trial
from orchestration.mlflow_store import Experiment, Run
from orchestration.publisher import Publisher
from parser.config.files import format_value
from parser.config.schema import Config
from parser.errors import InputError
from parser.storage import is_locked, locked

PACKAGES = ["arcsweep", "torch", "numba", "ray", "optuna", "mlflow"]

log = logging.getLogger("arcsweep")


@cache
def versions() -> dict[str, str]:
    return {"python": platform.python_version(), **{package: version(package) for package in PACKAGES}}


def run_params(config: Config, seed: int) -> dict[str, str]:
    return {key: _as_yaml(json.dumps(value)) for key, value in {**config.applicable(), "seed": seed}.items()}


@lru_cache(maxsize=4096)
def _as_yaml(as_json: str) -> str:
    """YAML is slow to write, and most values recur."""
    return format_value(json.loads(as_json))


def run_tags(treebank: str, checksums: dict[str, str], used: dict[str, str]) -> dict[str, str]:
    return {
        "treebank": treebank,
        **{f"sha256.{part}": checksum for part, checksum in checksums.items()},
        **{f"version.{package}": number for package, number in used.items()},
    }


class SweepTracker:
    """Its user holds the sweep's lock."""

    def __init__(self, ledger: Ledger) -> None:
        _tell_copy_from_original(ledger)
        self.ledger = ledger
        self.publisher = Publisher(experiment_of(ledger))
        self.unlinked: dict[str, Trial] = {}  # trials whose record may lack their run's id, by key

    def show(self, trial: Trial, in_progress: bool = True) -> None:
        definition = self.ledger.definition
        tags = run_tags(definition.treebank, definition.checksums, trial.versions)
        tags |= {"role": trial.role, "trial": str(trial.number if trial.repeats is None else trial.repeats)}
        tags |= {"hosts": ", ".join(trial.hosts), **({"failure": trial.failure} if trial.failure else {})}
        name = (
            f"trial-{trial.number}" if trial.repeats is None else f"confirm-{trial.repeats} seed {trial.seed}"
        )
        run = Run(
            key=trial.id or str(trial.number),
            name=name + (" (base)" if trial.config == definition.base else ""),
            state="interrupted" if trial.state == "running" and not in_progress else trial.state,
            params=run_params(trial.config, trial.seed),
            tags=tags,
            history=trial.history,
            artifacts=self.ledger.artifacts(trial).resolve(),
        )
        self.publisher.show(run)
        self.unlinked[run.key] = trial
        if in_progress:
            self._link()

    def catch_up(self, seconds: float = math.inf) -> None:
        """Show every trial as it is stored, while none is being trained."""
        self._show_all()
        self.publisher.flush(seconds)
        self._link()

    @contextmanager
    def following(self) -> Iterator[None]:
        """Keep MLflow up to date in the background while trials are trained."""
        self._show_all()
        self.unlinked.clear()  # these are copies, which would overwrite the driver's newer records
        try:
            with self.publisher:
                yield
        except BaseException:
            with suppress(OSError):  # a full disk, which the first error tells of
                self.catch_up()
            raise
        self.catch_up()

    def _show_all(self) -> None:
        self.unlinked.clear()
        for trial in self.ledger.read_all_trials():
            self.show(trial, in_progress=False)

    def _link(self) -> None:
        for key in [key for key in self.unlinked if key in self.publisher.run_ids]:
            trial = self.unlinked.pop(key)
            if trial.mlflow_run_id != self.publisher.run_ids[key]:
                trial.mlflow_run_id = self.publisher.run_ids[key]
                self.ledger.write(trial)


def experiment_of(ledger: Ledger) -> Experiment:
    return Experiment(ledger.workspace, ledger.definition.name, ledger.definition.id)


def catch_up_if_idle(folder: Path, seconds: float = math.inf) -> None:
    """A sweep that is running is kept up to date by its driver."""
    if not is_locked(folder):
        try:
            with locked(folder):
                SweepTracker(Ledger(folder)).catch_up(seconds)
        except (InputError, OSError) as error:
            log.warning("%s", error)


def _tell_copy_from_original(ledger: Ledger) -> None:
    """A copy beside its original becomes a sweep, and so an experiment, of its own."""
    own = ledger.folder.resolve()
    if own.name == ledger.definition.name:
        return
    for path in own.parent.glob(f"*/{DEFINITION}"):
        with suppress(InputError, OSError):
            if path.parent.resolve() != own and Ledger(path.parent).definition.id == ledger.definition.id:
                return ledger.redefine(id=uuid.uuid4().hex, name=own.name)
