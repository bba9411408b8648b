"""Prints the table of the real runs that `targets` recorded, and draws `auto` beside its rivals.

python -m benchmarks.portfolio.gains [--out docs/images/gains.png]
"""

import json
from pathlib import Path
from statistics import fmean

import typer
from matplotlib.figure import Figure

from benchmarks.portfolio.targets import ARMS

DRAWN = {
    "One run of accurate, in a quarter of the time": (["accurate-1", "accurate-2"], "#b8b8b8"),
    "Two long runs of accurate, as an ensemble": (["two-long-runs"], "#6f6f6f"),
    "auto": (["auto-1", "auto-2"], "#0072b2"),
}


def recorded(folder: Path) -> dict[str, dict[str, float]]:
    """Each arm's test LAS, by treebank. A treebank with only some of the arms that are drawn is left out."""
    found = {}
    for file in sorted(folder.glob("auto-UD_*.json")):
        treebank, _, every = file.stem.removeprefix("auto-UD_").rpartition("-every-")
        arms = json.loads(file.read_bytes())["arms"]
        if all(arm in arms for names, _ in DRAWN.values() for arm in names):
            name = treebank if every == "1" else f"1/{every} of {treebank}"
            found[name] = {arm: figures["test_las"] for arm, figures in arms.items()}
    return found


def main(figures: Path = Path("docs/figures"), out: Path = Path("docs/images/gains.png")) -> None:
    scores = recorded(figures)
    print("| Arm", *scores, sep=" | ", end=" |\n")
    for arm in ARMS:
        print(f"| {arm}", *(las.get(arm, "") for las in scores.values()), sep=" | ", end=" |\n")
    figure = Figure(figsize=(7, 3.4), layout="constrained")
    axes = figure.subplots()
    for place, (label, (arms, colour)) in enumerate(DRAWN.items()):
        means = [fmean(las[arm] for arm in arms) for las in scores.values()]
        rows = [row + 0.28 * (place - 1) for row in range(len(scores))]
        bars = axes.barh(rows, means, 0.26, color=colour, label=label)
        axes.bar_label(bars, fmt="%.1f", padding=3)
    axes.set_yticks(range(len(scores)), list(scores))
    axes.set_xlabel("Test LAS")
    axes.invert_yaxis()
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside upper left", frameon=False)
    figure.savefig(out, dpi=110)


if __name__ == "__main__":
    typer.run(main)
