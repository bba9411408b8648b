"""`--from`, `--partial` and `--extra-train`, each against what a user could do instead. All with `default`.

python -m benchmarks.more_data further|partial|extra TREEBANKS FOLDER [--split dev] [--seed 1]

TREEBANKS is laid out as `ud-2.16/UD_Wolof-WTB`. FOLDER takes the models, which are trained once.
"""

import json
import random
import re
from pathlib import Path
from typing import Any

import typer

import arcsweep

ARC = re.compile(r"^(\d+(?:\t[^\t\n]*){5})\t\d+\t[^\t\n]*\t[^\t\n]*", re.MULTILINE)  # up to DEPS
Runs = dict[str, dict[str, Any]]


def further(blocks: list[str], folder: Path, rng: random.Random) -> Runs:
    drawn = rng.sample(blocks, 400)
    first, both = written(folder / "200.conllu", drawn[:200]), written(folder / "400.conllu", drawn)
    return {
        "200 sentences": {"train": first},
        "400 afresh": {"train": both},
        "400 from the first": {"train": both, "from_model": folder / "200 sentences"},
    }


def partial(blocks: list[str], folder: Path, rng: random.Random) -> Runs:
    def blanked(word: re.Match[str]) -> str:
        return f"{word[1]}\t_\t_\t_" if rng.random() < 0.5 else word[0]

    some_heads = written(folder / "heads.conllu", [ARC.sub(blanked, block) for block in blocks])
    return {
        "half the sentences": {
            "train": written(folder / "half.conllu", rng.sample(blocks, len(blocks) // 2))
        },
        "half the heads": {"train": some_heads, "partial": True},
    }


def written(file: Path, blocks: list[str]) -> Path:
    file.write_text("\n\n".join([*blocks, ""]), encoding="utf-8")
    return file


def main(question: str, treebanks: Path, folder: Path, split: str = "dev", seed: int = 1) -> None:
    treebank = treebanks / "ud-2.16" / ("UD_Czech-CLTT" if question == "extra" else "UD_Wolof-WTB")
    [train], [gold] = (treebank.glob(f"*-{name}.conllu") for name in ("train", split))
    folder = folder / f"{question}-{seed}"
    folder.mkdir(parents=True, exist_ok=True)
    if question == "extra":
        others = sorted(treebank.with_name("UD_Czech-CAC").glob("*.conllu"))
        runs: Runs = {"alone": {}, "joined": {"train": [train, *others]}, "extra": {"extra_train": others}}
    else:
        blocks = train.read_text(encoding="utf-8").strip().split("\n\n")
        runs = {"further": further, "partial": partial}[question](blocks, folder, random.Random(seed))
    for name, data in runs.items():
        model, parsed = folder / name, folder / "parsed.conllu"
        trained = arcsweep.train(treebank=treebank, out=model, seed=seed, device="cpu", resume=True, **data)
        arcsweep.parse(model, gold, parsed, device="cpu")
        seconds = sum(epoch["cpu_seconds"] for epoch in trained["epochs"])
        las = arcsweep.evaluate(gold, parsed)["las"]
        print(
            json.dumps({"run": name, f"{split}_las": round(las, 2), "cpu_seconds": round(seconds)}),
            flush=True,
        )


if __name__ == "__main__":
    typer.run(main)
