"""What MLflow shows of a sweep: one experiment, with the runs of its search and of `confirm`."""

import re

from orchestration.results.findings import baseline_of
from orchestration.store.ledger import CONFIG
from orchestration.store.records import Trial
from orchestration.store.sweep_ledger import SweepLedger
from orchestration.tracking.experiment import Experiment, RunView
from orchestration.tracking.table_view import View
from orchestration.tracking.tracker import Tracker, data_tags, metrics_of, params_of, start_of, version_tags
from reports.rendering.tables import markdown_text

GUIDE = (
    "Sort by `best_{metric}`, as `arcsweep status` does: `dev_{metric}` is only the last epoch's. "
    "The tag `state` tells a paused trial, which MLflow calls scheduled, from one that is unfinished. "
    "Runs named confirm-N repeat trial N on fresh seeds, and are no part of the ranking."
)
PRUNED = "Pruned, not crashed: it was behind the others after {}, and so was stopped."
REPEAT = "`arcsweep confirm` trained {} on a fresh seed. This run is no part of the ranking."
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
            name=name + (" (base)" if trial.config == definition.base else ""),
            state=state,
            params=params_of(trial),
            tags=tags,
            metrics=metrics_of(trial),
            started=start_of(trial, self.ledger.folder_of(trial) / CONFIG),
            description=_description(trial),
            results=self._results(trial),
            artifacts=self.ledger.artifacts(trial).resolve(),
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
    view = View(f"best_{metric}", [], ["state"], list(definition.space.parameters), "tags.role = 'search'")
    notes = [GUIDE.format(metric=metric), *map(markdown_text, [baseline.description, *baseline.warnings])]
    return Experiment(ledger.workspace, definition.name, definition.id, view, " ".join(notes))
