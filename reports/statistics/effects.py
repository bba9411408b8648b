"""Which settings mattered: an additive model of the final dev score, with a term for each setting.

A conditional setting's term is centred on the trials where it has an effect, and is zero elsewhere. So it is
compared within its own branch, and the branch's level goes to the setting that opens it.

A paused trial has no final score. Leaving it out would hide the very settings that get trials paused. So its
final score is estimated from how much the complete trials gained after the same epoch, given their scores
then and their settings, and it counts for less.
"""

from dataclasses import dataclass
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np

from reports.records import Row, Setting
from reports.text import value_text

MIN_CONFIGS = 4  # complete ones
MIN_SUPPORT = 3  # trials at each end of an effect, before it is stated
MAX_LEVELS = 6  # a range with no more values than this is treated as choices
LEAST_OWN = 0.15  # of a term's variance, that the other terms and the trials' lengths must leave unexplained
SPARE_TRIALS = 2  # beyond the number of values that are fitted
LIKE_LENGTHS = 1.5  # the ratio up to which trials count as equally long
ROUNDS = 30
OUTLIER = 2.5  # residuals beyond this many deviations count for less: some configs collapse


class Term:
    """A setting's columns: one for each choice, or a line and a bend for a range."""

    def __init__(self, setting: Setting, rows: list[Row]) -> None:
        self.setting = setting
        self.active = np.array([setting.key in row.params for row in rows])
        self.values = [row.params[setting.key] for row in rows if setting.key in row.params]
        seen = list({value_text(value): value for value in self.values}.values())
        self.varies = len(seen) > 1
        self.levels: list[Any] | None = None
        if setting.choices is not None:
            self.levels = [value for value in setting.choices if value in seen]
            self.levels += [value for value in seen if value not in setting.choices]
        elif None in seen or len(seen) <= MAX_LEVELS:
            self.levels = sorted(seen, key=lambda value: (value is None, value or 0))
        self.log = setting.log and self.levels is None and min(seen) > 0

    def grid(self) -> list[Any]:
        space = np.geomspace if self.log else np.linspace
        return self.levels or space(min(self.values), max(self.values), 41).tolist()

    def columns(self, values: list[Any]) -> np.ndarray:
        return self._basis(values) - self._basis(self.values).mean(0)

    def design(self) -> np.ndarray:
        columns = self.columns(self.values)
        design = np.zeros((len(self.active), columns.shape[1]))
        design[self.active] = columns
        return design

    def _basis(self, values: list[Any]) -> np.ndarray:
        if self.levels is not None:
            return np.eye(len(self.levels))[[self.levels.index(value) for value in values]]
        x, known = (np.log(each) if self.log else np.array(each, float) for each in (values, self.values))
        x = 2 * (x - known.min()) / np.ptp(known) - 1
        return np.stack([x, x**2 / 2], 1)


class Fit(NamedTuple):
    mean: float
    weights: np.ndarray
    covariance: np.ndarray
    noise: float  # a variance
    unseen: np.ndarray  # each row's residual, had it been left out


@dataclass(frozen=True)
class Effect:
    key: str
    share: float  # of the variance that all terms explain
    grid: list[Any]  # the choices, or points along the range
    is_range: bool
    log: bool
    change: np.ndarray  # the expected change in the final score at each, from the average of its trials
    error: np.ndarray
    values: list[Any]  # these three have an entry for each trial in which the setting has an effect
    residuals: np.ndarray  # its final score with the other settings' terms taken out
    complete: np.ndarray
    is_separable: bool  # from the other settings, and from the trials' lengths

    @property
    def span(self) -> float:
        return float(np.ptp(self.change))

    @property
    def best(self) -> Any:
        return self.grid[int(self.change.argmax())]

    @property
    def support(self) -> int:
        """The trials at its best or its worst value, whichever has fewer. In a range, those near it."""
        ends = [int(self.change.argmax()), int(self.change.argmin())]
        if not self.is_range:
            return min(self.values.count(self.grid[end]) for end in ends)
        cells = np.searchsorted(self.grid, self.values)
        return min(int(np.sum(abs(cells - end) <= len(self.grid) / 4)) for end in ends)

    @property
    def is_clear(self) -> bool:
        """Whether several trials put its best and worst value further apart than their errors could."""
        reach = 2 * (self.error[self.change.argmax()] + self.error[self.change.argmin()])
        return self.is_separable and self.support >= MIN_SUPPORT and bool(self.span > reach)


class Effects(NamedTuple):
    effects: list[Effect]  # the largest share first
    explained: float  # the share of the variance that the model predicts in complete trials left out of it


