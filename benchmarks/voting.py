"""Confidence against the truth, an ensemble's time over its members', and the longest spanning tree.

python -m benchmarks.voting GOLD MODEL...
"""

import io
import re
import time
from pathlib import Path
from statistics import median

import numpy as np
import torch
import typer

import arcsweep
from parser.data.conllu.reading import read_sentences, read_trees, trees_of
from parser.data.conllu.sentences import MAX_WORDS
from parser.decoding.spanning_tree import best_trees
from parser.evaluation.scores import right_words
from parser.model.description import ModelFolder
from parser.model.folder import load_predictor

ROUNDS, BINS = 7, 10


def confidence(gold: Path, model: Path) -> str:
    out = io.BytesIO()
    arcsweep.parse(model, gold, out, device="cpu", confidence=True)
    parsed = trees_of(list(read_sentences(io.BytesIO(out.getvalue()), "the parse")), "the parse")
    right = right_words(read_trees(gold), parsed)
    chances = np.array(re.findall(rb"Confidence=([\d.]+)", out.getvalue()), float)
    errors = ~right[np.argsort(chances, kind="stable")]
    bins = np.minimum(chances * BINS, BINS - 1).astype(int)
    held = errors[: len(errors) // 5].sum() / errors.sum()
    error = np.abs(np.bincount(bins, chances - right)).sum() / len(right)
    return f"LAS {right.mean():.2%}, errors in the least sure fifth {held:.1%}, calibration error {error:.3f}"


def speed(gold: Path, model: Path) -> str:
    """The ensemble and its members take turns. Reading and writing are left out."""
    sentences = [tree.forms for tree in read_trees(gold)]
    parsers = [
        load_predictor(folder, torch.device("cpu"))
        for folder in (model, *(own.folder for own in ModelFolder.read(model).members))
    ]
    ratios = []
    for _ in range(1 + ROUNDS):  # the first warms up
        seconds = []
        for parser in parsers:
            began = time.process_time()
            parser.predict(sentences)
            seconds.append(time.process_time() - began)
        ratios.append(seconds[0] / sum(seconds[1:]))
    return (
        f"{median(ratios[1:]):.2f} times its members' time ({min(ratios[1:]):.2f} to {max(ratios[1:]):.2f})"
    )


def longest_tree() -> str:
    scores = np.random.default_rng(0).random((1, MAX_WORDS + 1, MAX_WORDS + 1), np.float32)
    best_trees(scores, np.array([2], np.int32))
    began = time.process_time()
    best_trees(scores, np.array([MAX_WORDS], np.int32))
    return f"A spanning tree of {MAX_WORDS} words with random scores: {time.process_time() - began:.1f} s"


def main(gold: Path, models: list[Path]) -> None:
    torch.set_num_threads(1)
    for model in models:
        print(f"{model}: {confidence(gold, model)}")
        if ModelFolder.read(model).weights:
            print(f"  {speed(gold, model)}")
    print(longest_tree())


if __name__ == "__main__":
    typer.run(main)
