"""What MLflow shows of a `final` run: a run for each seed, in an experiment that all final runs share."""

import socket
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml

from orchestration.final_folder import FinalFolder
from orchestration.ledger import Ledger, Trial
from orchestration.mlflow_store import FINAL, Experiment, Run, impatient, user_name
from orchestration.mlflow_view import View
from orchestration.publisher import Publisher
from orchestration.tracking import epoch_metrics, run_params, written_at
from parser.config.origin import changes_between, changes_text
from parser.errors import InputError
from reports.tables import markdown_text

VIEW = View("test_las", ["test_uas", "best_las"], ["treebank", "sweep", "trial", "user", "workspace"], [])
GUIDE = (
    "Each run is one seed of `arcsweep final`. Only runs with the same `sha256.test` tag can be compared. "
    "`best_las` is on dev, for the epoch that was tested."
)


class FinalTracker:
    def __init__(self, folder: FinalFolder, workspace: Path) -> None:
        self.folder, record = folder, folder.record
        name = (
            f"{FINAL} (gold tags)" if record.config.tags == "gold" else FINAL
        )  # or they would rank together
        self.publisher = Publisher(Experiment(workspace, name, name, VIEW, GUIDE))
        self.tags = {
            "user": user_name(),
            "workspace": f"{socket.gethostname()}:{workspace.resolve()}",
            **record.tags,
        }
        self.tags |= {f"sha256.{part}": checksum for part, checksum in record.checksums.items()}
        self.description = ""
        if {"sweep", "trial"} <= record.source.keys():
            self._describe_source(workspace)

    def show(self, trial: Trial, in_progress: bool = True) -> None:
        result = self.folder.record.seeds.get(trial.seed)
        run = Run(
            key=self._key(trial),
            name=f"{self.folder.path.resolve().name} seed {trial.seed}",
            state="interrupted" if trial.state == "running" and not in_progress else trial.state,
            params=run_params(trial.config, trial.seed),
            tags=self.tags,
            metrics=epoch_metrics(trial.history, trial.config),
            started=trial.started or written_at(self.folder.model(trial.seed) / "model.json"),
            description=self.description,
            results={f"test_{score}": value for score, value in result.test.items()} if result else {},
            artifacts=self.folder.of_seed(trial.seed).resolve() if result else None,
        )
        self.publisher.show(run)

    def catch_up(self) -> None:
        for seed in self.folder.record.seeds:
            self.show(self.folder.trial(seed))
        self.publisher.flush()

    def run_id(self, trial: Trial) -> str | None:
        return self.publisher.run_ids.get(self._key(trial))

    def _key(self, trial: Trial) -> str:
        return f"{self.folder.record.id}/{trial.seed}"

    def _describe_source(self, workspace: Path) -> None:
        """The trial gets a link if it is in this workspace."""
        record = self.folder.record
        sweep, number = str(record.source["sweep"]), str(record.source["trial"])
        self.tags |= {
            "sweep": sweep,
            "trial": number,
            "confirmed": str(record.source.get("confirmed", "false")),
        }
        origin, changes = (
            markdown_text(f"trial {number} of the sweep {sweep}"),
            record.source.get("changes", ""),
        )
        with suppress(InputError, OSError, StopIteration):
            trial = next(t for t in Ledger(workspace / sweep).read_trials() if str(t.number) == number)
            las = str(round(trial.best_las or 0.0, 2))
            if las == record.source.get("dev_las", las):  # or another sweep has taken the name
                origin = f"[{origin}](#/runs/{trial.mlflow_run_id})" if trial.mlflow_run_id else origin
                changes = changes_text(changes_between(trial.config, record.config))
        self.description = f"The config is that of {origin}" + (
            f", with {markdown_text(changes)}." if changes else "."
        )


def scored_configs_in_mlflow(workspace: Path) -> dict[str, list[dict[str, Any]]]:
    """By test set. A workspace from a release that kept no count has its test runs in its own store."""
    finals, uses = Experiment(workspace, FINAL, FINAL, VIEW, GUIDE), dict[str, list[dict[str, Any]]]()
    if not finals.server:
        with suppress(Exception), impatient():
            for run in finals.runs():
                if "test_las" in run.data.metrics and "sha256.test" in run.data.tags:
                    values = {
                        key: yaml.safe_load(text) for key, text in run.data.params.items() if key != "seed"
                    }
                    uses.setdefault(run.data.tags["sha256.test"], []).append(values)
    return uses
