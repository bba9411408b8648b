"""Dev LAS against CPU time in training, with no vectors, for us and for spaCy."""

from itertools import accumulate
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from benchmarks.peers import Peer
from benchmarks.workloads import trainer_of
from parser.data.conllu.sentences import Sentence
from parser.data.corpus import Corpus
from parser.evaluation.scores import evaluate

GOAL = 79
OUR_EPOCHS, OUR_SEEDS = 3, 3
SPACY_EPOCHS, SPACY_POINTS = 12, 3  # at most, and in each epoch

Curve = list[tuple[float, float]]  # CPU-seconds and LAS


def measure(train: list[Sentence], dev: list[Sentence], spacy: Peer) -> dict[str, Any]:
    corpus = Corpus.build(train, dev)
    _ours(Corpus.build(dev[:50], dev[:50]), 0)  # loads the compiled kernels
    ours, theirs = [_ours(corpus, seed) for seed in range(OUR_SEEDS)], _spacy(train, dev, spacy)
    times = [_time_to_goal(curve) for curve in (*ours, theirs)]
    ratio = None if None in times else round(median(times[:-1]) / times[-1], 3)  # type: ignore[type-var,operator]
    return {"arcsweep": ours, "spacy": [theirs], "seconds_to_goal": times, "ratio": ratio}


def _ours(corpus: Corpus, seed: int) -> Curve:
    """Our time includes scoring dev."""
    trainer = trainer_of("default", corpus, seed=seed, epochs=OUR_EPOCHS)
    while not trainer.finished:
        trainer.run_epoch()
    times = accumulate(epoch.cpu_seconds or 0 for epoch in trainer.history)
    return [(round(time, 1), round(epoch.las, 2)) for time, epoch in zip(times, trainer.history, strict=True)]


def _spacy(train: list[Sentence], dev: list[Sentence], spacy: Peer) -> Curve:
    curve, time, rng = [], 0.0, np.random.default_rng(0)
    for _ in range(SPACY_EPOCHS):
        for part in np.array_split(rng.permutation(len(train)), SPACY_POINTS):
            time += spacy.train([train[i] for i in part], batch_words=None)
            curve.append((round(time, 1), round(evaluate(dev, spacy.parse(dev)[1]).las, 2)))
            if curve[-1][1] >= GOAL:
                return curve
    return curve


def _time_to_goal(curve: Curve) -> float | None:
    return next((time for time, las in curve if las >= GOAL), None)


def plot(curves: dict[str, Any], path: Path) -> None:
    figure = Figure(figsize=(6, 3.4), layout="constrained")
    axes = figure.subplots()
    for key, name, colour in [("arcsweep", "arcsweep", "C0"), ("spacy", "spaCy", "C1")]:
        for seed, curve in enumerate(curves[key]):
            axes.plot(*zip(*curve, strict=True), ".-", color=colour, label=None if seed else name)
    axes.axhline(GOAL, color="grey", linestyle=":")
    axes.set(xlabel="CPU-seconds of training", ylabel="Dev LAS", xlim=(0, None))
    axes.legend(loc="lower right")
    figure.savefig(path, dpi=110)