def effects_of(settings: list[Setting], rows: list[Row]) -> Effects | None:
    """None if there are too few complete trials."""
    rows = [row for row in rows if row.state in ("complete", "paused", "pruned")]
    complete = np.array([row.state == "complete" for row in rows])
    terms = [
        term for term in (Term(setting, rows) for setting in settings if _used(setting, rows)) if term.varies
    ]
    if not terms or len({row.identity for row in rows if row.state == "complete"}) < MIN_CONFIGS:
        return None
    designs = [term.design() for term in terms]
    design, group = np.hstack(designs), np.repeat(np.arange(len(terms)), [d.shape[1] for d in designs])
    final, doubt = _final_scores(rows, complete, design, group)
    if not np.ptp(final):
        return None
    fit = _fit(design, group, final, doubt)
    parts = [design[:, group == index] @ fit.weights[group == index] for index in range(len(terms))]
    residual, total = final - fit.mean - sum(parts), sum(part.var() for part in parts)
    epochs = np.array([len(row.scores) for row in rows])
    effects, lengths = [], [np.log(epochs)] * bool(epochs.max() > LIKE_LENGTHS * epochs.min())
    for index, (term, part) in enumerate(zip(terms, parts, strict=True)):
        own, columns = group == index, term.columns(term.grid())
        variance = np.einsum("ij,jk,ik->i", columns, fit.covariance[np.ix_(own, own)], columns)
        effects.append(
            Effect(
                key=term.setting.key,
                share=float(part.var() / max(total, 1e-12)),
                grid=term.grid(),
                is_range=term.levels is None,
                log=term.log,
                change=columns @ fit.weights[own],
                error=np.sqrt(variance.clip(0)),
                values=term.values,
                residuals=(residual + part)[term.active],
                complete=complete[term.active],
                is_separable=_is_separable(part, np.column_stack([design[:, ~own], *lengths]), own.sum()),
            )
        )
    explained = 1 - np.mean(fit.unseen[complete] ** 2) / max(final[complete].var(), 1e-12)
    return Effects(sorted(effects, key=lambda effect: -effect.share), max(0.0, float(explained)))


def _is_separable(part: np.ndarray, others: np.ndarray, columns: int) -> bool:
    """Whether a term has a pattern over the trials that the others cannot make, with trials to spare."""
    others = np.column_stack([others, np.ones(len(part))])
    weights, _, rank, _ = np.linalg.lstsq(others, part)
    spare = len(part) - rank - max(1, columns - 1)
    return bool(spare >= SPARE_TRIALS and (part - others @ weights).var() > LEAST_OWN * part.var())


def _used(setting: Setting, rows: list[Row]) -> bool:
    return any(setting.key in row.params for row in rows)


def _final_scores(
    rows: list[Row], complete: np.ndarray, design: np.ndarray, group: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each trial's final score, and the variance of that estimate, which is 0 for a complete trial."""
    curves = [list(accumulate(row.scores, max)) for row in rows]
    final, doubt = np.array([curve[-1] for curve in curves]), np.zeros(len(rows))
    lengths = np.array([len(curve) for curve in curves])
    for epoch in np.unique(lengths[~complete]):
        then = np.array([curve[:epoch][-1] for curve in curves])
        scale = max(then[complete].std(), 0.1)
        columns = np.hstack([design, (then[:, None] - then[complete].mean()) / scale])
        centred = columns - columns[complete].mean(0)
        gains = (final - then)[complete]
        fit = _fit(centred[complete], np.append(group, group.max() + 1), gains, np.zeros(len(gains)))
        cut = ~complete & (lengths == epoch)
        final[cut] = (then[cut] + (fit.mean + centred[cut] @ fit.weights).clip(0)).clip(
            max=final[complete].max()
        )
        doubt[cut] = fit.noise + np.einsum("ij,jk,ik->i", centred[cut], fit.covariance, centred[cut])
    return final, doubt


def _fit(design: np.ndarray, group: np.ndarray, y: np.ndarray, doubt: np.ndarray) -> Fit:
    """Bayesian ridge regression with a prior variance for each group of columns, by MacKay's updates.

    A group that does not help shrinks towards nothing. Its prior stops short of zero, so that its error
    still says how much the data could have hidden.
    """
    spread = max(y.var(), 1e-6)
    x = np.hstack([design, np.ones((len(y), 1))])
    priors, noise, trust = np.full(group.max() + 1, spread), spread / 2, np.ones(len(y))
    for _ in range(ROUNDS):
        precision = trust / (noise + doubt)
        prior = np.append(priors[group], 1e4 * spread)
        covariance = np.linalg.inv((x.T * precision) @ x + np.diag(1 / prior))
        weights = covariance @ (x.T @ (precision * (y - y.mean())))
        residual = y - y.mean() - x @ weights
        determined = 1 - covariance.diagonal() / prior
        priors = (np.bincount(group, weights[:-1] ** 2) + noise / 20) / (
            np.bincount(group, determined[:-1]) + 0.5
        )
        leverage = ((x @ covariance) * x).sum(1) * precision
        unseen = residual / (1 - leverage).clip(1e-3)
        share = noise / (noise + doubt)  # of a row's variance that tells of the noise
        noise = max((trust * share**2 * residual**2).sum() / (share * (1 - leverage)).sum(), spread / 1e4)
        trust = np.minimum(1, OUTLIER**2 * (noise + doubt) / (residual * unseen).clip(1e-12))
    return Fit(float(y.mean() + weights[-1]), weights[:-1], covariance[:-1, :-1], float(noise), unseen)
