"""How a sweep was run, as a paragraph for a paper. It tells what ran, and not what the space allowed."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from orchestration.results.findings import baseline_of, confirmation_of, result_of
from orchestration.store.about import About
from orchestration.store.records import Trial, best_trial
from orchestration.store.sweep_ledger import WARM_START, Definition, SweepLedger
from parser.config.origin import changes_between
from parser.data.description import DataRecord
from parser.evaluation.history import cpu_seconds
from reports.records import Ensembling
from reports.text import counted, cpu_time_text, labelled_note, listed, overlap_notes, value_text
from search_spaces.space import Parameter
from search_spaces.warm_start import WarmStart

WAYS = {
    "base": "the base config",
    "warm start": "an earlier search's best",
    "probe": "the base with one source of data added or removed",
    "portfolio": "from arcsweep's portfolio of preset configs",
    "local": "drawn near the best configs so far",
    "tpe": "chosen by Optuna's tree-structured Parzen estimator",
    "random": "drawn at random",
    "grid": "from a grid",
    "one-factor": "the base with one option changed",
    "by hand": "picked by hand",
}


def search_method(ledger: SweepLedger, trials: list[Trial], ensembling: Ensembling | None = None) -> str:
    """`ensembling` is the ensemble that the paragraph is for, if that is not the stored result."""
    definition, about, result = ledger.definition, About.stored(ledger.folder), result_of(ledger, trials)
    space, states = definition.space, Counter(trial.state for trial in trials)
    release = f" (Universal Dependencies {about.release})" if about and about.release else ""
    ends = [
        f"{states[state]} {state}" for state in ("complete", "paused", "pruned", "failed") if states[state]
    ]
    ends += [f"{states['running']} unfinished"] * bool(states["running"])
    older = ledger.read(WarmStart, WARM_START)
    said = [
        f"We tuned a parser with arcsweep on {listed(definition.names)}{release}{_sizes(definition)}.",
        baseline_of(ledger, []).description.replace(" is ", " was ", 1),
        f"The search had {counted(len(trials), 'trial')}{f' ({listed(ends)})' if ends else ''}, "
        f"{counted(len({trial.seed for trial in trials}), 'seed')} and "
        f"{cpu_time_text(sum(cpu_seconds(trial.epochs) for trial in trials))}.",
        *([f"It began from {counted(len(older.trials), 'result')} of an earlier search."] if older else []),
        *_ways(definition, trials),
        _varied(definition, trials),
        *["Successive halving decided which trials went on."] * bool(states["paused"]),
        *[f"The values of {space.balance} had equal shares of the trials."] * bool(space.balance),
        _ranking(definition),
        *data_notes(definition.treebanks),
    ]
    winner = best_trial(trials)
    if (found := confirmation_of(ledger, trials)) and found.current:
        spent = sum(cpu_seconds(trial.epochs) for trial in ledger.read_trials("confirmation"))
        split = "dev" if found.scored_on == "dev" else "a part of dev that the search never saw"
        said.append(
            f"Then {counted(len(found.candidates), 'config')} were trained again on up to "
            f"{len(found.seeds)} fresh seeds, in {cpu_time_text(spent)}, and compared on {split}."
        )
        winner = next((trial for trial in trials if trial.number == found.winner), None)
        said += [] if winner else [f"The winner was {found.name_of(found.winner)}."]
    ensembling = ensembling or (result if result and result.current else None)
    return " ".join([*said, *_outcome(definition, trials, winner, ensembling)])


def data_notes(treebanks: Sequence[DataRecord]) -> list[str]:
    """Each way in which the training data was not simply the treebanks' own."""
    data = treebanks[0]
    vectors = "Training read pretrained word vectors."
    if "text" in data.checksums:
        vectors = f"Skip-gram word vectors were trained on {data.words['text']:,} words of plain text."
        vectors += " Pretrained ones were read beside them." * ("vectors" in data.credits)
    return [
        *[f"Training used {100 * data.train_fraction:g}% of train."] * (data.train_fraction < 1),
        *([f"Training also used {listed(data.extra_names)}."] if data.extra_names else []),
        *[vectors] * ("vectors" in data.checksums),
        *([labelled_note(data.teacher, data.words["labelled"])] if data.teacher else []),
        *["Training used unfinished annotation too."] * data.partial,
        *overlap_notes(sum(own.overlap for own in treebanks), data.keep_overlap),
    ]


def _sizes(definition: Definition) -> str:
    train, dev = (
        sum(data.words.get(split, 0) for data in definition.treebanks) for split in ("train", "dev")
    )
    return f", with {train:,} words of training data and {dev:,} of development data (dev)" if train else ""


def _ways(definition: Definition, trials: list[Trial]) -> list[str]:
    """How the configs came about."""
    unknown = f"chosen by the strategy {definition.space.strategy}"
    ways = Counter(
        WAYS.get("by hand" if trial.label else trial.drawn_by or "base" * (not trial.number), unknown)
        for trial in trials
    )
    parts = [f"{count} {'was' if count == 1 else 'were'} {way}" for way, count in ways.items()]
    return [f"Of these, {listed(parts)}."] if trials[1:] else []


def _varied(definition: Definition, trials: list[Trial]) -> str:
    space, options = definition.space, []
    drawn = [space.in_parts(trial.params) for trial in trials if not trial.label]
    for key, parameter in space.parts.items():
        values = list({value_text(params[key]): params[key] for params in drawn if key in params}.values())
        if values[1:]:
            options.append(f"{key} ({_values(parameter, values)})")
    return f"The trials varied {listed(options)}." if options else "No option was varied."


def _values(parameter: Parameter, values: list[Any]) -> str:
    if parameter.choices is not None or None in values:
        order = parameter.choices or []
        return ", ".join(map(value_text, sorted(values, key=lambda v: order.index(v) if v in order else -1)))
    return f"{min(values):g} to {max(values):g}"


def _outcome(
    definition: Definition, trials: list[Trial], winner: Trial | None, ensembling: Ensembling | None
) -> list[str]:
    def changes(trial: Trial) -> str:
        found = changes_between(definition.base, trial.config)
        values = (f"{key}={value_text(change.after)}" for key, change in found.items())
        return f"the base with {listed(values)}" if found else "the base"

    if not ensembling:
        return [f"The best config was {changes(winner)}."] if winner else []
    members = [trial for trial in trials if trial.number in ensembling.members]
    if members[1:]:
        weighed = (
            f"{changes(t)} (weight {w:.2f})" for t, w in zip(members, ensembling.weights, strict=False)
        )
        said = [
            f"The result is an ensemble of {len(members)} trials, chosen on dev, whose arcs are "
            f"pooled by weighted vote: {'; '.join(weighed)}."
        ]
    else:
        said = [f"The result is {changes(trial)}." for trial in members]
    if ensembling.delivered and ensembling.delivered.is_student:
        said.append(
            "A single parser was distilled from it on the text, scored higher on dev, and replaced it."
        )
    return said


def _ranking(definition: Definition) -> str:
    objective = definition.objective
    means = [f"{definition.folds} folds of train and dev"] * (definition.folds > 1)
    means += ["the treebanks"] * bool(definition.treebanks[1:])
    text = f"Trials were ranked by dev {objective.label}"
    if means:
        text += f", as the mean over {' and over '.join(means)}"
    limits = (
        [f"at least {objective.min_speed:,.0f} words a second on one CPU thread"]
        if objective.min_speed
        else []
    )
    limits += [f"at most {definition.max_size:g} MB"] if definition.max_size else []
    return f"{text}, among parsers of {listed(limits)}." if limits else f"{text}."
