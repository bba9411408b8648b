"""The slides' comparison on one treebank's dev data, as a Markdown table.

python -m benchmarks.slides TREEBANK FOLDER

The models are kept in FOLDER, and a second call goes on from them.
"""

from pathlib import Path

import typer

import arcsweep
from parser.data.conllu.sentences import format_sentences
from parser.data.dataset import read_dataset
from parser.data.description import Data

# A model's name, its config, changes to that, and the widths that it parses with
MODELS = [
    ("baseline", "arc-standard", {}, (1, 2, 4)),
    ("swap", "arc-standard-swap", {}, (1,)),
    ("error-states", "arc-standard-beam", {}, (1, 2, 4)),
    ("wide", "arc-standard-wide", {}, (1, 4)),
    ("wide-error-states", "arc-standard-wide", {"error_states": True}, (1, 4)),
    ("attention", "arc-standard-attention", {}, (1,)),
]


def main(treebank: Path, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    dev, parsed = folder / "dev.conllu", folder / "parsed.conllu"
    dev.write_text(format_sentences(read_dataset(Data(treebank=treebank)).dev), encoding="utf-8")
    print(
        "| Model | Beam | Tags | UAS | LAS | Non-projective LAS (arcs) | CPU minutes |\n" + "| --- " * 7 + "|"
    )
    for name, config, changes, widths in MODELS:
        trained = arcsweep.train(
            config, treebank=treebank, out=folder / name, overrides=changes, resume=True, device="cpu"
        )
        minutes = sum(epoch["cpu_seconds"] for epoch in trained["epochs"]) / 60
        for width in widths:
            with parsed.open("wb") as out:
                arcsweep.parse(folder / name, dev, out, beam=width, device="cpu")
            scores = arcsweep.evaluate(dev, parsed)
            crossing = scores["non_projective"]
            figures = " | ".join(f"{scores[key]:.2f}" for key in ("tag_accuracy", "uas", "las"))
            arcs = f"{crossing['las'] or 0:.1f} ({crossing['words']})"
            print(f"| {name} | {width} | {figures} | {arcs} | {minutes:.1f} |", flush=True)


if __name__ == "__main__":
    typer.run(main)
