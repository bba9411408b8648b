"""How often `confirm` and `compare` are wrong, on simulated scores shaped like those of a small treebank.

python -m benchmarks.confirm_errors
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from reports.statistics.differences import difference
from reports.statistics.verdicts import Comparison, Counts, compare_all, dropped_early

SENTENCES, WORD_NOISE = 300, 0.25  # a seed's luck on a sentence is WORD_NOISE * sqrt(its words)
RUNS = 4000


class World(NamedTuple):
    seed_effect: float = 0.0  # the deviation, in LAS, of a seed's luck on all sentences alike
    taste: float = 0.0  # how much configs differ in the sentences they get right, beside WORD_NOISE


WORLDS = {
    "luck on sentences": World(),
    "lucky seeds too": World(0.3),
    "configs with tastes": World(0.2, 0.15),
}


def draw_counts(
    rng: np.random.Generator, world: World, gaps: Sequence[float], seeds: int, spreads: Sequence[float] = ()
) -> tuple[Counts, np.ndarray, float]:
    """Right words for configs whose true LAS is 70 + gap, in seed deviations; words; and that deviation."""
    words = np.ceil(rng.lognormal(2.8, 0.6, SENTENCES))
    deviation = np.hypot(100 * WORD_NOISE / words.sum() ** 0.5, world.seed_effect)
    ease = rng.normal(0.7, 0.12, SENTENCES)
    counts = {}
    for key, gap in enumerate(gaps):
        luck = rng.normal(0, world.seed_effect, (seeds, 1)) * (spreads[key] if spreads else 1)
        noise = rng.normal(0, WORD_NOISE, (seeds, SENTENCES)) + rng.normal(0, world.taste, SENTENCES)
        counts[key] = words * (ease + (gap * deviation + luck) / 100) + noise * words**0.5
    return counts, words, deviation


def confirm(counts: Counts, words: np.ndarray, seeds: int) -> list[Comparison]:
    """What `arcsweep confirm` concludes, with config 0 as the base."""
    dropped = dropped_early(counts, words, seeds, base=0)
    return compare_all({key: right[: dropped.get(key)] for key, right in counts.items()}, words)


def coverage(world: World, seeds: int, runs: int, other_seeds: int | None = None) -> float:
    """Of the interval of `confirm`, and of `compare` for two `final` folders, whose seeds may differ."""

    def covered(rng: np.random.Generator) -> bool:
        counts, words, deviation = draw_counts(rng, world, [0, 2], seeds)
        low, high = difference(counts[0], counts[1][:other_seeds], words).interval
        return low <= 2 * deviation <= high

    return rate(covered, runs)


def false_calls(world: World, configs: int, seeds: int, runs: int, spreads: Sequence[float] = ()) -> float:
    def any_call(rng: np.random.Generator) -> bool:
        counts, words, _ = draw_counts(rng, world, [0] * configs, seeds, spreads)
        return any(pair.different for pair in confirm(counts, words, seeds))

    return rate(any_call, runs)


def power(world: World, gaps: Sequence[float], behind: int, ahead: int, runs: int) -> float:
    def found(rng: np.random.Generator) -> bool:
        counts, words, _ = draw_counts(rng, world, gaps, 5)
        return any(pair.different and pair[:2] == (behind, ahead) for pair in confirm(counts, words, 5))

    return rate(found, runs)


def rate(happens: Callable[[np.random.Generator], bool], runs: int) -> float:
    rng = np.random.default_rng(0)
    return sum(happens(rng) for _ in range(runs)) / runs


def main() -> None:
    rows: dict[str, Callable[[World], float]] = {
        "The interval covers the true gap": lambda world: coverage(world, 5, RUNS),
        "The same, on 3 seeds each": lambda world: coverage(world, 3, RUNS),
        "The same, on 5 seeds and 3": lambda world: coverage(world, 5, RUNS, 3),
        "The same, on 5 seeds and 2": lambda world: coverage(world, 5, RUNS, 2),
        "The same, on 2 seeds each": lambda world: coverage(world, 2, RUNS),
        "Any false call among 2 equal configs": lambda world: false_calls(world, 2, 5, RUNS),
        "Any false call among 4": lambda world: false_calls(world, 4, 5, RUNS),
        "A gap of 2.5 is found, 2 configs": lambda world: power(world, [0, 2.5], 0, 1, RUNS),
        "The same, with a base level with the worse": lambda world: power(world, [0, 0, 2.5], 1, 2, RUNS),
        "The same, with a base midway": lambda world: power(world, [1.25, 0, 2.5], 1, 2, RUNS),
    }
    print("| | " + " | ".join(WORLDS) + " |\n" + "| --- " * 4 + "|")
    for name, measure in rows.items():
        print(f"| {name} | " + " | ".join(f"{measure(world):.1%}" for world in WORLDS.values()) + " |")


if __name__ == "__main__":
    main()
