"""A tokeniser's F1 scores and training time, with the settings that `--tokenizer` chooses or with others.

python -m benchmarks.tokenizer TREEBANK [--test] [--options 'dimension=24;segment_size=50;epochs=12']

The options are UDPipe's. Scores are on dev, or with --test on test. A treebank that has no train file is
trained on the first four fifths of its dev file, and the last fifth serves as dev.
"""

import io
import json
import logging
import resource
import tempfile
from pathlib import Path

import typer

from parser.data.conllu.reading import read_trees
from parser.data.conllu.sentences import Sentence
from parser.data.conllu.tokens import raw_text
from parser.evaluation.alignment import aligned_scores
from parser.text.tokenizer import Tokenizer
from parser.text.training import TOKENIZER, settings_for, trained_with


def main(treebank: Path, test: bool = False, options: str = "") -> None:
    def read(split: str) -> list[Sentence]:
        return [tree for file in sorted(treebank.glob(f"*-ud-{split}*.conllu")) for tree in read_trees(file)]

    logging.basicConfig(level=logging.INFO, format="%(message)s")
    train, dev = read("train"), read("dev")
    if not train:
        train, dev = dev[: len(dev) * 4 // 5], dev[len(dev) * 4 // 5 :]
    settings = dict(option.split("=") for option in options.split(";")) if options else settings_for(train)
    gold = read("test") if test else dev
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, TOKENIZER).write_bytes(trained_with(settings, train, dev))
        found = list(Tokenizer(Path(folder)).sentences(io.StringIO(raw_text(gold)), "the text"))
    flat = [
        own.annotated({"HEAD": [0] + [1] * (len(own) - 1), "DEPREL": ["dep"] * len(own)}) for own in found
    ]
    scores = aligned_scores(gold, flat)
    f1 = {name: round(scores[name], 2) for name in ("tokens", "words", "sentences")}
    seconds = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime
    print(json.dumps({"settings": settings, "f1": f1, "cpu_seconds": round(seconds)}))


if __name__ == "__main__":
    typer.run(main)
