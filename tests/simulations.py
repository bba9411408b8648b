"""Parsers' scores with a known truth, shaped like those of a small treebank."""

from typing import NamedTuple

import numpy as np

from reports.records import Row, Setting
from reports.verdicts import compare_all, dropped_early

SENTENCES, WORD_NOISE = 300, 0.25  # a seed's luck on a sentence is WORD_NOISE * sqrt(its words)


class World(NamedTuple):
    seed_effect: float = 0.0  # the deviation, in LAS, of a seed's luck on all sentences alike
    taste: float = 0.0  # how much configs differ in the sentences they get right, beside WORD_NOISE


def draw_counts(rng, world, gaps, seeds, spreads=None):
    """Right words for configs whose true LAS is 70 + gap, in seed deviations, and that deviation."""
    words = np.ceil(rng.lognormal(2.8, 0.6, SENTENCES))
    deviation = np.hypot(100 * WORD_NOISE / words.sum() ** 0.5, world.seed_effect)
    ease = rng.normal(0.7, 0.12, SENTENCES)
    counts = {}
    for key, gap in enumerate(gaps):
        luck = rng.normal(0, world.seed_effect, (seeds, 1)) * (spreads[key] if spreads else 1)
        noise = rng.normal(0, WORD_NOISE, (seeds, SENTENCES)) + rng.normal(0, world.taste, SENTENCES)
        counts[key] = words * (ease + (gap * deviation + luck) / 100) + noise * words**0.5
    return counts, words, deviation


def confirm(counts, words, seeds):
    """What `arcsweep confirm` concludes, with config 0 as the base."""
    dropped = dropped_early(counts, words, seeds, base=0)
    trained = {key: right[: dropped.get(key)] for key, right in counts.items()}
    return compare_all(trained, words), dropped


SETTINGS = [
    Setting("state", ["window", "attention"]),
    Setting("scoring", ["dot", "concat", "general"]),  # only with attention
    Setting("lr", log=True),
    Setting("dropout"),
    Setting("layers"),
]


def draw_sweep(rng, trials, effect, handicap=lambda params: 0.0):
    """12 epochs a trial, pruned as ours are. `effect` is on the final LAS, `handicap` on early ones."""
    rows = []
    for number in range(trials):
        params = {"state": str(rng.choice(SETTINGS[0].choices))}
        if params["state"] == "attention":
            params["scoring"] = str(rng.choice(SETTINGS[1].choices))
        params |= {
            "lr": 10 ** rng.uniform(-4, -2),
            "dropout": rng.uniform(0, 0.5),
            "layers": int(rng.integers(1, 4)),
        }
        lag = (15 + handicap(params)) * np.linspace(1, 0, 12) ** 3
        scores = (74 + effect(params) + rng.normal(0, 0.3) - lag + rng.normal(0, 0.2, 12)).tolist()
        complete, state = [row.scores for row in rows if row.state == "complete"], "complete"
        for epoch in range(3, 12) if number % 5 and len(complete) > 1 else []:
            if max(scores[:epoch]) < np.median([max(other[:epoch]) for other in complete[-50:]]):
                scores, state = scores[:epoch], "pruned"
                break
        costs = 5.0 * len(scores), rng.uniform(5e3, 3e4), int(rng.integers(1e5, 3e6))
        rows.append(Row(number, state, params, str(number), scores, *costs))
    return rows
