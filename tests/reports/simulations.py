"""Sweeps whose settings have known effects."""

import numpy as np

from reports.records import Row, Setting

SETTINGS = [
    Setting("state", ["window", "attention"]),
    Setting("scoring", ["dot", "concat", "general"]),  # only with attention
    Setting("lr", log=True),
    Setting("dropout"),
    Setting("layers"),
]


def draw_sweep(rng, trials, effect, handicap=lambda params: 0.0):
    """12 epochs a trial, pruned at the median. `effect` is on the final LAS, `handicap` on early ones."""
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
