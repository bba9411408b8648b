"""What MLflow shows of a `final` run: a run for each seed, in an experiment that all final runs share."""

import socket
from contextlib import suppress
from pathlib import Path

import yaml

from orchestration.store.final_ledger import FinalLedger
from orchestration.store.records import Trial
from orchestration.store.scored_configs import Use, Uses, members_text
from orchestration.store.sweep_ledger import SweepLedger
from orchestration.tracking.experiment import FINAL, Experiment, RunView, impatient, user_name
from orchestration.tracking.table_view import View
from orchestration.tracking.tracker import Tracker, data_tags, metrics_of, params_of, start_of, version_tags
from parser.config.files import MEMBERS
from parser.config.origin import changes_between, changes_text
from parser.config.schema import Config, tags_read_by
from parser.data.description import data_id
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
        self.tags = {
            "user": record.user or user_name(),
            "workspace": f"{socket.gethostname()}:{workspace.resolve()}",
        }
        self.tags |= {"treebank": record.data.name} | data_tags(record.data)
        self.description = ""
        if {"sweep", "trial"} <= record.recipe.source.keys():
            self._describe_source(workspace)
        elif {"sweep", "trials"} <= record.recipe.source.keys():
            self._describe_members(workspace)

    def key(self, trial: Trial) -> str:
        return f"{self.ledger.record.id}/{trial.seed}"

    def view(self, trial: Trial, state: str) -> RunView:
        record, params = self.ledger.record, params_of(trial)
        result = record.seeds.get(trial.seed)
        scores = (
            result.test | {f"from_text_{k}": v for k, v in (result.from_text or {}).items()} if result else {}
        )
        if record.configs[1:] and trial.member is None:
            params = {MEMBERS: members_text(record.configs), "seed": params["seed"]}
            params |= (
                {"weights": str([round(w, 4) for w in result.weights])} if result and result.weights else {}
            )
        return RunView(
            key=self.key(trial),
            name=f"{self.ledger.folder.resolve().name} {trial.name}",
            state=state,
            params=params,
            tags=self.tags | version_tags(trial),
            metrics=metrics_of(trial),
            started=start_of(trial, self.ledger.model_of(trial) / "model.json"),
            description=self.description,
            results={f"test_{score}": value for score, value in scores.items()},
            artifacts=self.ledger.of_seed(trial.seed).resolve() if result else None,
        )

    def _describe_members(self, workspace: Path) -> None:
        """A trial gets a link if it is in this workspace, and still has its member's config."""
        recipe = self.ledger.record.recipe
        sweep, numbers = str(recipe.source["sweep"]), list(map(str, recipe.source["trials"]))
        self.tags |= {"sweep": sweep, "trial": ", ".join(numbers)}
        trials: dict[str, Trial] = {}
        with suppress(InputError, OSError):
            trials = {str(trial.number): trial for trial in SweepLedger(workspace / sweep).read_trials()}
        names = []
        for index, (number, config) in enumerate(zip(numbers, recipe.configs, strict=False)):
            name, trial = markdown_text(f"trial {number}"), trials.get(number)
            if trial and trial.mlflow_run_id and trial.identity == config.identity():
                name = f"[{name}](#/runs/{trial.mlflow_run_id})"
            names.append(name + (f" (weight {recipe.weights[index]:.2f})" if recipe.weights else ""))
        self.description = (
            f"The members have the configs of {', '.join(names)}, of the sweep {markdown_text(sweep)}."
        )

    def _describe_source(self, workspace: Path) -> None:
        """The trial gets a link if it is in this workspace."""
        record = self.ledger.record
        sweep, number = str(record.recipe.source["sweep"]), str(record.recipe.source["trial"])
        self.tags |= {
            "sweep": sweep,
            "trial": number,
            "confirmed": str(record.recipe.source.get("confirmed", "false")),
        }
        origin, changes = (
            markdown_text(f"trial {number} of the sweep {sweep}"),
            record.recipe.source.get("changes", ""),
        )
        with suppress(InputError, OSError, StopIteration):
            trial = next(t for t in SweepLedger(workspace / sweep).read_trials() if str(t.number) == number)
            las = str(round(trial.best_las or 0.0, 2))
            if las == record.recipe.source.get("dev_las", las):  # or another sweep has taken the name
                origin = f"[{origin}](#/runs/{trial.mlflow_run_id})" if trial.mlflow_run_id else origin
                changes = changes_text(changes_between(trial.config, record.configs[0]))
        self.description = f"The config is that of {origin}" + (
            f", with {markdown_text(changes)}." if changes else "."
        )


def uses_in_mlflow(workspace: Path) -> Uses:
    """For a workspace that has lost its count of test uses."""
    finals, uses = Experiment(workspace, FINAL, FINAL, VIEW, GUIDE), Uses()
    with suppress(Exception), impatient():
        for run in () if finals.server else finals.runs():
            sums = {
                key.removeprefix("sha256."): tag for key, tag in run.data.tags.items() if "sha256." in key
            }
            if "test_las" in run.data.metrics and "test" in sums:
                known = run.data.params.keys() & {*Config.model_fields, MEMBERS}
                config = {key: yaml.safe_load(run.data.params[key]) for key in known}
                uses.test_sets.setdefault(sums["test"], []).append(Use(config=config, data=data_id(sums)))
    return uses
