"""What a sweep found, in the few sentences that open its report."""

from collections import Counter

from reports.records import SweepTable
from reports.statistics.effects import Effect, Effects
from reports.text import changes_text, counted, value_text

MAX_NAMED = 3


def answer(sweep: SweepTable, effects: Effects | None) -> list[str]:
    first = [_belief(sweep), _best(sweep)] if sweep.confirmation else [_best(sweep), _belief(sweep)]
    if sweep.baseline and not sweep.confirmation:  # whose verdict has them
        first.append(" ".join(sweep.caveats))
    if sweep.ensembling:
        found = sweep.ensembling
        first.insert(0, f"{found.description} {found.choice}" if found.current else found.description)
    return [
        text
        for text in (*first, _causes(effects, sweep.objective.label), _progress(sweep), _speed(sweep))
        if text
    ]


def best_value(effect: Effect) -> str:
    return f"about {float(f'{effect.best:.2g}'):g}" if effect.is_range else value_text(effect.best)


def _best(sweep: SweepTable) -> str:
    if not sweep.ranking:
        if sweep.rows and all(row.state == "failed" for row in sweep.rows):
            return f"Every trial failed, so there is no result. The first reason: {sweep.rows[0].failure}"
        return "No trial is complete yet."
    best = sweep.ranking[0]
    seeds = "one seed" if len(best) == 1 else f"the mean of {len(best)} seeds"
    subject = "best single trial" if sweep.ensembling else "search's best"
    score = f"{sweep.pooled(best):.2f} dev {sweep.objective.label}"
    start = f"The {subject} is trial {best[0].number}, with {score} on {seeds}"
    start += "" if best[0].state == "complete" else ", before it had levelled off"
    if best is sweep.base:
        return f"{start}. It is the base config."
    gain = (
        f", {sweep.pooled(best) - sweep.pooled(sweep.base):.2f} above the base config" if sweep.base else ""
    )
    if best[0].label:
        return f"{start}{gain}. It is {best[0].label}, which was added by hand."
    changes = {
        key: value for key, value in best[0].params.items() if (key, value) not in sweep.base_params.items()
    }
    return f"{start}{gain}." + (f" It sets {changes_text(changes, {})}." if len(changes) <= MAX_NAMED else "")


def _belief(sweep: SweepTable) -> str:
    if found := sweep.confirmation:
        return found.verdict
    if len(sweep.ranking) < 2:
        return ""
    return (
        f"{'That trial' if sweep.ensembling else 'That'} is not confirmed. "
        f"The best of {len(sweep.ranking)} configs is partly lucky, and dev chose it, so its score is "
        "optimistic. “arcsweep confirm” tests it on fresh seeds."
    )


def _causes(effects: Effects | None, metric: str) -> str:
    if effects is None:
        return ""
    if not any(effect.is_separable for effect in effects.effects):
        return (
            "These trials cannot separate the settings' effects from each other and from the trials' lengths."
        )
    clear = [effect for effect in effects.effects if effect.is_clear][:MAX_NAMED]
    if not clear:
        return "No setting has an effect that stands out from the noise, with enough trials to show it."
    return f"What mattered most: {'; '.join(_cause(effect, metric) for effect in clear)}."


def _cause(effect: Effect, metric: str) -> str:
    return f"{effect.key}, best at {best_value(effect)} and worth up to {effect.span:.1f} {metric}"


def _progress(sweep: SweepTable) -> str:
    states = Counter(row.state for row in sweep.rows)
    ended = len(sweep.rows) - states["running"]
    counts = ", ".join(
        f"{states[state]:,} {state}" for state in ("complete", "paused", "pruned", "failed") if states[state]
    )
    hours = sum(row.seconds for row in sweep.rows) / 3600
    spent = f"{hours:.1f} trial-hours" if hours >= 2 else f"{60 * hours:.1f} trial-minutes"
    if ended < sweep.total:
        state = "is still running" if sweep.active else "is stopped"
        return f"The sweep {state}: {ended:,} of {counted(sweep.total, 'trial')} have ended, in {spent}."
    return f"{counted(ended, 'trial')} ({counts}) took {spent}."


def _speed(sweep: SweepTable) -> str:
    if sweep.objective.min_speed is None:
        return ""
    slow = counted(sum(row.too_slow for row in sweep.rows), "trial")
    return f"A least speed of {sweep.objective.min_speed:,.0f} words a second ruled out {slow}."
