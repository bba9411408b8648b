"""A confirmation's conclusion, as figures and in plain words."""

from collections.abc import Mapping, Sequence
from typing import Literal

import numpy as np

from parser.evaluation.objective import LAS, Objective
from reports.records import WIDEST_GAP, Baseline, Candidate, Confirmation, Gap, Tuning
from reports.statistics.differences import LEVEL, scores_of
from reports.statistics.verdicts import Counts, compare_all, dropped_early
from reports.text import counted, listed, value_text

BASE = 0
TUNED_TRIALS = 5  # with fewer, a value's best config is little more than a guess
UNEQUAL = 1.5  # times the trials
OUT_OF_DATE = "The search has a new leader, which this test did not include: run “arcsweep confirm” again."


def conclude(
    counts: Counts,
    words: np.ndarray,
    seeds: Sequence[int],
    scored_on: Literal["dev", "holdout"],
    failures: Mapping[int, str],
    objective: Objective = LAS,
) -> Confirmation:
    """Of the fresh seeds alone. `counts` has the configs that trained without a failure, one at least."""
    dropped = dropped_early(counts, words, len(seeds), BASE)
    candidates = []
    for trial in sorted(counts, key=lambda trial: (trial in dropped, -counts[trial].sum(1).mean(), trial)):
        scores = scores_of(counts[trial], words)
        candidates.append(
            Candidate(
                trial=trial,
                state="dropped" if trial in dropped else "complete",
                scores=scores.tolist(),
                mean=scores.mean(),
                std=scores.std(ddof=1),
            )
        )
    for trial, failure in failures.items():
        candidates.append(Candidate(trial=trial, state="failed", failure=failure))
    gaps = [
        Gap(
            ahead=pair.ahead,
            behind=pair.behind,
            difference=pair.difference.value,
            interval=pair.difference.interval,
            p_value=pair.p_value,
            different=pair.different,
        )
        for pair in compare_all(counts, words)
    ]
    return Confirmation(
        scored_on=scored_on,
        optimistic=scored_on == "dev",
        words=round(words.sum()),
        seeds=list(seeds),
        level=LEVEL,
        winner=candidates[0].trial,
        verdict="",
        objective=objective,
        candidates=candidates,
        differences=gaps,
    )


def with_verdict(found: Confirmation, baseline: Baseline) -> Confirmation:
    stale = [] if found.current else [OUT_OF_DATE]
    return found.model_copy(update={"verdict": " ".join([*stale, *_verdict(found), *baseline.caveats])})


def _verdict(found: Confirmation) -> list[str]:
    winner, name = found.candidates[0], _subject(found, found.winner)
    score = (
        f"{winner.mean:.2f} ± {winner.std:.2f} {found.objective.label} on {len(winner.scores)} fresh seeds"
    )
    said = [f"{name} has the best mean: {score}." if found.differences else f"{name} scores {score}."]
    if found.by:
        said += _leads(found)
    elif gain := found.over_base(found.winner):
        size = _size(gain)
        chance = ", which the best of several candidates can reach by chance" if gain.interval[0] > 0 else ""
        said.append(
            f"It beats the base config, by {size}."
            if found.beats_base
            else f"It cannot be told apart from the base config: the gap is {size}{chance}."
        )
    rivals = {
        gap.behind if gap.ahead == found.winner else gap.ahead: gap.different and gap.ahead == found.winner
        for gap in found.differences
        if found.winner in (gap.ahead, gap.behind) and not found.by
    }
    for different, claim in [(True, "It is ahead of"), (False, "It cannot be told apart from")]:
        if names := [
            found.name_of(trial) for trial in rivals if trial != BASE and rivals[trial] == different
        ]:
            said.append(f"{claim} {listed(names)}.")
    said += [f"{_subject(found, c.trial)} failed on a seed." for c in found.candidates if c.failure]
    said += _fairness(found.by) if found.by else []
    said.append(
        "These dev scores are optimistic, since dev chose the candidates; a sweep with --holdout avoids that."
        if found.optimistic
        else f"The scores are on {found.words:,} dev words that the search never saw."
    )
    return said


def _leads(found: Confirmation) -> list[str]:
    return [
        f"It is ahead of {found.name_of(gap.behind)}, by {_size(gap)}."
        if gap.different
        else f"It cannot be told apart from {found.name_of(gap.behind)}: the gap is {_size(gap)}."
        for gap in found.differences
        if gap.ahead == found.winner
    ]


def _fairness(tuning: Tuning) -> list[str]:
    shares = (
        f"{value_text(v.value)} had {counted(v.trials, 'trial')} ({v.complete} complete)"
        for v in tuning.values
    )
    said = [f"Each value of {tuning.option} is judged by its best config: {listed(shares)}."]
    trials = [value.trials for value in tuning.values if value.best is not None]
    if max(trials) > max(UNEQUAL * min(trials), min(trials) + 1):
        said.append(
            f"That favours the value with more. A space with `balance: {tuning.option}` shares them equally."
        )
    if min(trials) < TUNED_TRIALS:
        said.append(f"A value with under {TUNED_TRIALS} trials has hardly been tuned.")
    return said


def _size(gap: Gap) -> str:
    if WIDEST_GAP in map(abs, gap.interval):
        return f"{gap.difference:+.2f}, on too few seeds for a useful interval"
    return f"{gap.difference:+.2f} (95% interval {gap.interval[0]:+.2f} to {gap.interval[1]:+.2f})"


def _subject(found: Confirmation, trial: int) -> str:
    name = found.name_of(trial)
    return name if found.by and found.by.value_of(trial) else name[0].upper() + name[1:]
