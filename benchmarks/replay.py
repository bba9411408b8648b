"""Our search against unpruned random search, replayed over the recorded curves of a grid.

    python -m benchmarks.replay record SWEEP GRID.json
    python -m benchmarks.replay compare GRID.json [--pruning '{keep: 0.5}']...

Each replay starts from a random cell as its base, and runs one trial at a time.
"""

import json
from math import comb
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer
import yaml

from orchestration.store.sweep_ledger import SweepLedger
from parser.config.files import changed
from parser.config.schema import Config
from search_spaces.space import Space
from search_spaces.study import Study

RANDOM_TRIALS = (20, 30, 50)
OUR_TRIALS = 18  # a replay ends after the epochs of so many whole trials

app = typer.Typer()


@app.command()
def record(sweep: Path, out: Path) -> None:
    ledger = SweepLedger(sweep)
    parameters = ledger.definition.space.model_dump(mode="json", exclude_defaults=True)["parameters"]
    cells = [json.dumps([t.params, [round(e.las, 2) for e in t.history]]) for t in ledger.read_trials()]
    lines = ",\n".join(cells)
    out.write_text(f'{{"parameters": {json.dumps(parameters)},\n"cells": [\n{lines}\n]}}\n', encoding="utf-8")


def replay(grid: dict[str, Any], settings: dict[str, Any], seed: int, budget: int) -> np.ndarray:
    """After each of so many epochs in all: the best score among the trials that are complete."""
    curves = {json.dumps(params, sort_keys=True): curve for params, curve in grid["cells"]}
    base = changed(Config(), grid["cells"][np.random.default_rng(seed).integers(len(curves))][0])
    study = Study(Space.model_validate({"parameters": grid["parameters"], **settings}), base, seed)
    best, spent = np.zeros(budget + 1), 0
    while spent < budget and (draw := study.draw()):
        number, curve = len(study.trials) - 1, curves[json.dumps(draw.params, sort_keys=True)]
        for epoch in range(1, len(curve) + 1):
            study.report(number, curve[:epoch])
            if epoch < len(curve) and study.should_prune(number, len(curve)):
                break
        spent += epoch
        study.end(number, "complete" if epoch == len(curve) else "pruned")
        if epoch == len(curve):
            best[spent:] = np.maximum(best[spent:], max(curve))
    return best


def random_best(scores: list[float], trials: int) -> float:
    """The expected best of so many different cells, exactly."""
    ways = sum(score * comb(worse, trials - 1) for worse, score in enumerate(sorted(scores)))
    return ways / comb(len(scores), trials)


@app.command()
def compare(
    file: Path,
    pruning: Annotated[list[str] | None, typer.Option(help="Settings to try, as YAML.")] = None,
    replays: int = 200,
    first_seed: int = 0,
    out: Path | None = None,
) -> None:
    """For each budget of random search: the share of its epochs after which ours has the same mean best."""
    grid = json.loads(file.read_text(encoding="utf-8"))
    epochs, seeds = len(grid["cells"][0][1]), range(first_seed, first_seed + replays)
    scores = [max(curve) for _, curve in grid["cells"]]
    goals = {trials: round(random_best(scores, trials), 3) for trials in RANDOM_TRIALS}
    figures: dict[str, Any] = {"seeds": [seeds[0], seeds[-1]], "random_best": goals, "share_of_epochs": {}}
    for text in pruning or ["{}"]:
        settings = {"pruning": yaml.safe_load(text)}
        ours = np.mean([replay(grid, settings, seed, OUR_TRIALS * epochs) for seed in seeds], axis=0)
        figures["share_of_epochs"][text] = shares = {
            trials: round(int(np.argmax(ours >= goal)) / (trials * epochs), 3) if ours[-1] >= goal else None
            for trials, goal in goals.items()
        }
        print(text, shares, flush=True)
    if out:
        out.write_text(json.dumps(figures, indent=1) + "\n", encoding="utf-8")


if __name__ == "__main__":
    app()
