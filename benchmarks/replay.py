"""Searches, replayed over the recorded curves of configs that were drawn at random from a space.

    python -m benchmarks.replay record SPACE TREEBANK CURVES.jsonl [--configs 40]
    python -m benchmarks.replay compare SPACE CURVES.jsonl [--replays 100]
    python -m benchmarks.replay workers SPACE CURVES.jsonl

A replay moves each proposed config to the nearest recorded one that it has not tried.
"""

import heapq
import json
import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import accumulate
from pathlib import Path
from statistics import fmean, median
from typing import Any

import numpy as np
import torch
import typer

from parser.config.files import changed
from parser.data.dataset import read_dataset
from parser.data.description import Data
from parser.evaluation.history import cpu_seconds
from parser.evaluation.objective import most_epochs
from parser.training.trainer import Trainer
from search_spaces.files import Plan, load_plan
from search_spaces.scheduler import Curve, Scheduler, first_rung
from search_spaces.space import Params, Space
from search_spaces.study import Study
from search_spaces.trials import Draw

BUDGETS = (3, 5, 8, 12)  # in whole runs of the base

Run = dict[str, Any]
app = typer.Typer()


def recorded_run(trainer: Trainer, seconds: float = math.inf) -> Run:
    while not trainer.finished and cpu_seconds(trainer.history) < seconds:
        trainer.run_epoch()
    history = trainer.history
    return {
        "epoch_seconds": round(cpu_seconds(history[1:]) / len(history[1:]), 3),  # the first may compile
        "train_words": history[0].train_words,
        "dev_las_by_epoch": [round(epoch.las, 2) for epoch in history],
    }


@app.command()
def record(space: Path, treebank: Path, out: Path, configs: int = 40, part: int = 0, parts: int = 1) -> None:
    """So many `parts` may run side by side. A stopped recording goes on."""
    torch.set_num_threads(1)
    plan, corpus = _plan(space, "random"), read_dataset(Data(treebank=treebank)).corpus
    study, done = Study(plan.space, plan.base, 0), {run["number"] for run in _runs(out)}
    for number in range(configs):
        draw = study.draw()
        if draw and number % parts == part and number not in done:
            run = recorded_run(Trainer(changed(plan.base, draw.params), corpus, 0, torch.device("cpu")))
            with out.open("a", encoding="utf-8") as file:
                print(json.dumps({"number": number, "params": draw.params, **run}), file=file)


class Replay:
    """Each kind of replay gives the time and the score of every epoch, in their order."""

    def __init__(self, plan: Plan, runs: list[Run], seed: int) -> None:
        self.plan, self.study = plan, Study(plan.space, plan.base, seed)
        self.untried, self.begun = list(runs), list[Run]()

    def begin(self) -> int:
        draw = self.study.propose()
        assert draw
        space = self.plan.space
        self.begun.append(
            run := min(self.untried, key=lambda run: _distance(space, run["params"], draw.params))
        )
        self.untried.remove(run)
        self.study.adopt(Draw(run["params"], draw.seed))
        return len(self.begun) - 1

    def scheduled(self, workers: int = 1) -> Iterator[tuple[float, float]]:
        """As a sweep with a time budget, but that it begins trials up to the end."""
        scheduler = Scheduler(first_rung(self.untried[0]["train_words"], 0, most_epochs(self.plan.base)))
        now, due, free = 0.0, list[tuple[float, int]](), list[int]()
        while True:
            while len(due) < workers and (free or self.untried):
                number = scheduler.first_of(free)
                if number is None or (self.untried and not scheduler.is_promoted(number)):
                    scheduler.report(number := self.begin(), Curve(is_spared=not number))
                else:
                    free.remove(number)
                heapq.heappush(due, (now + self.begun[number]["epoch_seconds"], number))
            if not due:
                return
            now, number = heapq.heappop(due)
            seconds, curve = (self.begun[number][key] for key in ("epoch_seconds", "dev_las_by_epoch"))
            scores = curve[: len(scheduler.curves[number].scores) + 1]
            scheduler.report(number, Curve(range(1, len(scores) + 1), scores, seconds, seconds, not number))
            self.study.report(number, max(scores))
            free += [number] * (len(scores) < len(curve))
            yield now, scores[-1]

    def pruned(self) -> Iterator[tuple[float, float]]:
        """With a median pruner, after a quarter of the epochs and two whole trials. It spares every tenth."""
        now, whole = 0.0, list[list[float]]()
        while self.untried:
            run = self.begun[number := self.begin()]
            best = list(accumulate(run["dev_las_by_epoch"], max))
            for index, score in enumerate(best):
                now += run["epoch_seconds"]
                self.study.report(number, score)
                yield now, score
                rivals = [curve[index] for curve in whole if curve[index:]]
                is_judged = number % 10 and whole[1:] and index + 1 >= most_epochs(self.plan.base) / 4
                if is_judged and rivals and score < median(rivals):
                    break
            else:
                whole.append(best)


def best_by(epochs: Iterator[tuple[float, float]], times: list[float]) -> list[float]:
    best = np.zeros(len(times))
    for now, score in epochs:
        if now > times[-1]:
            break
        best = np.maximum(best, score * (now <= np.array(times)))
    return best.tolist()


@app.command()
def compare(space: Path, curves: Path, replays: int = 100) -> None:
    """The best dev LAS at equal worker time, as the mean of the replays."""
    runs = _runs(curves)
    times = [budget * runs[0]["epoch_seconds"] * len(runs[0]["dev_las_by_epoch"]) for budget in BUDGETS]
    print("Worker minutes", *(f"{time / 60:.0f}" for time in times), sep=" | ")
    arms = [(name, Replay.scheduled) for name in ("local", "tpe", "random")] + [("tpe", Replay.pruned)]
    for strategy, way in arms:
        plan = _plan(space, strategy)
        found = np.array([best_by(way(Replay(plan, runs, seed)), times) for seed in range(replays)])
        print(f"{strategy}, {way.__name__}", *(f"{las:.2f}" for las in found.mean(0)), sep=" | ", flush=True)


@app.command()
def workers(space: Path, curves: Path, replays: int = 100) -> None:
    """The mean time until a search has a score that only so many of the configs reach."""
    plan, runs = _plan(space, "local"), _runs(curves)
    scores = sorted((max(run["dev_las_by_epoch"]) for run in runs), reverse=True)
    for rank in (1, 3, 5, 10):
        few, many = (
            fmean(
                next(now for now, las in Replay(plan, runs, seed).scheduled(count) if las >= scores[rank - 1])
                for seed in range(replays)
            )
            for count in (2, 16)
        )
        print(f"Rank {rank}: {few:.0f} s on 2 workers, {many:.0f} s on 16, a ratio of {few / many:.1f}")


def _plan(space: Path, strategy: str) -> Plan:
    plan = load_plan(space, None, {}, with_vectors=False)
    return replace(plan, space=plan.space.model_copy(update={"strategy": strategy}))


def _runs(file: Path) -> list[Run]:
    with suppress(FileNotFoundError):
        return sorted(map(json.loads, file.read_bytes().splitlines()), key=lambda run: run["number"])
    return []


def _distance(space: Space, one: Params, other: Params) -> float:
    """Two choices, like the two ends of a range, are 1 apart."""
    return sum(
        float(one.get(key) != other.get(key))
        if parameter.choices or key not in one.keys() & other.keys()
        else abs(parameter.share_of(one[key]) - parameter.share_of(other[key]))
        for key, parameter in space.parameters.items()
    )


if __name__ == "__main__":
    app()
