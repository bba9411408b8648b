"""From a sweep's folder to the plain tables that its report is made from."""

import logging

import numpy as np

from orchestration.results.findings import baseline_of, confirmation_of, result_of
from orchestration.results.method import search_method
from orchestration.results.scored_split import ScoredSplit
from orchestration.results.source_gains import advice, source_gains
from orchestration.store.records import Trial, ranked, rival_numbers
from orchestration.store.sweep_ledger import Definition, SweepLedger
from parser.config.origin import changes_between
from parser.config.schema import WITH_SCORING
from parser.errors import InputError
from parser.evaluation.scores import right_words
from parser.storage import is_locked
from reports.records import Confirmation, Contender, Matchup, Row, Setting, SweepTable
from reports.statistics.errors import words_of
from reports.text import counted, tags_text

MAX_REBUILT = 200  # of the best configs
TUNED_CONFIGS = 5
BEST_AND_BASE = "Errors of the best and the base model"
CHALLENGERS = {  # of the window
    "attention": set(WITH_SCORING["state"]) - {"window-attention"},
    "window plus attention": {"window-attention"},
}

log = logging.getLogger("arcsweep")


def sweep_table(ledger: SweepLedger, trials: list[Trial]) -> SweepTable:
    definition, confirmation = ledger.definition, confirmation_of(ledger, trials)
    parameters, base = definition.space.parameters, definition.base.model_dump(mode="json")
    baseline, leaders = baseline_of(ledger, trials), [group[0] for group in ranked(trials)[:MAX_REBUILT]]
    if any(trial.bytes is None for trial in leaders):
        from orchestration.results.trial_models import with_sizes  # needs torch

        with_sizes(ledger, leaders)
    result, settings = result_of(ledger, trials), definition.space.parts
    gains = source_gains(ledger, trials, result.members) if result else []
    return SweepTable(
        name=ledger.folder.resolve().name,
        treebank=f"{definition.data_text} ({tags_text(definition.space.values_of('tags', definition.base))})",
        strategy=definition.space.strategy,
        total=definition.trials,
        active=is_locked(ledger.folder),
        settings=[Setting(key, parameter.choices, parameter.log) for key, parameter in settings.items()],
        base_values=definition.space.in_parts({key: base[key] for key in parameters}),
        rows=[_row(trial, definition) for trial in trials],
        confirmation=confirmation,
        matchups=_matchups(
            ledger, trials, confirmation if confirmation and confirmation.current else None, baseline.warnings
        ),
        baseline=baseline,
        objective=definition.objective,
        ensembling=result,
        sources=gains,
        advice=advice(gains) if result else [],
        datasets=definition.datasets,
        method=search_method(ledger, trials),
    )


def _row(trial: Trial, definition: Definition) -> Row:
    space = definition.space
    return Row(
        number=trial.number,
        state=trial.state,
        params=space.in_parts({key: trial.params[key] for key in space.parameters if key in trial.params}),
        identity=trial.identity,
        scores=trial.curve(),
        seconds=sum(epoch.seconds for epoch in trial.epochs),
        speed=trial.words_per_second,
        size=trial.parameters,
        failure=trial.failure,
        label=trial.label,
        by_treebank=definition.scores_by_treebank(trial),
        too_slow=trial.is_too_slow,
        open_ended=trial.open_ended and trial.is_ranked,
        bytes=trial.bytes,
        epochs=trial.epochs_if_unfinished,
    )


def _matchups(
    ledger: SweepLedger, trials: list[Trial], confirmation: Confirmation | None, warnings: list[str]
) -> list[Matchup]:
    """The best config against the base, and the best of each kind of attention against the best window."""
    groups = ranked(trials)
    if not groups:
        return []
    best = next(
        (group for group in groups if confirmation and group[0].number == confirmation.winner), groups[0]
    )
    repeated = ledger.read_trials("confirmation") if confirmation else []
    numbers = rival_numbers(repeated)
    winner = [
        t
        for t in repeated
        if confirmation and numbers.get(t.identity) == confirmation.winner and t.state == "complete"
    ]
    base = next((group for group in groups if group[0].identity == trials[0].identity), best)
    ordered = [best, *(group for group in groups if group is not best)]
    pairs, doubts = {}, {}
    if winner:  # a rival
        pairs[f"Errors of {winner[0].label}, which won, and of the search's best"] = [
            ("best", best, ""),
            ("rival", winner, ""),
        ]
    elif base is best:
        pairs["Errors of the best model"] = [("best", best, "")]
    else:
        pairs[BEST_AND_BASE] = [("base", base, ""), ("best", best, "")]
    windows = [group for group in ordered if group[0].config.state == "window"]
    for name, states in CHALLENGERS.items():
        challengers = [group for group in ordered if group[0].config.state in states]
        if not (windows and challengers):
            continue
        title = f"Does {name} help on long and non-projective arcs?"
        doubts[title] = _confounds(windows, challengers)
        if windows[0] is base and challengers[0] is best and not doubts[title] and not winner:
            del pairs[BEST_AND_BASE]
            title = f"{BEST_AND_BASE}. {title}"
        pairs[title] = [
            (side, among[0], f", the best of {counted(len(among), 'such config')}")
            for side, among in [("window", windows), (name, challengers)]
        ]
    found = []
    for title, sides in pairs.items():
        try:
            found.append(_matchup(ledger, title, sides, repeated, [*doubts.get(title, []), *warnings]))
        except (InputError, FileNotFoundError) as error:
            log.warning(
                "The report lacks a view of errors: %s `resume` or `confirm` trains that run again.", error
            )
    return found


def _confounds(windows: list[list[Trial]], challengers: list[list[Trial]]) -> list[str]:
    """A gap is the state encoder's only if nothing else differs, or if both sides were tuned."""
    window, challenger = windows[0][0].config, challengers[0][0].config
    others = sorted(changes_between(window, challenger).keys() & window.applicable().keys() - {"state"})
    if not others or min(len(windows), len(challengers)) >= TUNED_CONFIGS:
        return []
    return [
        f"The two also differ in {', '.join(others)}, and one side has under {TUNED_CONFIGS} "
        "configs. To compare the state encoders alone, sweep them as a grid on several seeds."
    ]


def _matchup(
    ledger: SweepLedger,
    title: str,
    sides: list[tuple[str, list[Trial], str]],
    repeated: list[Trial],
    doubts: list[str],
) -> Matchup:
    """On the fresh seeds if both sides have them, and else on the search's own."""
    fresh = [
        [t for t in repeated if t.identity == group[0].identity and t.state == "complete"]
        for _, group, _ in sides
    ]
    confirmed = all(len(trials) > 1 for trials in fresh)
    scored = ScoredSplit(
        ledger, "holdout" if confirmed and "holdout" in ledger.definition.data.checksums else "dev"
    )
    gold, objective = scored.sentences, ledger.definition.objective
    contenders = []
    for (name, group, chosen), trials in zip(sides, fresh, strict=True):
        parses = map(scored.parses, trials if confirmed else group)
        right = np.array([right_words(gold, parse, objective.by_word.metric) for parse in parses])
        epochs = None if confirmed else group[0].epochs_if_unfinished
        stopped = f", unfinished after epoch {epochs:.3g}" if epochs else ""
        origin = group[0].name if group[0].role == "search" else group[0].label
        contenders.append(Contender(name, f"{origin}{chosen}{stopped}", right))
    return Matchup(title, scored.split, words_of(gold), contenders, doubts, objective)
