"""What MLflow shows of a sweep: one experiment, with the runs of its search and of `confirm`."""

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
PRUNED = "Pruned, not crashed: it was behind the complete trials after epoch {}, and so was stopped."
REPEAT = "`arcsweep confirm` trained trial {} again on a fresh seed. This run is no part of the ranking."


class SweepTracker(Tracker):
    def __init__(self, ledger: SweepLedger) -> None:
        super().__init__(ledger, experiment_of(ledger))
        self.ledger = ledger

    def key(self, run: Run) -> str:
        return run.id or str(run.number)

    def view(self, run: Run, state: str) -> RunView:
        definition, is_repeat = self.ledger.definition, run.repeats is not None
        tags = {"treebank": definition.treebank, **data_tags(definition.checksums), **version_tags(run)}
        tags |= {"role": run.role, "trial": str(run.repeats if is_repeat else run.number)}
        tags |= {"hosts": ", ".join(run.hosts), **({"failure": run.failure} if run.failure else {})}
        name = f"confirm-{run.repeats} seed {run.seed}" if is_repeat else f"trial-{run.number}"
        notes = [PRUNED.format(len(run.history))] * (state == "pruned") + [
            REPEAT.format(run.repeats)
        ] * is_repeat
        return RunView(
            key=self.key(run),
            name=name + (" (base)" if run.config == definition.base else ""),
            state=state,
            params=params_of(run),
            tags=tags,
            metrics=metrics_of(run),
            started=start_of(run, self.ledger.folder_of(run) / CONFIG),
            description=" ".join(notes),
            artifacts=self.ledger.artifacts(run).resolve(),
        )


def experiment_of(ledger: SweepLedger) -> Experiment:
    definition, baseline = ledger.definition, baseline_of(ledger, [])
    metric = definition.objective.metric
    view = View(f"best_{metric}", [], ["state"], list(definition.space.parameters), "tags.role = 'search'")
    notes = [GUIDE.format(metric=metric), *map(markdown_text, [baseline.description, *baseline.warnings])]
    return Experiment(ledger.workspace, definition.name, definition.id, view, " ".join(notes))
