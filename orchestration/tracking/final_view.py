"""What MLflow shows of a `final` run: a run for each seed, in an experiment that all final runs share."""

import socket
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml

from orchestration.store.final_ledger import FinalLedger
from orchestration.store.records import Run
from orchestration.store.scored_configs import members_text
from orchestration.store.sweep_ledger import SweepLedger
from orchestration.tracking.experiment import FINAL, Experiment, RunView, impatient, user_name
from orchestration.tracking.table_view import View
from orchestration.tracking.tracker import Tracker, data_tags, metrics_of, params_of, start_of, version_tags
from parser.config.files import MEMBERS
from parser.config.origin import changes_between, changes_text
from parser.config.schema import tags_read_by
from parser.errors import InputError
from reports.rendering.tables import markdown_text

VIEW = View("test_las", ["test_uas", "best_las"], ["treebank", "sweep", "trial", "user", "workspace"], [])
GUIDE = (
    "Each run is one seed of `arcsweep final`. Only runs with the same `sha256.test` tag can be compared. "
    "`best_las` is on dev, for the epoch that was tested. An ensemble's members have no test score."
)


class FinalTracker(Tracker):
    def __init__(self, ledger: FinalLedger, workspace: Path) -> None:
        self.ledger, record = ledger, ledger.record
        name = (
            f"{FINAL} (gold tags)" if tags_read_by(record.configs) == "gold" else FINAL
        )  # or they would rank together
        super().__init__(ledger, Experiment(workspace, name, name, VIEW, GUIDE))
        self.tags = {"user": user_name(), "workspace": f"{socket.gethostname()}:{workspace.resolve()}"}
        self.tags |= record.tags | data_tags(record.checksums)
        self.description = ""
        if {"sweep", "trial"} <= record.source.keys():
            self._describe_source(workspace)
        elif {"sweep", "trials"} <= record.source.keys():
            self.tags["sweep"] = sweep = str(record.source["sweep"])
            self.description = markdown_text(f"The members' configs are from trials of the sweep {sweep}.")

    def key(self, run: Run) -> str:
        return f"{self.ledger.record.id}/{run.seed}"

    def view(self, run: Run, state: str) -> RunView:
        record, params = self.ledger.record, params_of(run)
        result = record.seeds.get(run.seed)
        scores = (
            result.test | {f"from_text_{k}": v for k, v in (result.from_text or {}).items()} if result else {}
        )
        if record.members and run.member is None:
            params = {MEMBERS: members_text(record.members), "seed": params["seed"]}
        return RunView(
            key=self.key(run),
            name=f"{self.ledger.folder.resolve().name} {run.name}",
            state=state,
            params=params,
            tags=self.tags | version_tags(run),
            metrics=metrics_of(run),
            started=start_of(run, self.ledger.model_of(run) / "model.json"),
            description=self.description,
            results={f"test_{score}": value for score, value in scores.items()},
            artifacts=self.ledger.of_seed(run.seed).resolve() if result else None,
        )

    def _describe_source(self, workspace: Path) -> None:
        """The trial gets a link if it is in this workspace."""
        record = self.ledger.record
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
            trial = next(t for t in SweepLedger(workspace / sweep).read_runs() if str(t.number) == number)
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
