"""What MLflow shows of a sweep: one experiment, with the runs of its search and of `confirm`."""

import hashlib
import re
from pathlib import Path

from orchestration.results.findings import baseline_of, result_of
from orchestration.store.ledger import CONFIG
from orchestration.store.records import Trial
from orchestration.store.sweep_ledger import ENSEMBLE, SweepLedger
from orchestration.tracking.experiment import Experiment, RunView
from orchestration.tracking.table_view import View
from orchestration.tracking.tracker import Tracker, data_tags, metrics_of, params_of, start_of, version_tags
from reports.records import Ensembling
from reports.rendering.tables import markdown_text
from reports.text import listed

GUIDE = (
    "Sort by `best_{metric}`, as `arcsweep status` does: `dev_{metric}` is only the last epoch's. "
    "Under `auto`, the run named result is the model that it delivered. "
    "MLflow calls an unfinished trial scheduled, and the tag `state` tells whether it fell behind. "
    "Runs named confirm-N repeat trial N on fresh seeds, and are no part of the ranking."
)
RANKED = "tags.role != 'confirmation' and tags.role != 'report'"
PRUNED = "Pruned, not crashed: it was behind the others after {}, and so was stopped."
REPEAT = "`arcsweep confirm` trained {} on a fresh seed. This run is no part of the ranking."
RESULT, UNFINISHED = "result", ("running", "interrupted", "paused")
UNFIT_FOR_A_KEY = re.compile(r"[^\w-]")  # MLflow refuses most other signs


class SweepTracker(Tracker):
    def __init__(self, ledger: SweepLedger) -> None:
        super().__init__(ledger, experiment_of(ledger))
        self.ledger = ledger

    def key(self, trial: Trial) -> str:
        return trial.id or str(trial.number)

    def view(self, trial: Trial, state: str) -> RunView:
        definition = self.ledger.definition
        tags = {
            "treebank": " and ".join(definition.names),
            **data_tags(definition.data),
            **version_tags(trial),
        }
        origin = trial.number if trial.role == "search" else trial.repeats
        tags |= {"role": trial.role, **({} if origin is None else {"trial": str(origin)})}
        tags |= {"hosts": ", ".join(trial.hosts), **({"failure": trial.failure} if trial.failure else {})}
        tags |= {"config": trial.label} if trial.label else {}
        tags |= {"folds": str(definition.folds)} if definition.folds > 1 else {}
        name = f"trial-{trial.number}"
        if trial.role == "confirmation":
            name = f"confirm-{trial.label if origin is None else origin} seed {trial.seed}"
        return RunView(
            key=self.key(trial),
            name=name
            + " (base)" * (trial.config == definition.base)
            + ", unfinished" * (state in UNFINISHED),
            state=state,
            params=params_of(trial),
            tags=tags,
            metrics=metrics_of(trial),
            started=start_of(trial, self.ledger.folder_of(trial) / CONFIG),
            description=_description(trial),
            results=self._results(trial),
            artifacts=self.ledger.artifacts(trial).resolve(),
        )

    def show_stored(self) -> list[Trial]:
        trials = super().show_stored()
        if result := result_of(self.ledger, [trial for trial in trials if trial.role == "search"]):
            self.publisher.show(self._view_of_result(result, trials))
        return trials

    def _view_of_result(self, result: Ensembling, trials: list[Trial]) -> RunView:
        """A later result takes the place of this run."""
        model, objective = result.delivered, result.objective
        dev = model.dev if model else {"las": result.las, "uas": result.uas, objective.metric: result.score}
        results = {f"{kind}_{name}": score for name, score in dev.items() for kind in ("dev", "best")}
        results |= {"parse_words_per_second": model.words_per_second, "bytes": model.bytes} if model else {}
        params = {"members": str(result.members), "weights": str([round(w, 4) for w in result.weights])}
        members = [t for t in trials if t.role == "search" and t.number in result.members and t.mlflow_run_id]
        links = [f"[{trial.name}](#/runs/{trial.mlflow_run_id})" for trial in members]
        said = markdown_text(result.model_copy(update={"current": True}).description)
        return RunView(
            key=f"{RESULT}/{hashlib.sha256(ascii([params, dev]).encode()).hexdigest()[:12]}",
            name=RESULT + ", out of date" * (not result.current),
            state="complete",
            params=params,
            tags={
                "role": RESULT,
                **({"folder": model.model} if model else {}),
                **data_tags(self.ledger.definition.data),
            },
            metrics=[],
            started=(self.ledger.folder / ENSEMBLE).stat().st_mtime,
            description=said + (f" Its trials: {listed(links)}." if links else ""),
            results=results,
            artifacts=Path(model.model).resolve() if model else None,
            artifacts_as="model",
            replaces=f"{RESULT}/",
        )

    def _results(self, trial: Trial) -> dict[str, float]:
        results = {"timed_words_per_second": trial.speed} if trial.speed else {}
        if trial.cut or (trial.datasets > 1 and trial.state == "complete"):
            best = f"best_{trial.objective.metric}"
            results |= {"best_las": trial.best_las or 0.0, best: trial.score or 0.0}
            for name, score in self.ledger.definition.scores_by_treebank(trial).items():
                results[f"{best}_by_treebank/{UNFIT_FOR_A_KEY.sub('_', name)}"] = score
        return results


def _description(trial: Trial) -> str:
    notes = []
    if trial.is_too_slow:
        notes.append(f"Stopped, not crashed. {trial.slowness}")
    elif trial.state == "pruned":
        done = f"{len(trial.histories)} of its {trial.datasets} datasets"
        notes.append(PRUNED.format(done if trial.datasets > 1 else f"epoch {len(trial.history)}"))
    if trial.role == "confirmation":
        notes.append(REPEAT.format("this rival" if trial.repeats is None else f"trial {trial.repeats} again"))
    return " ".join(notes)


def experiment_of(ledger: SweepLedger) -> Experiment:
    definition, baseline = ledger.definition, baseline_of(ledger, [])
    metric = definition.objective.metric
    view = View(f"best_{metric}", [], ["state"], list(definition.space.parameters), RANKED)
    notes = [GUIDE.format(metric=metric), *map(markdown_text, [baseline.description, *baseline.warnings])]
    return Experiment(ledger.workspace, definition.name, definition.id, view, " ".join(notes))
