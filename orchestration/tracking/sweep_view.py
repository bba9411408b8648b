"""What MLflow shows of a sweep: one experiment, with the runs of its search and of `confirm`."""

import re

from orchestration.results.findings import baseline_of
from orchestration.store.ledger import CONFIG
from orchestration.store.records import Run
from orchestration.store.sweep_ledger import SweepLedger
from orchestration.tracking.experiment import Experiment, RunView
from orchestration.tracking.table_view import View
from orchestration.tracking.tracker import Tracker, data_tags, metrics_of, params_of, start_of, version_tags
from reports.rendering.tables import markdown_text

GUIDE = (
    "Sort by `best_{metric}`, as `arcsweep status` does: `dev_{metric}` is only the last epoch's. "
    "A pruned trial has not crashed, though MLflow calls it killed: see the tag `state`. "
    "Runs named confirm-N repeat trial N on fresh seeds, and are no part of the ranking."
)
PRUNED = "Pruned, not crashed: it was behind the complete trials after {}, and so was stopped."
REPEAT = "`arcsweep confirm` trained {} on a fresh seed. This run is no part of the ranking."
UNFIT_FOR_A_KEY = re.compile(r"[^\w-]")  # MLflow refuses most other signs


class SweepTracker(Tracker):
    def __init__(self, ledger: SweepLedger) -> None:
        super().__init__(ledger, experiment_of(ledger))
        self.ledger = ledger

    def key(self, run: Run) -> str:
        return run.id or str(run.number)

    def view(self, run: Run, state: str) -> RunView:
        definition = self.ledger.definition
        tags = {
            "treebank": " and ".join(definition.names),
            **data_tags(definition.checksums),
            **version_tags(run),
        }
        tags |= {"role": run.role, "trial": str(run.number if run.repeats is None else run.repeats)}
        tags |= {"hosts": ", ".join(run.hosts), **({"failure": run.failure} if run.failure else {})}
        tags |= {"config": run.label} if run.label else {}
        tags |= {"folds": str(definition.folds)} if definition.folds > 1 else {}
        name = f"trial-{run.number}"
        if run.repeats is not None:
            name = f"confirm-{run.repeats if run.is_repeat else run.label} seed {run.seed}"
        return RunView(
            key=self.key(run),
            name=name + (" (base)" if run.config == definition.base else ""),
            state=state,
            params=params_of(run),
            tags=tags,
            metrics=metrics_of(run),
            started=start_of(run, self.ledger.folder_of(run) / CONFIG),
            description=_description(run),
            results=self._results(run),
            artifacts=self.ledger.artifacts(run).resolve(),
        )

    def _results(self, run: Run) -> dict[str, float]:
        results = {"timed_words_per_second": run.speed} if run.speed else {}
        if run.datasets > 1 and run.state == "complete":
            best = f"best_{run.objective.metric}"
            results |= {"best_las": run.best_las or 0.0, best: run.score or 0.0}
            for name, score in self.ledger.definition.scores_by_treebank(run).items():
                results[f"{best}_by_treebank/{UNFIT_FOR_A_KEY.sub('_', name)}"] = score
        return results


def _description(run: Run) -> str:
    notes = []
    if run.is_too_slow:
        notes.append(f"Stopped, not crashed. {run.slowness}")
    elif run.state == "pruned":
        done = f"{len(run.histories)} of its {run.datasets} datasets"
        notes.append(PRUNED.format(done if run.datasets > 1 else f"epoch {len(run.history)}"))
    if run.repeats is not None:
        notes.append(REPEAT.format(f"trial {run.repeats} again" if run.is_repeat else "this rival"))
    return " ".join(notes)


def experiment_of(ledger: SweepLedger) -> Experiment:
    definition, baseline = ledger.definition, baseline_of(ledger, [])
    metric = definition.objective.metric
    view = View(f"best_{metric}", [], ["state"], list(definition.space.parameters), "tags.role = 'search'")
    notes = [GUIDE.format(metric=metric), *map(markdown_text, [baseline.description, *baseline.warnings])]
    return Experiment(ledger.workspace, definition.name, definition.id, view, " ".join(notes))
