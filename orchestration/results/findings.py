"""What a sweep's gains are measured against, and whether its confirmation still holds."""

import math
import os
from statistics import fmean

from orchestration.results.source_gains import weakened_base
from orchestration.store.records import Trial, best_trial
from orchestration.store.sweep_ledger import CONFIRMATION, ENSEMBLE, SweepLedger
from parser.config.origin import nearest_origin
from parser.evaluation.history import Epoch, scored_epochs
from parser.evaluation.objective import Objective
from reports.records import Base, Baseline, Confirmation, Ensembling
from reports.statistics.confirmation import with_verdict
from reports.text import overlap_notes

MOST_WARMUP = 0.2  # of training. With more, a score mostly tells how fast a config starts.
SAME_SCORE = 0.05  # points, by which a trial's score may differ when dev is parsed again
STEEP_ENDING = 1.0  # points gained in the last epoch, beyond which a trial had clearly more to learn


def baseline_of(ledger: SweepLedger, trials: list[Trial]) -> Baseline:
    definition, base, signs = ledger.definition, ledger.definition.base, []
    origin = definition.origin or nearest_origin(base)
    if (epochs := origin.changes.get("epochs")) and (epochs.after or math.inf) < (epochs.before or 0):
        signs.append(f"they get {epochs.after} of the {epochs.before} epochs of {origin.config}")
    batches = (definition.base_batches or 0) * (base.epochs or 0)
    if batches and base.warmup > MOST_WARMUP * batches:
        signs.append(f"warm-up takes {min(base.warmup, batches)} of the base's {batches} batches")
    rising = []
    if best := best_trial(trials):
        named = {"the best trial": best} | ({"the base": trials[0]} if trials[0] is not best else {})
        for name, trial in named.items():
            if (trial is best or trial.state == "running") and (sign := _still_rising(trial)):
                signs.append(f"{name} {sign}")
                rising.append(trial)
    can_go_on = rising and all(trial.state != "complete" for trial in rising)
    advice = "Go on with more time." if can_go_on else "Give a new sweep more --epochs."
    warning = (
        f"The trials may be too short to judge: {'; '.join(signs)}. "
        f"What wins a short run need not win a full one. {advice}"
    )
    warnings = [warning] * bool(signs) + weakened_base(ledger, trials)
    warnings += overlap_notes(0, definition.data.keep_overlap)
    return Baseline(base=Base(config=origin.config, changes=origin.changes), warnings=warnings)


def _still_rising(trial: Trial) -> str | None:
    if not trial.histories:
        return "has not finished an epoch"
    gain = fmean(_last_gain(trial.objective, history) for history in trial.histories)
    return (
        f"still gained {gain:.1f} {trial.objective.label} in its last epoch" if gain > STEEP_ENDING else None
    )


def _last_gain(objective: Objective, history: list[Epoch]) -> float:
    *earlier, last = scored_epochs(history)
    gain = last.score(objective.metric) - max(objective.curve(earlier), default=0.0)
    return gain / (last.epoch - (earlier[-1].epoch if earlier else 0))


def result_of(ledger: SweepLedger, trials: list[Trial]) -> Ensembling | None:
    """What `auto` last delivered, with paths that lead there from the working folder."""
    if (found := ledger.read(Ensembling, ENSEMBLE)) is None:
        return None
    for own in filter(None, [found.delivered, found.fast]):
        own.model, own.config = (os.path.normpath(ledger.folder / path) for path in (own.model, own.config))
    if found.epochs is None:
        found.current = all((trial.score or 0) < found.score + SAME_SCORE for trial in trials)
    else:
        found.current = found.epochs == sum(len(trial.epochs) for trial in trials)
    return found


def confirmation_of(ledger: SweepLedger, trials: list[Trial]) -> Confirmation | None:
    """The stored one, in today's words. It is no longer current once a trial that it never tested leads."""
    if (found := ledger.read(Confirmation, CONFIRMATION)) is None:
        return None
    best = best_trial(trials)
    current = best is None or found.includes(best.number)
    return with_verdict(found.model_copy(update={"current": current}), baseline_of(ledger, trials))
