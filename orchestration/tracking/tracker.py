"""What MLflow shows of any ledger: a run for each of its runs."""

import json
import math
import time
from abc import ABC, abstractmethod
from functools import lru_cache
from pathlib import Path

from orchestration.store.ledger import Ledger
from orchestration.store.records import Run
from orchestration.tracking.experiment import Experiment, RunView, Step
from orchestration.tracking.publisher import Publisher
from parser.config.files import format_value
from parser.evaluation.history import parsing_speed
from parser.evaluation.objective import LAS


class Tracker(ABC):
    """It only reads the ledger. A driver stores the ids that `run_id` gives."""

    def __init__(self, ledger: Ledger, experiment: Experiment) -> None:
        self._ledger, self.publisher = ledger, Publisher(experiment)

    @abstractmethod
    def key(self, run: Run) -> str:
        """Unique in the experiment."""

    @abstractmethod
    def view(self, run: Run, state: str) -> RunView: ...

    def show(self, run: Run) -> None:
        self.publisher.show(self.view(run, run.state))

    def show_stored(self) -> list[Run]:
        """Show every run as it is stored, while none is being trained, and return them."""
        runs = [run for run in self._ledger.read_all() if not run.lost]
        for run in runs:
            self.publisher.show(self.view(run, "interrupted" if run.state == "running" else run.state))
        return runs

    def catch_up(self, seconds: float = math.inf) -> list[Run]:
        runs = self.show_stored()
        self.publisher.flush(seconds)
        return runs

    def run_id(self, run: Run) -> str | None:
        return self.publisher.run_ids.get(self.key(run))


def params_of(run: Run) -> dict[str, str]:
    values = {**run.config.applicable(), "seed": run.seed}
    return {key: _as_yaml(json.dumps(value)) for key, value in values.items()}


def data_tags(checksums: dict[str, str]) -> dict[str, str]:
    return {f"sha256.{part}": checksum for part, checksum in checksums.items()}


def version_tags(run: Run) -> dict[str, str]:
    return {f"version.{package}": number for package, number in run.versions.items()}


def metrics_of(run: Run) -> list[Step]:
    """Over several datasets, the epochs of one follow those of another, and the best is known at the end."""
    steps, seconds, best = [], 0.0, {LAS.metric: 0.0, run.objective.metric: 0.0}
    for epoch in run.epochs:
        seconds, best = seconds + epoch.seconds, {name: max(best[name], epoch.score(name)) for name in best}
        values = {
            "loss": epoch.loss,
            "dev_las": epoch.las,
            "dev_uas": epoch.uas,
            "dev_tag_accuracy": epoch.tag_accuracy,
            **{f"dev_{name}": score for name, score in epoch.other_scores.items()},
            **{f"best_{name}": score for name, score in best.items() if run.datasets == 1},
            "train_words_per_second": epoch.train_words / epoch.train_seconds,
            "parse_words_per_second": parsing_speed(epoch, run.config),
            **{f"attention/{name}": value for name, value in epoch.attention.items()},
        }
        steps.append(Step(seconds, {key: value for key, value in values.items() if value is not None}))
    return steps


def start_of(run: Run, first_file: Path) -> float:
    """Where the record has no time, that of the first file that the run wrote."""
    return run.started or (first_file.stat().st_mtime if first_file.exists() else time.time())


@lru_cache(maxsize=4096)
def _as_yaml(as_json: str) -> str:
    """YAML is slow to write, and most values recur."""
    return format_value(json.loads(as_json))
