"""A confirmation's conclusion, as figures and in plain words."""

from collections.abc import Mapping, Sequence
from typing import Literal

import numpy as np

from parser.evaluation.objective import LAS, Objective
from reports.records import WIDEST_GAP, Baseline, Candidate, Confirmation, Gap
from reports.statistics.differences import LEVEL, scores_of
from reports.statistics.verdicts import Counts, compare_all, dropped_early

BASE = 0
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
        words=int(words.sum()),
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
    winner, name = found.candidates[0], _name(found.winner).capitalize()
    score = (
        f"{winner.mean:.2f} ± {winner.std:.2f} {found.objective.label} on {len(winner.scores)} fresh seeds"
    )
    said = [f"{name} has the best mean: {score}." if found.differences else f"{name} scores {score}."]
    if gain := found.over_base(found.winner):
        size = f"{gain.difference:+.2f} (95% interval {gain.interval[0]:+.2f} to {gain.interval[1]:+.2f})"
        if WIDEST_GAP in map(abs, gain.interval):
            size = f"{gain.difference:+.2f}, on too few seeds for a useful interval"
        chance = ", which the best of several candidates can reach by chance" if gain.interval[0] > 0 else ""
        said.append(
            f"It beats the base config, by {size}."
            if found.beats_base
            else f"It cannot be told apart from the base config: the gap is {size}{chance}."
        )
    rivals = {
        gap.behind if gap.ahead == found.winner else gap.ahead: gap.different and gap.ahead == found.winner
        for gap in found.differences
        if found.winner in (gap.ahead, gap.behind)
    }
    for different, claim in [(True, "It is ahead of"), (False, "It cannot be told apart from")]:
        if names := [_name(trial) for trial in rivals if trial != BASE and rivals[trial] == different]:
            said.append(f"{claim} {_listed(names)}.")
    said += [f"{_name(c.trial).capitalize()} failed on a seed." for c in found.candidates if c.failure]
    said.append(
        "These dev scores are optimistic, since dev chose the candidates; a sweep with --holdout avoids that."
        if found.optimistic
        else f"The scores are on {found.words:,} dev words that the search never saw."
    )
    return said


def _name(trial: int) -> str:
    return "the base config" if trial == BASE else f"trial {trial}"


def _listed(names: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
