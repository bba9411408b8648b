"""From a sweep's folder to the plain tables that its report is made from."""

import logging

import numpy as np

from orchestration.ledger import CONFIRMATION, Ledger, Trial, ranked
from orchestration.sweep_data import load_corpus, load_gold
from parser.config.schema import WITH_SCORING
from parser.data.sentences import read_trees
from parser.errors import InputError
from parser.evaluation import right_words
from parser.storage import is_locked
from reports.errors import words_of
from reports.records import Confirmation, Contender, Matchup, Row, Setting, SweepTable
from reports.text import counted, tags_text

MAX_REBUILT = 200  # of the best configs
BEST_AND_BASE = "Errors of the best and the base model"
CHALLENGERS = {  # of the window
    "attention": set(WITH_SCORING["state"]) - {"window-attention"},
    "window plus attention": {"window-attention"},
}

log = logging.getLogger("arcsweep")


def sweep_table(ledger: Ledger, trials: list[Trial]) -> SweepTable:
    definition, confirmation = ledger.definition, ledger.read(Confirmation, CONFIRMATION)
    parameters, base = definition.space.parameters, definition.base.model_dump(mode="json")
    _count_parameters(
        ledger, [group[0] for group in ranked(trials)[:MAX_REBUILT] if group[0].parameters is None]
    )
    return SweepTable(
        name=ledger.folder.resolve().name,
        treebank=f"{definition.treebank} ({tags_text(definition.space.values_of('tags', definition.base))})",
        strategy=definition.space.strategy,
        total=definition.trials,
        active=is_locked(ledger.folder),
        settings=[Setting(key, parameter.choices, parameter.log) for key, parameter in parameters.items()],
        base_values={key: base[key] for key in parameters},
        rows=[_row(trial, list(parameters)) for trial in trials],
        confirmation=confirmation,
        matchups=_matchups(ledger, trials, confirmation),
    )


def _row(trial: Trial, keys: list[str]) -> Row:
    speeds = [epoch.dev_words / epoch.dev_seconds for epoch in trial.history]
    return Row(
        number=trial.number,
        state=trial.state,
        params={key: trial.params[key] for key in keys if key in trial.params},
        config=trial.identity,
        scores=[epoch.las for epoch in trial.history],
        seconds=sum(epoch.train_seconds + epoch.dev_seconds for epoch in trial.history),
        speed=max(speeds, default=None),
        size=trial.parameters,
        failure=trial.failure,
    )


def _count_parameters(ledger: Ledger, trials: list[Trial]) -> None:
    """Format 1 did not store a model's size, so the model is built again."""
    if trials:
        from orchestration.trial_models import count_parameters  # needs torch

        count_parameters(trials, load_corpus(ledger))


def _matchups(ledger: Ledger, trials: list[Trial], confirmation: Confirmation | None) -> list[Matchup]:
    """The best config against the base, and the best of each kind of attention against the best window."""
    groups = ranked(trials)
    if not groups:
        return []
    best = next(
        (group for group in groups if confirmation and group[0].number == confirmation.winner), groups[0]
    )
    base = next((group for group in groups if group[0].identity == trials[0].identity), best)
    ordered = [best, *(group for group in groups if group is not best)]
    pairs = {}
    if base is best:
        pairs["Errors of the best model"] = [("best", best, "")]
    else:
        pairs[BEST_AND_BASE] = [("base", base, ""), ("best", best, "")]
    windows = [group for group in ordered if group[0].config.state == "window"]
    for name, states in CHALLENGERS.items():
        challengers = [group for group in ordered if group[0].config.state in states]
        if not (windows and challengers):
            continue
        title = f"Does {name} help on long and non-projective arcs?"
        if windows[0] is base and challengers[0] is best:
            del pairs[BEST_AND_BASE]
            title = f"{BEST_AND_BASE}. {title}"
        pairs[title] = [
            (side, among[0], f", the best of {counted(len(among), 'such config')}")
            for side, among in [("window", windows), (name, challengers)]
        ]
    repeated = ledger.read_trials("confirmation") if confirmation else []
    found = []
    for title, sides in pairs.items():
        try:
            found.append(_matchup(ledger, title, sides, repeated))
        except (InputError, FileNotFoundError) as error:
            log.warning("The report has no view of errors: %s", error)
    return found


def _matchup(
    ledger: Ledger, title: str, sides: list[tuple[str, list[Trial], str]], repeated: list[Trial]
) -> Matchup:
    """On the fresh seeds if both sides have them, and else on the search's own."""
    fresh = [
        [t for t in repeated if t.repeats == group[0].number and t.state == "complete"]
        for _, group, _ in sides
    ]
    confirmed = all(len(runs) > 1 for runs in fresh)
    split = "holdout" if confirmed and "holdout" in ledger.definition.checksums else "dev"
    gold = load_gold(ledger, split)
    contenders = []
    for (name, group, chosen), runs in zip(sides, fresh, strict=True):
        parses = [read_trees(ledger.predictions(trial, split)) for trial in (runs if confirmed else group)]
        right = np.array([right_words(gold, parse) for parse in parses])
        contenders.append(Contender(name, f"trial {group[0].number}{chosen}", right))
    return Matchup(title, split, words_of(gold), contenders)
