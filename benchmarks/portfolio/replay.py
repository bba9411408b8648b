"""Replays strategies over the recorded runs, and plots the best single model's dev LAS against compute.

python -m benchmarks.portfolio.replay [--replays 10] [--out docs/images/replays.png]

A replay runs one trial at a time, with a portfolio derived without its treebank. Each config that a strategy
proposes becomes the nearest recorded one that is untried and fits the time. That favours TPE and random
search, since most recorded configs are far better than a random draw from the space.
"""

from dataclasses import replace
from pathlib import Path
from statistics import fmean
from unittest.mock import patch

import numpy as np
import typer
from matplotlib.figure import Figure

from benchmarks.portfolio.derive import Record, derive, epoch_seconds, records
from benchmarks.portfolio.record import candidates
from parser.config.files import changed
from search_spaces.files import Plan, load_plan
from search_spaces.strategies import portfolio
from search_spaces.strategies.neighbours import point_of
from search_spaces.study import Study
from search_spaces.trials import Allowance, Draw

STRATEGIES = {"portfolio": "auto", "tpe": "TPE", "random": "Random search"}
SHIPPED = ("default", "accurate")
BUDGETS = (1, 2, 3, 4, 6, 8, 12, 16)  # in the CPU time of `accurate`


def replay(plan: Plan, record: Record, seconds: float, seed: int) -> float:
    """The best dev LAS among the trials that are complete after so many CPU-seconds."""
    space, base = plan.space, plan.base.model_dump(mode="json")
    untried = {
        name: space.searched_in(changed(plan.base, changes).model_dump(mode="json"))
        for name, changes in candidates().items()
    }
    points = {name: np.array(point_of(space, base | params, True)) for name, params in untried.items()}
    study, best = Study(space, plan.base, seed), 0.0
    while fitting := [name for name in untried if record["runs"][name]["cpu_seconds"] <= seconds]:
        draw = study.propose(Allowance(seconds, epoch_seconds(record, "default")))
        assert draw
        wanted = point_of(space, base | draw.params, True)
        name = min(fitting, key=lambda name: float(np.linalg.norm(points[name] - wanted)))
        study.adopt(Draw(untried.pop(name), seed))
        number, curve = len(study.trials) - 1, record["runs"][name]["dev_las_by_epoch"]
        for epoch in range(1, len(curve) + 1):
            study.report(number, curve[:epoch], epoch_seconds(record, name))
            if pruned := epoch < len(curve) and study.should_prune(number, study.trials[number].epochs):
                break
        study.end(number, "pruned" if pruned else "complete")
        seconds -= epoch * epoch_seconds(record, name)
        best = best if pruned else max(best, *curve)
    return best


def mean_curves(treebank: str, recorded: dict[str, Record], replays: int) -> dict[str, list[float]]:
    """For each strategy, its mean best LAS at each budget."""
    record, plan, curves = recorded[treebank], load_plan("auto", None, {}, with_vectors=False), {}
    left_out = derive([other for name, other in recorded.items() if name != treebank])
    unit = record["runs"]["accurate"]["cpu_seconds"]
    with patch.object(portfolio, "learned", lambda: left_out):
        for strategy in STRATEGIES:
            own = replace(plan, space=plan.space.model_copy(update={"strategy": strategy}))
            curves[strategy] = [
                fmean(replay(own, record, budget * unit, seed) for seed in range(replays))
                for budget in BUDGETS
            ]
    return curves


def main(replays: int = 10, out: Path = Path("docs/images/replays.png")) -> None:
    recorded = records()
    figure = Figure(figsize=(3.3 * len(recorded), 3.2), layout="constrained")
    for axes, (treebank, record) in zip(figure.subplots(1, len(recorded)), recorded.items(), strict=True):
        minutes = record["runs"]["accurate"]["cpu_seconds"] / 60
        for strategy, curve in mean_curves(treebank, recorded, replays).items():
            print(treebank, strategy, *(f"{las:.2f}" for las in curve), flush=True)
            axes.plot([budget * minutes for budget in BUDGETS], curve, ".-", label=STRATEGIES[strategy])
        for name in SHIPPED:
            run = record["runs"][name]
            place = run["cpu_seconds"] / 60, max(run["dev_las_by_epoch"])
            axes.plot(*place, "ks")
            axes.annotate(name, place, xytext=(6, -3), textcoords="offset points")
        axes.set(title=treebank.removeprefix("UD_"), xlabel="CPU-minutes")
    figure.axes[0].set_ylabel("Best single model's dev LAS")
    figure.axes[-1].legend(loc="lower right")
    figure.savefig(out, dpi=110)


if __name__ == "__main__":
    typer.run(main)
