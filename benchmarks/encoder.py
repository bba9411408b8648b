"""A frozen encoder's speed by each way to multiply, as ratios in one run on one thread.

python -m benchmarks.encoder TREEBANK [--encoder FacebookAI/xlm-roberta-base] [--model MODEL]

A MODEL over that encoder also parses dev exactly and in 16 bits, for the LAS of each.
"""

import json
import time
from dataclasses import replace
from pathlib import Path

import torch
import typer
from torch import nn

from parser.config.files import changed
from parser.data.treebank import Treebank
from parser.devices import cpu_threads
from parser.encoder.pretrained.encoder import WordEncoder
from parser.evaluation.scores import evaluate
from parser.kernels.linear import Linear
from parser.model.description import ModelFolder
from parser.model.folder import load_model
from parser.training.timing import sample_of

WORDS, ROUNDS = 1000, 3
WAYS = ["ours, 16 bits", "ours, float32", "torch, float32", "torch, bfloat16"]


def encoder_by(way: str, name: str) -> WordEncoder:
    encoder = WordEncoder(name, 0.75, 4)
    if way == WAYS[0]:
        encoder.round_to_16_bits()
    for module in encoder.modules() if way.startswith("torch") else []:
        if isinstance(module, Linear):
            module.__class__ = nn.Linear  # type: ignore[assignment]
    return encoder.to(torch.bfloat16) if way == WAYS[3] else encoder


@torch.no_grad()
def main(treebank: Path, encoder: str = "FacebookAI/xlm-roberta-base", model: Path | None = None) -> None:
    dev = Treebank(treebank).read("dev")
    sentences, found, vectors = [tree.forms for tree in sample_of(dev, WORDS)], {}, {}
    with cpu_threads(1):
        for way in WAYS:
            own, seconds = encoder_by(way, encoder), list[float]()
            own(sentences[:1])
            while len(seconds) < ROUNDS and sum(seconds) < 5:
                started = time.thread_time()
                vectors[way] = own(sentences)
                seconds.append(time.thread_time() - started)
            found[way] = len(vectors[way]) / min(seconds)
        for way, speed in found.items():
            cosine = torch.cosine_similarity(vectors[way], vectors[WAYS[1]]).mean()
            figures = {"words_per_second": round(speed), "ratio": round(speed / found[WAYS[2]], 2)}
            print(json.dumps({"way": way, **figures, "cosine": round(float(cosine), 6)}))
        for precision in ("float32", "16-bit") if model else ():
            [stored] = ModelFolder.read(model or Path()).members
            config = changed(stored.description.config, {"pretrained_precision": precision})
            stored = replace(stored, description=stored.description.model_copy(update={"config": config}))
            las = evaluate(dev, list(load_model(stored, torch.device("cpu")).parse(dev))).las
            print(json.dumps({"precision": precision, "dev_las": round(las, 2)}))


if __name__ == "__main__":
    typer.run(main)
