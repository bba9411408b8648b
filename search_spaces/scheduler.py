"""When a worker is free: go on with a paused trial, or begin a new one?

The answer is successive halving with promotion (ASHA). Rungs stand at growing amounts of work. A trial that
is among the leaders of its rung goes on to the next. Any other waits, and may be promoted at a later time.
"""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, count

import numpy as np

RUNG_GROWTH = 3  # each rung is at so many times the work of the one before, and keeps one in so many
RUNG_WIDTH = 1.2  # timings vary, so a trial is on its rung up to so many times the rung's work
LEAST_LEADERS = 3  # on a rung
FIRST_RUNG_WORDS, FIRST_RUNG_EPOCHS = 150_000, (2, 15)  # that the base has trained on by the first rung
WARMUPS_OF_GRACE = 2  # until then a score tells how high the learning rate is, and little else
RECENT_SHARE = 1 / 3  # of a trial's work, whose gain is expected once more
TIE = 1e-6  # points; of equals, the earlier trial leads
PROBE_GAP = 0.5  # points behind the base, at which a probe has given its answer
CLEAR_LEAD = 1.0  # points over the base. By luck alone, a probe often leads by 0.4
WITHIN_REACH = 1.5  # points behind the best trial, at which another can still add to an ensemble


@dataclass(frozen=True)
class Curve:
    """A step is an epoch, or with several datasets a fold."""

    steps: Sequence[float] = ()  # after which it was scored
    scores: Sequence[float] = ()
    step_work: float = 1.0  # in one unit for all trials
    step_seconds: float = 0.0  # on the clock
    is_spared: bool = False  # it is never paused
    bracket: str = ""  # it competes only with the trials of this
    is_probe: bool = False  # it is the first trial but for one source, and goes on only while it keeps up
    is_complete: bool = False  # so its score stands for any more work too
    gives_way: bool = False  # a probe that stops once it is well ahead or only level, so that others get time
    is_proven: bool = False  # by other treebanks, so it passes the first rung, and others if within reach

    @cached_property
    def best_so_far(self) -> list[float]:
        return list(accumulate(self.scores, max))

    @property
    def work(self) -> float:
        return self.steps[-1] * self.step_work if self.steps else 0.0

    def has_left(self, rung: float) -> bool:
        """Whether it was promoted from there, and did not just arrive with a long step."""
        return bool(self.steps[1:]) and self.steps[-2] * self.step_work >= RUNG_WIDTH * rung

    def promise_after(self, work: float) -> float:
        """Its score then, plus what it had just gained. Deep or much regularised networks start slowly."""
        steps = np.array([1 - RECENT_SHARE, 1]) * work / self.step_work
        before, then = np.interp(steps, [0, *self.steps], [0, *self.best_so_far])
        return float(then + (then - before))


def first_rung(train_words: int, warmup_epochs: float, most_epochs: float) -> float:
    """In epochs of the base."""
    least, most = FIRST_RUNG_EPOCHS
    epochs = min(max(FIRST_RUNG_WORDS / train_words, least), most, most_epochs / 2)
    return max(1, epochs, WARMUPS_OF_GRACE * warmup_epochs)


def _probe_gap(probe: Curve, rung: int, score: float, base: float | None, best: float) -> float:
    """`base` is None until the base has got to this rung."""
    if base is None:
        return best - WITHIN_REACH - score
    if probe.gives_way and score > base + WITHIN_REACH:
        return max(TIE, best - WITHIN_REACH - score)
    least_lead = CLEAR_LEAD if probe.gives_way and rung else -PROBE_GAP
    return max(base + least_lead, best - WITHIN_REACH) - score


class Scheduler:
    """It keeps only the trials' curves, so that it decides alike after a stop."""

    def __init__(self, first_rung: float) -> None:
        self.first_rung = first_rung  # in steps of the first trial
        self.curves: dict[int, Curve] = {}
        self._gaps: dict[int, float] | None = None

    def report(self, number: int, curve: Curve) -> None:
        self.curves[number], self._gaps = curve, None

    def is_promoted(self, number: int) -> bool:
        return not self.gaps[number]

    def first_of(self, numbers: Iterable[int]) -> int | None:
        """Of the promoted, the one that has got furthest. Else the one that is closest to promotion."""

        def claim(number: int) -> tuple[float, bool, float, int]:
            curve = self.curves[number]
            return -self.gaps[number], curve.is_spared, curve.work, -number

        return max(numbers, key=claim, default=None)

    def lead(self, number: int) -> float | None:
        """Over the first trial, after as much work as both have done. None before the first rung."""
        curve, base = self.curves[number], self.curves[min(self.curves)]
        if curve.is_complete and base.is_complete:
            return curve.best_so_far[-1] - base.best_so_far[-1]
        work = min(own.work for own in (curve, base) if not own.is_complete)
        if work < self.first_rung * base.step_work or not (curve.steps and base.steps):
            return None
        return curve.promise_after(work) - base.promise_after(work)

    def seconds_to_catch_up(self) -> float:
        """That the best trial took to come within reach of its score."""
        scored = [curve for curve in self.curves.values() if curve.steps]
        if not scored:
            return 0.0
        best = max(scored, key=lambda curve: curve.best_so_far[-1])
        reached = bisect_left(best.best_so_far, best.best_so_far[-1] - WITHIN_REACH)
        return best.steps[reached] * best.step_seconds

    @property
    def gaps(self) -> dict[int, float]:
        """How far each trial is behind the last of the leaders on its rung. It is 0 for one that goes on."""
        if self._gaps is None:
            self._gaps = dict.fromkeys(self.curves, 0.0)
            for bracket in {curve.bracket for curve in self.curves.values()}:
                self._gaps |= self._gaps_among({n: c for n, c in self.curves.items() if c.bracket == bracket})
        return self._gaps

    def _gaps_among(self, curves: dict[int, Curve]) -> dict[int, float]:
        unit = next((curves[number].step_work for number in sorted(curves) if curves[number].steps), 1.0)
        gaps: dict[int, float] = {}
        for rung in count():
            work = self.first_rung * RUNG_GROWTH**rung * unit
            if not (scores := {n: c.promise_after(work) for n, c in curves.items() if c.work >= work}):
                break
            order = sorted(scores, key=lambda number: (-scores[number], number))
            leaders = max(LEAST_LEADERS, len(order) // RUNG_GROWTH)
            for rank, number in enumerate(order):
                gap = 0.0 if rank < leaders else scores[order[leaders - 1]] - scores[number] + TIE
                if curves[number].is_proven:
                    gap = max(0.0, gap - WITHIN_REACH) if rung else 0.0
                if curves[number].is_probe:
                    base, best = scores.get(min(curves)), scores[order[0]]
                    gap = max(gap, _probe_gap(curves[number], rung, scores[number], base, best))
                gaps[number] = 0.0 if curves[number].is_spared or curves[number].has_left(work) else gap
        return gaps
