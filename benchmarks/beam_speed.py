"""Parsing time on one thread with a beam, over that of greedy search. The widths take turns.

python -m benchmarks.beam_speed FILE MODEL...
"""

import time
from pathlib import Path
from statistics import median

import torch
import typer

from parser.data.conllu.reading import read_trees
from parser.model.description import ModelFolder
from parser.model.folder import load_model

ROUNDS, WIDTHS = 7, (1, 2, 4)


def main(file: Path, models: list[Path]) -> None:
    torch.set_num_threads(1)
    trees = read_trees(file)
    for folder in models:
        model = load_model(ModelFolder.read(folder).members[0], torch.device("cpu"))
        seconds: dict[int, list[float]] = {width: [] for width in WIDTHS}
        for _ in range(1 + ROUNDS):  # the first warms up
            for model.beam in WIDTHS:
                began = time.process_time()
                model.predict([tree.forms for tree in trees], model.given_tags(trees))
                seconds[model.beam].append(time.process_time() - began)
        print(f"{folder}: greedy {sum(map(len, trees)) / median(seconds[1][1:]):.0f} words a CPU-second")
        for width in WIDTHS[1:]:
            ratios = [ours / greedy for ours, greedy in zip(seconds[width], seconds[1], strict=True)][1:]
            print(
                f"  beam {width}: {median(ratios):.2f} times as long ({min(ratios):.2f} to {max(ratios):.2f})"
            )


if __name__ == "__main__":
    typer.run(main)
