"""Test LAS against parsing speed on one core, for our models and for spaCy trained on the same treebank.

    python -m benchmarks.tradeoff TREEBANK build/peers/spacy TEACHER STUDENT DEFAULT

It adds the treebank's points to docs/figures/tradeoff.json, and draws all of them in tradeoff.png.
`make build/peers/spacy/.installed` makes spaCy's environment.
"""

import json
import tempfile
from collections import defaultdict
from itertools import count
from pathlib import Path

import numpy as np
import torch
import typer
from llvmlite.binding import get_host_cpu_name
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter

from benchmarks.peers import Peer
from parser.data.conllu.sentences import Sentence
from parser.data.dataset import Dataset, read_dataset
from parser.data.description import Data
from parser.data.treebank import Treebank
from parser.evaluation.scores import evaluate
from parser.model.folder import load_predictor
from parser.training.timing import SPEED_WORDS, sample_of, speed_on

FIGURES = Path(__file__).parents[1] / "docs" / "figures"
SPACY_PATIENCE, ROUNDS = 10, 9  # epochs with no better dev LAS, and turns at being timed

Point = dict[str, float]


def parsed_by_spacy(spacy: Peer, dataset: Dataset, test: list[Sentence]) -> list[Sentence]:
    """At its best epoch on dev."""
    train, dev, rng = dataset.train, dataset.dev, np.random.default_rng(0)
    best, best_epoch, parsed = -1.0, 0, list[Sentence]()
    for epoch in count(1):
        spacy.train([train[i] for i in rng.permutation(len(train))], batch_words=None)
        if (las := evaluate(dev, spacy.parse(dev)[1]).las) > best:
            best, best_epoch, parsed = las, epoch, spacy.parse(test)[1]
        if epoch == best_epoch + SPACY_PATIENCE:
            break
    return parsed


def measure(treebank: Path, environment: Path, models: dict[str, Path]) -> dict[str, Point]:
    """The parsers take turns on the same sentences of dev, and each one's fastest turn counts."""
    dataset, test = read_dataset(Data(treebank=treebank)), Treebank(treebank).read("test")
    ours = {name: load_predictor(model, torch.device("cpu")) for name, model in models.items()}
    parses = {name: list(predictor.parse(test)) for name, predictor in ours.items()}
    sample, speeds = list(sample_of(dataset.dev, SPEED_WORDS)), defaultdict(list)
    with (
        tempfile.TemporaryDirectory() as scratch,
        Peer(environment, dataset.train, Path(scratch, "spacy")) as spacy,
    ):
        parses["spaCy"] = parsed_by_spacy(spacy, dataset, test)
        for _ in range(ROUNDS):
            for name, predictor in ours.items():
                speeds[name].append(speed_on(predictor, sample, rounds=1))
            speeds["spaCy"].append(sum(map(len, sample)) / spacy.parse(sample)[0])
    return {
        name: {"las": round(evaluate(test, parsed).las, 2), "speed": round(max(speeds[name]))}
        for name, parsed in parses.items()
    }


def plot(treebanks: dict[str, dict[str, Point]], path: Path) -> None:
    figure = Figure(figsize=(1.5 + 3.2 * len(treebanks), 3), layout="constrained")
    panels = figure.subplots(1, len(treebanks), sharex=True, squeeze=False)[0]
    for axes, (treebank, points) in zip(panels, treebanks.items(), strict=True):
        for name, point in points.items():
            place = point["speed"], point["las"]
            axes.plot(*place, "o", color="grey" if name == "spaCy" else "C0")
            axes.annotate(name, place, xytext=(0, 6), textcoords="offset points", ha="center")
        axes.set(title=treebank, xscale="log", xlabel="Words a second, on one core")
        axes.xaxis.set(major_formatter="{x:,.0f}", minor_formatter=NullFormatter())
        axes.margins(0.18)
    panels[0].set_ylabel("Test LAS")
    figure.savefig(path, dpi=110)


def main(treebank: Path, spacy: Path, teacher: Path, student: Path, default: Path) -> None:
    torch.set_num_threads(1)
    points = measure(treebank, spacy, {"teacher": teacher, "student": student, "default": default})
    file = FIGURES / "tradeoff.json"
    found = json.loads(file.read_bytes()) if file.exists() else {}
    found[treebank.name.removeprefix("UD_")] = {"cpu": get_host_cpu_name(), "points": points}
    file.write_text(json.dumps(found, indent=1) + "\n", encoding="utf-8")
    plot({name: own["points"] for name, own in found.items()}, file.with_suffix(".png"))
    print(json.dumps(points))


if __name__ == "__main__":
    typer.run(main)
