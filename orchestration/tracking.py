"""What MLflow shows of a training run, and of a sweep: one experiment, with a run for each trial."""

import json
import platform
import time
from collections.abc import Sequence
from functools import cache, lru_cache
from importlib.metadata import version
from pathlib import Path

from orchestration.findings import baseline_of
from orchestration.ledger import CONFIG, Ledger, Trial
from orchestration.mlflow_store import Experiment, Run, Step
from orchestration.mlflow_view import View
from orchestration.publisher import Publisher
from parser.config.files import format_value
from parser.config.schema import Config
from parser.training.history import Epoch, parsing_speed
from reports.tables import markdown_text

PACKAGES = ["arcsweep", "torch", "numba", "ray", "optuna", "mlflow"]
GUIDE = (
    "Sort by `best_las`, as `arcsweep status` does: `dev_las` is only the last epoch's. "
    "A pruned trial has not crashed, though MLflow calls it killed: see the tag `state`. "
    "Runs named confirm-N repeat trial N on fresh seeds, and are no part of the ranking."
)
PRUNED = "Pruned, not crashed: it was behind the complete trials after epoch {}, and so was stopped."
REPEAT = (
    "`arcsweep confirm` trained trial {} again on a fresh seed. This run is no part of the search's ranking."
)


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
    """Its user holds the lock on the sweep's records."""

    def __init__(self, ledger: Ledger) -> None:
        self.ledger = ledger
        self.publisher = Publisher(experiment_of(ledger))

    def show(self, trial: Trial, in_progress: bool = True) -> None:
        definition = self.ledger.definition
        tags = run_tags(definition.treebank, definition.checksums, trial.versions)
        tags |= {"role": trial.role, "trial": str(trial.number if trial.repeats is None else trial.repeats)}
        tags |= {"hosts": ", ".join(trial.hosts), **({"failure": trial.failure} if trial.failure else {})}
        name = (
            f"trial-{trial.number}" if trial.repeats is None else f"confirm-{trial.repeats} seed {trial.seed}"
        )
        notes = [PRUNED.format(len(trial.history))] * (trial.state == "pruned")
        notes += [REPEAT.format(trial.repeats)] * (trial.repeats is not None)
        run = Run(
            key=_key(trial),
            name=name + (" (base)" if trial.config == definition.base else ""),
            state="interrupted" if trial.state == "running" and not in_progress else trial.state,
            params=run_params(trial.config, trial.seed),
            tags=tags,
            metrics=epoch_metrics(trial.history, trial.config),
            started=trial.started or written_at(self.ledger.folder_of(trial) / CONFIG),
            description=" ".join(notes),
            artifacts=self.ledger.artifacts(trial).resolve(),
        )
        self.publisher.show(run)

    def show_stored(self) -> list[Trial]:
        """Show every trial as it is stored, while none is being trained, and return them."""
        trials = [trial for trial in self.ledger.read_all_trials() if not trial.lost]
        for trial in trials:
            self.show(trial, in_progress=False)
        return trials

    def run_id(self, trial: Trial) -> str | None:
        return self.publisher.run_ids.get(_key(trial))


def experiment_of(ledger: Ledger) -> Experiment:
    definition, baseline = ledger.definition, baseline_of(ledger, [])
    view = View("best_las", [], ["state"], list(definition.space.parameters), "tags.role = 'search'")
    notes = [GUIDE, *map(markdown_text, [baseline.description, *baseline.warnings])]
    return Experiment(ledger.workspace, definition.name, definition.id, view, " ".join(notes))


def epoch_metrics(history: Sequence[Epoch], config: Config) -> list[Step]:
    steps, best, seconds = [], 0.0, 0.0
    for epoch in history:
        best, seconds = max(best, epoch.las), seconds + epoch.seconds
        values = {
            "loss": epoch.loss,
            "dev_las": epoch.las,
            "dev_uas": epoch.uas,
            "dev_tag_accuracy": epoch.tag_accuracy,
            "best_las": best,
            "train_words_per_second": epoch.train_words / epoch.train_seconds,
            "parse_words_per_second": parsing_speed(epoch, config),
            **{f"attention/{name}": value for name, value in epoch.attention.items()},
        }
        steps.append(Step(seconds, {key: value for key, value in values.items() if value is not None}))
    return steps


def written_at(path: Path) -> float:
    """Stands in for the start of a run whose record has none."""
    return path.stat().st_mtime if path.exists() else time.time()


def _key(trial: Trial) -> str:
    return trial.id or str(trial.number)
