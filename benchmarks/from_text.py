"""A model with a tokeniser: its columns on gold tokens, its scores from raw text, and the cost of text.

python -m benchmarks.from_text MODEL GOLD [--cost]
"""

import io
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

import typer
from udtools import udeval

import arcsweep
from parser.data.conllu.reading import read_trees
from parser.data.conllu.tokens import raw_text

PROGRAM = [sys.executable, "-m", "arcsweep"]
FROM_TEXT = ["--input", "text", "--fill", "all"]
ROUNDS, COPIES = 3, 4


def scores(model: Path, gold: Path, folder: Path) -> dict[str, object]:
    arcsweep.parse(model, gold, folder / "tokens", device="cpu", fill="all")
    text = raw_text(read_trees(gold)).encode()
    arcsweep.parse(model, io.BytesIO(text), folder / "text", device="cpu", input="text", fill="all")
    ours = {name: arcsweep.evaluate(gold, folder / name, align=True)["f1"] for name in ("tokens", "text")}
    official = udeval.evaluate(*(udeval.load_conllu_file(str(file)) for file in (gold, folder / "text")))
    theirs = {name.lower(): 100 * score.f1 for name, score in official.items()}
    validator = [
        Path(sys.executable).with_name("udvalidate"),
        "--lang",
        "ud",
        "--level",
        "2",
        folder / "text",
    ]
    return {
        **{name: {metric: round(score, 2) for metric, score in own.items()} for name, own in ours.items()},
        "largest_gap_to_udtools": max(abs(score - theirs[name]) for name, score in ours["text"].items()),
        "is_valid": subprocess.run(list(map(str, validator))).returncode == 0,
    }


def cost(model: Path, gold: Path, folder: Path) -> dict[str, float]:
    """Speeds are in CPU time, with that of starting up taken off."""

    def used(copies: int, from_text: bool) -> tuple[float, int]:
        content = (raw_text(read_trees(gold)) + "\n\n").encode() if from_text else gold.read_bytes()
        (folder / "input").write_bytes(content * copies)
        command = [*PROGRAM, "parse", str(model), str(folder / "input"), *FROM_TEXT * from_text]
        _, failed, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
        assert not failed
        return usage.ru_utime + usage.ru_stime, usage.ru_maxrss

    def seconds(from_text: bool) -> float:
        return used(1 + COPIES, from_text)[0] - used(1, from_text)[0]

    return {
        "speed_over_tokens": median(seconds(False) / seconds(True) for _ in range(ROUNDS)),
        "memory_at_ten_times": used(10 * COPIES, True)[1] / used(COPIES, True)[1],
    }


def main(model: Path, gold: Path, with_cost: bool = typer.Option(False, "--cost")) -> None:
    with tempfile.TemporaryDirectory() as folder:
        print(json.dumps((cost if with_cost else scores)(model, gold, Path(folder))))


if __name__ == "__main__":
    typer.run(main)
