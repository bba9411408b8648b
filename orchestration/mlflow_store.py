"""Bringing MLflow runs up to date, at any time and only ever by adding."""

import logging
import os
import shutil
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from orchestration.mlflow_database import artifact_root, open_database
from orchestration.workspace import ARTIFACTS, own_server
from parser.training.history import Epoch

# isort: split
from mlflow import MlflowClient
from mlflow.entities import Metric, Param, RunTag, ViewType
from mlflow.entities import Run as StoredRun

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
MAX_TAG = 2000
EPOCHS_A_CALL = 40  # MLflow takes 1,000 values at once, in one transaction, so an epoch is never half logged
# MLflow's own retries take minutes, and can make a run twice. We try again ourselves, after a fresh look.
HTTP_SETTINGS = {"MLFLOW_HTTP_REQUEST_MAX_RETRIES": "0", "MLFLOW_HTTP_REQUEST_TIMEOUT": "20"}
QUIET = {"MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true"}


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
        self.server = own_server()
        self.shown: dict[str, Shown] | None = None

    def show(self, run: Run) -> str:
        """Add what the run lacks, and return its id."""
        try:
            with impatient():
                return self._update(run)
        except BaseException:
            self.shown = None  # the call may have been carried out, or the store replaced
            vars(self).pop("experiment_id", None)
            raise

    def add_artifacts(self, run_id: str, folder: Path) -> None:
        if self.server:
            self.client.log_artifacts(run_id, str(folder))
        else:  # MLflow's client would remember where the run was, even in another copy of the workspace
            target = self.workspace / ARTIFACTS / run_id / "artifacts"
            shutil.copytree(folder, target, ignore=shutil.ignore_patterns(".*"), dirs_exist_ok=True)

    def _update(self, run: Run) -> str:
        if self.shown is None:
            self.shown = self._read_runs()
        if run.key not in self.shown:
            created = self.client.create_run(self.experiment_id, tags={KEY: run.key}, run_name=run.name)
            self.shown[run.key] = Shown(created.info.run_id, epochs=0)
        shown = self.shown[run.key]
        if shown.deleted:
            return shown.run_id
        if shown.state in ENDED and shown.state == run.state:
            if run.artifacts and not self.server and not (self.workspace / ARTIFACTS / shown.run_id).exists():
                self.add_artifacts(shown.run_id, run.artifacts)
            return shown.run_id
        if shown.epochs is None:
            shown.epochs = len(self.client.get_metric_history(shown.run_id, "dev_las"))
        if shown.state is None:
            self.client.log_batch(shown.run_id, params=[Param(*item) for item in run.params.items()])
        while counts := range(shown.epochs + 1, len(run.history) + 1)[:EPOCHS_A_CALL]:
            metrics = [_metrics(_last_epoch(run.history[:count]), step=count) for count in counts]
            self.client.log_batch(shown.run_id, [metric for epoch in metrics for metric in epoch])
            shown.epochs = counts[-1]
        if shown.state != run.state:
            self._change_state(shown, run)
        return shown.run_id

    def _change_state(self, shown: Shown, run: Run) -> None:
        """The state tag comes last: once it says that the run has ended, the run is whole."""
        if run.state in ENDED:
            if run.artifacts:
                self.add_artifacts(shown.run_id, run.artifacts)
            if run.results:
                self.client.log_batch(shown.run_id, _metrics(run.results, step=0))
            self.client.set_terminated(shown.run_id, STATUSES[run.state])
        else:
            self.client.update_run(shown.run_id, STATUSES[run.state])
        tags = {**run.tags, STATE: run.state}
        self.client.log_batch(shown.run_id, tags=[RunTag(key, text[:MAX_TAG]) for key, text in tags.items()])
        shown.state = run.state

    def _read_runs(self) -> dict[str, Shown]:
        shown = {}
        for run in self.runs():
            state = run.data.tags.get(STATE)
            whole = STATUSES.get(state or "") == run.info.status  # or a change of state was cut short
            deleted = run.info.lifecycle_stage != "active"
            shown[run.data.tags.get(KEY, "")] = Shown(
                run.info.run_id, state if whole else None, None, deleted
            )
        return shown

    def runs(self) -> Iterator[StoredRun]:
        page = None
        while True:
            runs = self.client.search_runs([self.experiment_id], "", ViewType.ALL, page_token=page)
            yield from runs
            if not (page := runs.token):
                return

    @cached_property
    def client(self) -> MlflowClient:
        logging.getLogger("mlflow").setLevel(logging.WARNING)
        logging.getLogger("mlflow.store.db.utils").setLevel(logging.CRITICAL)  # it raises what it logs
        logging.getLogger("alembic").setLevel(logging.WARNING)
        return MlflowClient(self.server) if self.server else open_database(self.workspace)

    @cached_property
    def experiment_id(self) -> str:
        known = self.client.search_experiments(ViewType.ALL, max_results=50_000)
        for experiment in known:
            if experiment.tags.get(ID) == self.identity and experiment.lifecycle_stage == "active":
                return experiment.experiment_id
        taken = {experiment.name for experiment in known}
        names = [self.name, *(f"{self.name} ({n})" for n in range(2, len(taken) + 2))]
        location = None if self.server else artifact_root(self.workspace)
        tags = {ID: self.identity, "mlflow.experimentKind": "custom_model_development"}
        return self.client.create_experiment(next(n for n in names if n not in taken), location, tags)


@contextmanager
def impatient() -> Iterator[None]:
    """The user's own settings stand. MLflow's links to each ended run, on standard output, are off."""
    ours = {k: v for k, v in (HTTP_SETTINGS | QUIET).items() if k not in os.environ}
    os.environ.update(ours)
    try:
        yield
    finally:
        for key in ours:
            os.environ.pop(key, None)


def newest_sweep(workspace: Path) -> str:
    """The id of the newest experiment in the workspace's store. That of `final` comes second."""
    known = open_database(workspace).search_experiments(max_results=50_000)
    known.sort(
        key=lambda each: (ID in each.tags, not each.tags.get(ID, "").startswith(FINAL), each.creation_time)
    )
    return known[-1].experiment_id if known else "0"


def _last_epoch(history: Sequence[Epoch]) -> dict[str, float]:
    epoch = history[-1]
    return {
        "loss": epoch.loss,
        "dev_las": epoch.las,
        "dev_uas": epoch.uas,
        **({} if epoch.tag_accuracy is None else {"dev_tag_accuracy": epoch.tag_accuracy}),
        "best_las": max(earlier.las for earlier in history),
        "train_words_per_second": epoch.train_words / epoch.train_seconds,
        "parse_words_per_second": epoch.dev_words / epoch.dev_seconds,
        **{f"attention/{name}": value for name, value in epoch.attention.items()},
    }


def _metrics(values: dict[str, float], step: int) -> list[Metric]:
    return [Metric(key, value, int(time.time() * 1000), step) for key, value in values.items()]
