"""Among configs near the leaders, the one with the most expected gain for its cost.

Two Gaussian processes model the score and the time of an epoch. A search has too few trials to fit a length
scale for each option, so all share one.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from search_spaces.space import Parameter, Params, Space
from search_spaces.strategies.strategy import Progress
from search_spaces.trials import Trial

CANDIDATES = 200
MOST_CHANGES = 4  # in one candidate
STEP = 0.2  # the deviation of a change, as a share of its range
LENGTH_WEIGHT = 3.0  # `epochs` counts for more than any other option
REACHES = (
    3,
    10,
    1,
    0.3,
)  # squared distances at which configs have little in common; the likeliest wins
SPREAD, LUCK = 1.0, 0.3  # deviations of the score: the least among configs, and that among seeds
WORST_GAP = 5.0  # a config further behind the median has collapsed, by however much
TIME_SPREAD, TIME_LUCK = 0.5, 0.1  # likewise, of the logarithm of an epoch's time
SAME = 1e-3  # a candidate within this squared distance of a trial would only repeat it
THRIFT = 0.5  # the power of its cost that a candidate's expected gain is divided by


class Belief(NamedTuple):
    mean: np.ndarray
    deviation: np.ndarray


def best_neighbour(
    space: Space, progress: Progress, leaders: Sequence[Trial], rng: np.random.Generator
) -> Params:
    """A value for every parameter. Earlier leaders get more of the candidates."""
    base, shares = progress.base, 1 / np.arange(1, len(leaders) + 1)
    candidates = [
        _neighbour(space, base, leaders[i].draw.params, rng)
        for i in rng.choice(len(leaders), CANDIDATES, p=shares / shares.sum())
    ]
    scored = [trial for trial in progress.known if trial.state in ("complete", "pruned")]
    if not scored:
        return candidates[0]

    def points(several: Sequence[Params], with_length: bool = True) -> np.ndarray:
        return np.array([point_of(space, base | params, with_length) for params in several])

    seconds = np.ones(len(candidates))
    if timed := {index: t.epoch_seconds for index, t in enumerate(progress.known) if t.epoch_seconds}:
        known = points([progress.known[index].draw.params for index in timed], False)
        logs = np.log(list(timed.values()))
        seconds = np.exp(_belief(known, logs, points(candidates, False), TIME_SPREAD, TIME_LUCK).mean)
        for values, each in zip(candidates, seconds, strict=True):
            if progress.allowance and "epochs" in values:
                most = min(values["epochs"], int(progress.allowance.seconds / each))
                values["epochs"] = nearest_value(space.parameters["epochs"], most, values["epochs"])
    costs = seconds * [(base | values)["epochs"] for values in candidates]

    known, scores = points([t.draw.params for t in scored]), np.array([t.score for t in scored])
    scores = scores.clip(np.median(scores) - WORST_GAP)
    to_beat = _belief(known, scores, known, SPREAD, LUCK).mean.max()
    if running := [trial.draw.params for trial in progress.known if trial.state == "running"]:
        # Each is taken to score as expected, so that parallel trials keep apart
        scores = np.append(scores, _belief(known, scores, points(running), SPREAD, LUCK).mean)
        known = np.vstack([known, points(running)])
    gains = _expected_gain(_belief(known, scores, points(candidates), SPREAD, LUCK), to_beat)
    is_new = _squared_distances(known, points(candidates)).min(0) > SAME
    return candidates[int(np.argmax(is_new * gains / costs**THRIFT))]


def nearest_value(parameter: Parameter, wanted: Any, otherwise: Any) -> Any:
    """Among choices that are no numbers, `otherwise` or else the first stands in for one that is missing."""
    if parameter.contains(wanted):
        return wanted
    if parameter.choices is None:
        return parameter.low if wanted is None else _value_at(parameter, _share(parameter, wanted))
    if all(type(value) in (int, float) for value in [wanted, *parameter.choices]):
        return min(parameter.choices, key=lambda choice: abs(choice - wanted))
    return otherwise if parameter.contains(otherwise) else parameter.choices[0]


def _neighbour(space: Space, base: Params, params: Params, rng: np.random.Generator) -> Params:
    """An option that a change gives an effect, as attention does to `scoring`, is drawn at random."""
    params = {key: value for key, value in params.items() if key in space.parameters}  # of an added config
    values = {key: nearest_value(p, (base | params)[key], base[key]) for key, p in space.parameters.items()}
    free = [key for key in params if len(space.parameters[key].choices or "..") > 1] or list(params)
    changed = set(rng.permutation(free)[: rng.integers(1, MOST_CHANGES + 1)])
    for key, parameter in space.parameters.items():
        if key in params and key not in changed:
            continue
        if parameter.choices:
            others = [c for c in parameter.choices if c != values[key] or key not in params]
            values[key] = others[rng.integers(len(others))] if others else values[key]
        else:
            values[key] = _value_at(parameter, _share(parameter, values[key]) + rng.normal(0, STEP))
    return values


def _share(parameter: Parameter, value: float) -> float:
    """Of the way from `low` to `high`."""
    if parameter.log:
        return math.log(max(value, 1e-30) / parameter.low) / math.log(parameter.high / parameter.low)
    return (value - parameter.low) / (parameter.high - parameter.low)


def _value_at(parameter: Parameter, share: float) -> Any:
    low, high, share = parameter.low, parameter.high, min(max(share, 0), 1)
    value = low * (high / low) ** share if parameter.log else low + share * (high - low)
    if step := parameter.step or isinstance(low, int):
        value = low + step * round((value - low) / step)
    return type(low)(min(max(value, low), high))


def point_of(space: Space, values: Params, with_length: bool) -> list[float]:
    """Two choices, like the two ends of a range, are at distance 1. An option with no effect is midway."""
    point: list[float] = []
    for key, parameter in space.parameters.items():
        value = values[key] if space.is_searched(key, values) else ...
        if parameter.choices:
            point += [math.sqrt(0.5) * (value == choice) for choice in parameter.choices]
        else:
            share = 0.5 if value in (..., None) else min(max(_share(parameter, value), -1), 2)
            point.append(share * (LENGTH_WEIGHT * with_length if key == "epochs" else 1))
    return point


def _belief(known: np.ndarray, found: np.ndarray, asked: np.ndarray, spread: float, luck: float) -> Belief:
    variance, centred = max(spread**2, found.var()), found - found.mean()
    among, between = _squared_distances(known, known), _squared_distances(known, asked)

    def covariance(reach: float) -> np.ndarray:
        return variance * np.exp(-among / reach) + luck**2 * np.eye(len(known))

    def surprise(reach: float) -> float:
        matrix = covariance(reach)
        return centred @ np.linalg.solve(matrix, centred) + np.linalg.slogdet(matrix)[1]

    reach = min(REACHES, key=surprise)
    shared = variance * np.exp(-between / reach)
    weights = np.linalg.solve(covariance(reach), shared)
    return Belief(
        found.mean() + centred @ weights, np.sqrt((variance - (weights * shared).sum(0)).clip(1e-9))
    )


def _squared_distances(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return (a**2).sum(1)[:, None] + (b**2).sum(1) - 2 * a @ b.T


def _expected_gain(belief: Belief, to_beat: float) -> np.ndarray:
    z = (belief.mean - to_beat) / belief.deviation
    chance = np.array([math.erfc(-each / math.sqrt(2)) / 2 for each in z])
    return belief.deviation * (z * chance + np.exp(-(z**2) / 2) / math.sqrt(2 * math.pi))
