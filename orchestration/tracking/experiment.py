"""Bringing MLflow runs up to date, at any time and only ever by adding."""

import getpass
import logging
import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from orchestration.store.workspace import ARTIFACTS, own_server
from orchestration.tracking.database import artifact_root, open_database
from orchestration.tracking.table_view import RUNS_PAGE, View
from orchestration.tracking.table_view import TAG as VIEW_TAG

# isort: split
from mlflow import MlflowClient
from mlflow.entities import Metric, Param, RunTag, ViewType
from mlflow.entities import Run as StoredRun
from mlflow.exceptions import MlflowException

ID, KEY, STATE = "arcsweep.id", "arcsweep.key", "state"
NAME = "arcsweep.name"  # the tag with the name that we last gave, which tells whether the user has changed it
DESCRIPTION, USER = "mlflow.note.content", "mlflow.user"
UPLOAD_FAULT = "artifacts_missing"  # the tag of a run that has ended without them
FINAL = "final"  # the name and id of the experiment that holds the test-set runs
STATUSES = {
    "running": "RUNNING",
    "interrupted": "SCHEDULED",
    "paused": "SCHEDULED",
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


class Step(NamedTuple):
    """An epoch's metrics."""

    seconds: float  # that the run had trained for by its end
    values: dict[str, float]


@dataclass(frozen=True)
class RunView:
    """What a run should show. Its duration is the time that it trained for, whenever MLflow hears of it."""

    key: str  # unique in its experiment
    name: str
    state: str
    params: dict[str, str]
    tags: dict[str, str]
    metrics: Sequence[Step]
    started: float  # in seconds since 1970
    description: str = ""  # Markdown
    results: dict[str, float] = field(default_factory=dict)  # these two are logged when the run ends
    artifacts: Path | None = None
    artifacts_as: str | None = None  # their folder among the run's, if they are not at its top
    replaces: str | None = None  # other runs whose keys begin so are deleted

    @property
    def seconds(self) -> float:
        return self.metrics[-1].seconds if self.metrics else 0.0


class UploadError(Exception):
    """A run is shown, but for its artifacts."""

    def __init__(self, run_id: str, cause: Exception) -> None:
        super().__init__(str(cause))
        self.run_id = run_id


@dataclass
class Shown:
    """What a run shows now."""

    run_id: str
    start: int  # in milliseconds
    state: str | None = None
    epochs: int | None = None  # None until MLflow has been asked
    deleted: bool = False
    described: bool = False  # perhaps by the user
    lacks_artifacts: bool = False
    name: str | None = None  # None if the user has given it another

    def after(self, seconds: float) -> int:
        return self.start + round(1000 * seconds)


class Experiment:
    """Found by its id tag, and its runs by their key tags, so nothing is made twice."""

    def __init__(self, workspace: Path, name: str, identity: str, view: View, description: str) -> None:
        self.workspace, self.name, self.identity = workspace.resolve(), name, identity
        self.view, self.description = view, description
        self.server = own_server()
        self.shown: dict[str, Shown] | None = None

    def show(self, run: RunView) -> str:
        """Add what the run lacks, and return its id. A run that the user has deleted stays so."""
        try:
            with impatient():
                return self._update(run)
        except UploadError:
            raise
        except BaseException:
            self.shown = None  # the call may have been carried out, or the store replaced
            vars(self).pop("experiment_id", None)
            raise

    def forget_if_deleted(self, key: str) -> bool:
        """So that `show` makes a new run of this key."""
        with impatient():
            self.shown = self._read_runs()
        return key in self.shown and self.shown[key].deleted and bool(self.shown.pop(key))

    def add_artifacts(self, run_id: str, folder: Path, inside: str | None = None) -> None:
        if self.server:
            self.client.log_artifacts(run_id, str(folder), inside)
        else:  # MLflow's client would remember where the run was, even in another copy of the workspace
            target = self.workspace / ARTIFACTS / run_id / "artifacts" / (inside or "")
            shutil.copytree(folder, target, ignore=shutil.ignore_patterns(".*"), dirs_exist_ok=True)

    def _update(self, run: RunView) -> str:
        if self.shown is None:
            self.shown = self._read_runs()
        if run.key not in self.shown:
            start, tags = round(1000 * run.started), {KEY: run.key, NAME: run.name, USER: user_name()}
            created = self.client.create_run(self.experiment_id, start, tags, run.name)
            self.shown[run.key] = Shown(created.info.run_id, start, epochs=0, name=run.name)
        shown = self.shown[run.key]
        if shown.deleted:
            return shown.run_id
        self._delete_replaced(run)
        if shown.name not in (None, run.name):
            self.client.update_run(shown.run_id, name=run.name)
            self.client.set_tag(shown.run_id, NAME, run.name)
            shown.name = run.name
        is_as_shown = shown.state == run.state and (run.state in ENDED or shown.epochs == len(run.metrics))
        if is_as_shown and run.state != "running":
            is_gone = not self.server and not (self.workspace / ARTIFACTS / shown.run_id).exists()
            if shown.lacks_artifacts or is_gone:
                self._upload(shown, run)
            return shown.run_id
        if shown.epochs is None:
            shown.epochs = len(self.client.get_metric_history(shown.run_id, "loss"))
        if shown.state is None:
            self.client.log_batch(shown.run_id, params=[Param(*item) for item in run.params.items()])
        while steps := run.metrics[shown.epochs :][:EPOCHS_A_CALL]:
            metrics = [
                Metric(key, value, shown.after(step.seconds), number)
                for number, step in enumerate(steps, shown.epochs + 1)
                for key, value in step.values.items()
            ]
            self.client.log_batch(shown.run_id, metrics)
            shown.epochs += len(steps)
        if shown.state != run.state or run.state != "running":  # it may have trained between two pauses
            self._change_state(shown, run)
        return shown.run_id

    def _delete_replaced(self, run: RunView) -> None:
        for key, other in (self.shown or {}).items() if run.replaces else ():
            if key.startswith(run.replaces or "") and key != run.key and not other.deleted:
                self.client.delete_run(other.run_id)
                other.deleted = True
                if not self.server:
                    shutil.rmtree(self.workspace / ARTIFACTS / other.run_id, ignore_errors=True)

    def _change_state(self, shown: Shown, run: RunView) -> None:
        """The state tag comes last: once it says that the run has ended, nothing else is due."""
        tags, fault = {**run.tags, STATE: run.state}, None
        end = shown.after(run.seconds)
        if run.state != "running":
            if results := [Metric(*item, end + 1, len(run.metrics)) for item in run.results.items()]:
                self.client.log_batch(shown.run_id, results)
            try:
                self._upload(shown, run)
            except UploadError as error:
                fault, tags[UPLOAD_FAULT] = error, str(error)
        if run.state in ENDED:
            self.client.set_terminated(shown.run_id, STATUSES[run.state], end)
        else:
            self.client.update_run(shown.run_id, STATUSES[run.state])
        if run.description and not shown.described:
            tags[DESCRIPTION] = run.description
        self.client.log_batch(shown.run_id, tags=[RunTag(key, text[:MAX_TAG]) for key, text in tags.items()])
        shown.state, shown.lacks_artifacts = run.state, fault is not None
        if fault:
            raise fault

    def _upload(self, shown: Shown, run: RunView) -> None:
        try:
            if run.artifacts and run.artifacts.exists():
                self.add_artifacts(shown.run_id, run.artifacts, run.artifacts_as)
        except Exception as error:
            raise UploadError(shown.run_id, error) from error
        if shown.lacks_artifacts:
            self.client.delete_tag(shown.run_id, UPLOAD_FAULT)
            shown.lacks_artifacts = False

    def _read_runs(self) -> dict[str, Shown]:
        shown = {}
        for run in sorted(self.runs(), key=lambda run: run.info.lifecycle_stage == "active"):
            tags = run.data.tags
            whole = STATUSES.get(tags.get(STATE, "")) == run.info.status  # or a change of state was cut short
            shown[tags.get(KEY, "")] = Shown(
                run.info.run_id,
                run.info.start_time,
                tags[STATE] if whole else None,
                deleted=run.info.lifecycle_stage != "active",
                described=DESCRIPTION in tags,
                lacks_artifacts=UPLOAD_FAULT in tags,
                name=run.info.run_name if tags.get(NAME) == run.info.run_name else None,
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
        ours = [
            each for each in known if each.tags.get(ID) == self.identity and each.lifecycle_stage == "active"
        ]
        taken = {experiment.name for experiment in known if experiment not in ours[:1]}
        names = [self.name, *(f"{self.name} ({n})" for n in range(2, len(taken) + 2))]
        name = next(own for own in names if own not in taken)
        if ours:
            found, present = ours[0].experiment_id, ours[0].tags
            if present.get(NAME, ours[0].name) != self.name:  # the sweep's folder has been renamed
                with suppress(MlflowException):
                    self.client.rename_experiment(found, name)
                    self.client.set_experiment_tag(found, NAME, self.name)
        else:
            location = None if self.server else artifact_root(self.workspace)
            present = {ID: self.identity, NAME: self.name}
            found = self.client.create_experiment(name, location, present)
        tags = {
            "mlflow.experimentKind": "custom_model_development",  # which MLflow calls model training
            VIEW_TAG: self.view.as_json(),
            DESCRIPTION: f"[Runs by score]({RUNS_PAGE.format(found)}). {self.description}"[:MAX_TAG],
        }
        for key in tags.keys() - present.keys():
            with suppress(MlflowException):  # on a shared server, the experiment may be another user's
                self.client.set_experiment_tag(found, key, tags[key])
        return found


def user_name() -> str:
    with suppress(KeyError, OSError):  # a container's user may have none
        return os.environ.get("MLFLOW_TRACKING_USERNAME") or getpass.getuser()
    return "unknown"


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


def experiment_to_open(workspace: Path, identity: str | None) -> str:
    """The id of that sweep's experiment, else of the newest sweep's, else of `final`."""
    known = open_database(workspace).search_experiments(max_results=50_000)

    def rank(experiment: Any) -> tuple[bool, bool, bool, int]:
        own = experiment.tags.get(ID, "")
        return own == identity, bool(own), not own.startswith(FINAL), experiment.creation_time

    return max(known, key=rank).experiment_id if known else "0"
