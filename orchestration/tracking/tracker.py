"""What MLflow shows of any ledger: a run for each of its trials."""

import json
import math
import time
from abc import ABC, abstractmethod
from functools import lru_cache
from pathlib import Path

from orchestration.store.ledger import Ledger
from orchestration.store.records import Trial
from orchestration.tracking.experiment import Experiment, RunView, Step
from orchestration.tracking.publisher import Publisher
from parser.config.files import format_value
from parser.data.description import DataRecord
from parser.evaluation.history import parsing_speed
from parser.evaluation.objective import LAS


class Tracker(ABC):
    """It only reads the ledger. A driver stores the ids that `run_id` gives."""

    def __init__(self, ledger: Ledger, experiment: Experiment) -> None:
        self._ledger, self.publisher = ledger, Publisher(experiment)

    @abstractmethod
    def key(self, trial: Trial) -> str:
        """Unique in the experiment."""

    @abstractmethod
    def view(self, trial: Trial, state: str) -> RunView: ...

    def show(self, trial: Trial) -> None:
        self.publisher.show(self.view(trial, trial.state))

    def show_stored(self) -> list[Trial]:
        """Show every trial as it is stored, while none is being trained, and return them."""
        trials = [trial for trial in self._ledger.read_all() if not trial.lost]
        for trial in trials:
            self.publisher.show(self.view(trial, "interrupted" if trial.state == "running" else trial.state))
        return trials

    def catch_up(self, seconds: float = math.inf) -> list[Trial]:
        trials = self.show_stored()
        self.publisher.flush(seconds)
        return trials

    def run_id(self, trial: Trial) -> str | None:
        return self.publisher.run_ids.get(self.key(trial))


def params_of(trial: Trial) -> dict[str, str]:
    values = {**trial.config.applicable(), "seed": trial.seed}
    return {key: _as_yaml(json.dumps(value)) for key, value in values.items()}


def data_tags(data: DataRecord) -> dict[str, str]:
    overlap = "kept" if data.keep_overlap else f"{data.overlap} left out"
    return {"overlap": overlap} | {f"sha256.{part}": checksum for part, checksum in data.checksums.items()}


def version_tags(trial: Trial) -> dict[str, str]:
    return {f"version.{package}": number for package, number in trial.versions.items()}


def metrics_of(trial: Trial) -> list[Step]:
    """Over several datasets, the epochs of one follow those of another, and the best is known at the end."""
    steps, seconds, best = [], 0.0, {LAS.metric: 0.0, trial.objective.metric: 0.0}
    for epoch in trial.epochs:
        seconds, best = seconds + epoch.seconds, {name: max(best[name], epoch.score(name)) for name in best}
        values = {
            "loss": epoch.loss,
            "dev_las": epoch.las,
            "dev_uas": epoch.uas,
            "dev_tag_accuracy": epoch.tag_accuracy,
            **{f"dev_{name}": score for name, score in epoch.other_scores.items()},
            **{f"best_{name}": score for name, score in best.items() if trial.datasets == 1},
            "train_words_per_second": epoch.train_words / epoch.train_seconds,
            "parse_words_per_second": parsing_speed(epoch, trial.config),
            **{f"attention/{name}": value for name, value in epoch.attention.items()},
        }
        if epoch.skipped_dev:
            values = {key: value for key, value in values.items() if not key.startswith("dev_")}
        steps.append(Step(seconds, {key: value for key, value in values.items() if value is not None}))
    return steps


def start_of(trial: Trial, first_file: Path) -> float:
    """Where the record has no time, that of the first file that the trial wrote."""
    return trial.started or (first_file.stat().st_mtime if first_file.exists() else time.time())


@lru_cache(maxsize=4096)
def _as_yaml(as_json: str) -> str:
    """YAML is slow to write, and most values recur."""
    return format_value(json.loads(as_json))
