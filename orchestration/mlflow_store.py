"""Bringing MLflow runs up to date, at any time and only ever by adding."""

import logging
import os
import sqlite3
import tempfile
import time
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from filelock import FileLock

from orchestration.workspace import ARTIFACTS, DATABASE, database_uri, own_server
from parser.training.history import Epoch

os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"  # read when MLflow is imported

from mlflow import MlflowClient
from mlflow.entities import Metric, Param, RunTag, ViewType

ID, KEY, STATE = "arcsweep.id", "arcsweep.key", "state"
FINAL = "final"  # the name and id of the experiment that holds the test-set runs
STATUSES = {
    "running": "RUNNING",
    "interrupted": "SCHEDULED",
    "complete": "FINISHED",
    "pruned": "KILLED",
    "failed": "FAILED",
}
ENDED = {"complete", "pruned", "failed"}
RETRY_SECONDS = 60
MAX_TAG = 2000

log = logging.getLogger("arcsweep")


@dataclass(frozen=True)
class Run:
    """What a run should show."""

    key: str  # unique in its experiment
    name: str
    state: str
    params: dict[str, str]
    tags: dict[str, str]
    history: Sequence[Epoch]
    results: dict[str, float] = field(default_factory=dict)  # these two are logged when the run ends
    artifacts: Path | None = None


@dataclass
class Shown:
    """What a run shows now."""

    run_id: str
    state: str | None = None
    epochs: int | None = None  # None until MLflow has been asked
    deleted: bool = False


class Experiment:
    """Found by its id tag, and its runs by their key tags, so nothing is made twice."""

    def __init__(self, workspace: Path, name: str, identity: str) -> None:
        self.workspace, self.name, self.identity = workspace.resolve(), name, identity
        self.shown: dict[str, Shown] | None = None
        self.retry_at = 0.0

    def show(self, run: Run) -> str | None:
        """The MLflow run's id, or None if MLflow failed. That never ends the work."""
        if time.monotonic() < self.retry_at:
            return None
        try:
            return self._update(run)
        except Exception as error:
            log.warning("MLflow could not be updated, and will catch up later: %s", error)
            self.shown, self.retry_at = None, time.monotonic() + RETRY_SECONDS
            return None

    def retry_now(self) -> None:
        """Forget what the runs were thought to show, and any wait after a failure."""
        self.shown, self.retry_at = None, 0.0

    def _update(self, run: Run) -> str:
        if self.shown is None:
            self.shown = self._read_runs()
        if run.key not in self.shown:
            created = self.client.create_run(self.experiment_id, tags={KEY: run.key}, run_name=run.name)
            self.shown[run.key] = Shown(created.info.run_id, epochs=0)
        shown = self.shown[run.key]
        if shown.deleted or (shown.state in ENDED and shown.state == run.state):
            return shown.run_id
        if shown.epochs is None:
            shown.epochs = len(self.client.get_metric_history(shown.run_id, "dev_las"))
        if shown.state is None:
            self.client.log_batch(shown.run_id, params=[Param(*item) for item in run.params.items()])
        for count in range(shown.epochs + 1, len(run.history) + 1):
            self.client.log_batch(shown.run_id, _metrics(_last_epoch(run.history[:count]), step=count))
            shown.epochs = count
        if shown.state != run.state:
            self._change_state(shown, run)
        return shown.run_id

    def _change_state(self, shown: Shown, run: Run) -> None:
        """The state tag comes last: once it says that the run has ended, the run is whole."""
        if run.state in ENDED:
            if run.artifacts:
                self.client.log_artifacts(shown.run_id, str(run.artifacts))
            self.client.log_batch(shown.run_id, _metrics(run.results, step=0))
            self.client.set_terminated(shown.run_id, STATUSES[run.state])
        else:
            self.client.update_run(shown.run_id, STATUSES[run.state])
        tags = {**run.tags, STATE: run.state}
        self.client.log_batch(shown.run_id, tags=[RunTag(key, text[:MAX_TAG]) for key, text in tags.items()])
        shown.state = run.state

    def _read_runs(self) -> dict[str, Shown]:
        shown, page = {}, None
        while True:
            runs = self.client.search_runs([self.experiment_id], "", ViewType.ALL, page_token=page)
            for run in runs:
                tags, deleted = run.data.tags, run.info.lifecycle_stage != "active"
                shown[tags.get(KEY, "")] = Shown(run.info.run_id, tags.get(STATE), deleted=deleted)
            if not (page := runs.token):
                return shown

    @cached_property
    def client(self) -> MlflowClient:
        logging.getLogger("mlflow").setLevel(logging.WARNING)
        logging.getLogger("alembic").setLevel(logging.WARNING)
        if own_server():
            return MlflowClient(own_server())
        _create_database(self.workspace)
        return MlflowClient(database_uri(self.workspace))

    @cached_property
    def experiment_id(self) -> str:
        known = self.client.search_experiments(ViewType.ALL, max_results=50_000)
        for experiment in known:
            if experiment.tags.get(ID) == self.identity and experiment.lifecycle_stage == "active":
                return experiment.experiment_id
        taken = {experiment.name for experiment in known}
        names = [self.name, *(f"{self.name} ({n})" for n in range(2, len(taken) + 2))]
        location = None if own_server() else (self.workspace / ARTIFACTS).as_uri()
        tags = {ID: self.identity, "mlflow.experimentKind": "custom_model_development"}
        return self.client.create_experiment(next(n for n in names if n not in taken), location, tags)


def newest_sweep(workspace: Path) -> str:
    """The id of the newest experiment in the workspace's store. That of `final` comes second."""
    known = MlflowClient(database_uri(workspace)).search_experiments(max_results=50_000)
    known.sort(key=lambda each: (ID in each.tags, each.tags.get(ID) != FINAL, each.creation_time))
    return known[-1].experiment_id if known else "0"


def _create_database(workspace: Path) -> None:
    """Make the tables elsewhere and move them in, since MLflow cannot open a database that is half made."""
    workspace.mkdir(parents=True, exist_ok=True)
    with FileLock(workspace / f".{DATABASE}.lock"), tempfile.TemporaryDirectory() as scratch:
        if (workspace / DATABASE).exists():
            return
        MlflowClient(database_uri(Path(scratch))).search_experiments()
        partial = workspace / f".{DATABASE}.partial"
        with (
            closing(sqlite3.connect(Path(scratch, DATABASE))) as made,
            closing(sqlite3.connect(partial)) as to,
        ):
            made.backup(to)
        partial.replace(workspace / DATABASE)


def _last_epoch(history: Sequence[Epoch]) -> dict[str, float]:
    epoch = history[-1]
    return {
        "loss": epoch.loss,
        "dev_las": epoch.las,
        "dev_uas": epoch.uas,
        "best_las": max(earlier.las for earlier in history),
        "train_words_per_second": epoch.train_words / epoch.train_seconds,
        "parse_words_per_second": epoch.dev_words / epoch.dev_seconds,
        **{f"attention/{name}": value for name, value in epoch.attention.items()},
    }


def _metrics(values: dict[str, float], step: int) -> list[Metric]:
    return [Metric(key, value, int(time.time() * 1000), step) for key, value in values.items()]
