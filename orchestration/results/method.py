"""How a sweep was run, as a paragraph for a paper."""

from collections import Counter
from collections.abc import Sequence

from orchestration.results.findings import confirmation_of
from orchestration.store.about import About
from orchestration.store.records import Trial
from orchestration.store.sweep_ledger import Definition, SweepLedger
from parser.data.description import DataRecord
from parser.evaluation.history import cpu_seconds
from reports.text import counted, cpu_time_text, listed, overlap_notes, value_text
from search_spaces.space import Parameter

STRATEGIES = {
    "tpe": "Optuna's tree-structured Parzen estimator",
    "local": "local search from the base config",
    "random": "random search",
    "grid": "a grid",
    "one-factor": "changing one option at a time",
    "portfolio": "a portfolio of configs followed by local search",
}
MOST_RANGES = 6  # the options of a larger space are only named


def search_method(ledger: SweepLedger, trials: list[Trial]) -> str:
    definition, about = ledger.definition, About.stored(ledger.folder)
    space, states = definition.space, Counter(trial.state for trial in trials)
    options = [
        f"{key} ({_values(parameter)})" if len(space.parameters) <= MOST_RANGES else key
        for key, parameter in space.parameters.items()
    ]
    release = f" (Universal Dependencies {about.release})" if about and about.release else ""
    ends = [
        f"{states[state]} {state}" for state in ("complete", "paused", "pruned", "failed") if states[state]
    ]
    ends += [f"{states['running']} unfinished"] * bool(states["running"])
    added = sum(bool(trial.label) for trial in trials)
    said = [
        f"We searched {listed(options)} by {STRATEGIES[space.strategy]}, "
        f"on {listed(definition.names)}{release}.",
        f"The search had {counted(len(trials), 'trial')}{f' ({listed(ends)})' if ends else ''}, "
        f"{counted(len({trial.seed for trial in trials}), 'seed')} and "
        f"{cpu_time_text(sum(cpu_seconds(trial.epochs) for trial in trials))}.",
        *["Successive halving decided which trials went on."] * bool(states["paused"]),
        *[f"Of the trials, {added} had a hand-picked config."] * bool(added),
        *[f"The values of {space.balance} had equal shares of the trials."] * bool(space.balance),
        _ranking(definition),
        *data_notes(definition.treebanks),
    ]
    if (found := confirmation_of(ledger, trials)) and found.current:
        spent = sum(cpu_seconds(trial.epochs) for trial in ledger.read_trials("confirmation"))
        split = "dev" if found.scored_on == "dev" else "a part of dev that the search never saw"
        said.append(
            f"Then {counted(len(found.candidates), 'config')} were trained again on up to "
            f"{len(found.seeds)} fresh seeds, in {cpu_time_text(spent)}, and compared on {split}."
        )
    return " ".join(said)


def data_notes(treebanks: Sequence[DataRecord]) -> list[str]:
    """Each way in which the training data was not simply the treebanks' own."""
    data = treebanks[0]
    return [
        *[f"Training used {100 * data.train_fraction:g}% of train."] * (data.train_fraction < 1),
        *([f"Training also used {listed(data.extra_names)}."] if data.extra_names else []),
        *["Training read pretrained word vectors."] * ("vectors" in data.checksums),
        *["Training used unfinished annotation too."] * data.partial,
        *overlap_notes(sum(own.overlap for own in treebanks), data.keep_overlap),
    ]


def _values(parameter: Parameter) -> str:
    if parameter.choices is not None:
        return ", ".join(map(value_text, parameter.choices))
    return f"{parameter.low:g} to {parameter.high:g}" + ", log scale" * parameter.log


def _ranking(definition: Definition) -> str:
    objective = definition.objective
    means = [f"{definition.folds} folds of train and dev"] * (definition.folds > 1)
    means += ["the treebanks"] * bool(definition.treebanks[1:])
    text = f"Trials were ranked by dev {objective.label}"
    if means:
        text += f", as the mean over {' and over '.join(means)}"
    if objective.min_speed:
        text += f", among parsers of at least {objective.min_speed:,.0f} words a second on one CPU thread"
    return f"{text}."
