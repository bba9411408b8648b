"""A sweep's trials and learning curves as flat rows, which a data frame takes as they are."""

from typing import Any

from orchestration.store.records import Trial
from orchestration.store.sweep_ledger import Definition
from parser.evaluation.history import Epoch, cpu_seconds
from reports.text import value_text

Rows = list[dict[str, Any]]


def trial_rows(definition: Definition, trials: list[Trial]) -> Rows:
    """An option is None where it has no effect. `state` and `epochs` are options, so no own column is."""
    options = dict.fromkeys([*definition.space.parameters, *(key for t in trials for key in t.params)])
    rows = []
    for trial in trials:
        values, by_treebank = trial.config.applicable(), definition.scores_by_treebank(trial)
        rows.append(
            {
                "trial": trial.number,
                "status": trial.state,
                "added": trial.label,
                "seed": trial.seed,
                "score": trial.score,
                **{
                    f"score_{name}": by_treebank.get(name)
                    for name in definition.names
                    if definition.names[1:]
                },
                "epochs_trained": len(trial.epochs),
                "seconds": sum(epoch.seconds for epoch in trial.epochs),
                "cpu_seconds": cpu_seconds(trial.epochs),
                "parameters": trial.parameters,
                "words_per_second": trial.words_per_second,
                "bytes": trial.bytes,
                **{key: _flat(values.get(key)) for key in options},
            }
        )
    return rows


def curve_rows(definition: Definition, trials: list[Trial]) -> Rows:
    """One for each epoch. The scores are on dev."""
    names = definition.names
    return [
        {
            "trial": trial.number,
            "treebank": names[dataset % len(names)],
            "fold": dataset // len(names) + 1,
            "epoch": epoch.epoch,
            "loss": epoch.loss,
            **_scores(epoch),
            "seconds": epoch.seconds,
        }
        for trial in trials
        for dataset, history in enumerate(trial.histories)
        for epoch in history
    ]


def _scores(epoch: Epoch) -> dict[str, float | None]:
    scores = {"uas": epoch.uas, "las": epoch.las} | {
        key: epoch.other_scores.get(key) for key in ("clas", "full_las")
    }
    return dict.fromkeys(scores) if epoch.skipped_dev else scores


def _flat(value: Any) -> Any:
    return value_text(value) if isinstance(value, list | dict) else value
