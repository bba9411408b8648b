"""What a sweep's gains are measured against, and whether its confirmation still holds."""

from statistics import fmean

from orchestration.store.records import Trial, best_trial
from orchestration.store.sweep_ledger import CONFIRMATION, SweepLedger
from parser.config.origin import nearest_origin
from reports.records import Base, Baseline, Confirmation
from reports.statistics.confirmation import with_verdict
from reports.text import overlap_notes

MOST_WARMUP = 0.2  # of training. With more, a score mostly tells how fast a config starts.
STEEP_ENDING = 1.0  # points gained in the last epoch, beyond which a trial had clearly more to learn


def baseline_of(ledger: SweepLedger, trials: list[Trial]) -> Baseline:
    definition, base, signs = ledger.definition, ledger.definition.base, []
    origin = definition.origin or nearest_origin(base)
    if (epochs := origin.changes.get("epochs")) and epochs.after < epochs.before:
        signs.append(f"they get {epochs.after} of the {epochs.before} epochs of {origin.config}")
    timed = definition.space.fit_epochs  # the time sets its trials' lengths, and the base's batches do not
    batches = (definition.base_batches or 0) * base.epochs
    if batches and not timed and base.warmup > MOST_WARMUP * batches:
        signs.append(f"warm-up takes {min(base.warmup, batches)} of the base's {batches} batches")
    if best := best_trial(trials):
        curves = map(best.objective.curve, best.histories)
        if (gain := fmean(last - max(earlier, default=0.0) for *earlier, last in curves)) > STEEP_ENDING:
            signs.append(f"the best trial still gained {gain:.1f} {best.objective.label} in its last epoch")
    warning = (
        f"The trials may be too short to judge: {'; '.join(signs)}. "
        "What wins a short run need not win a full one. "
        f"Give a new sweep {'a larger --time-budget' if timed else 'more --epochs'}."
    )
    warnings = [warning] * bool(signs) + overlap_notes(0, definition.data.keep_overlap)
    return Baseline(base=Base(config=origin.config, changes=origin.changes), warnings=warnings)


def confirmation_of(ledger: SweepLedger, trials: list[Trial]) -> Confirmation | None:
    """The stored one, in today's words. It is no longer current once a trial that it never tested leads."""
    if (found := ledger.read(Confirmation, CONFIRMATION)) is None:
        return None
    best = best_trial(trials)
    current = best is None or found.includes(best.number)
    return with_verdict(found.model_copy(update={"current": current}), baseline_of(ledger, trials))
