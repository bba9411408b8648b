"""Derives the portfolio that `auto` starts from, from the recorded runs.

python -m benchmarks.portfolio.derive [--without TREEBANK]... [--out FILE]

Every search begins with `default`. Each entry is the candidate that makes the best pairs with those before
it, on average over the treebanks. A portfolio has attention in it, since the search is to try that.
"""

import json
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

import typer
import yaml

from benchmarks.portfolio.record import CURVES, candidates
from search_spaces.strategies.portfolio import LEARNED, Learned

ENTRIES = 4

Record = dict[str, Any]


def records() -> dict[str, Record]:
    return {path.stem: json.loads(path.read_bytes()) for path in sorted(CURVES.glob("*.json"))}


def derive(recorded: Sequence[Record]) -> Learned:
    changes, chosen = candidates(), ["default"]

    def together(*pair: str) -> float:
        return fmean(record["pairs"][" ".join(sorted(pair, key=list(changes).index))] for record in recorded)

    while len(chosen) <= ENTRIES:
        others = [name for name in changes if name not in chosen]
        if len(chosen) == ENTRIES and not any("scoring" in changes[name] for name in chosen):
            others = [name for name in others if "scoring" in changes[name]]
        chosen.append(max(others, key=lambda name: fmean(together(name, each) for each in chosen)))
    return Learned(entries={name: changes[name] for name in chosen[1:]})


def main(without: list[str] | None = None, out: Path = LEARNED) -> None:
    used = {name: record for name, record in records().items() if name not in (without or [])}
    text = yaml.safe_dump(
        derive(list(used.values())).model_dump(), sort_keys=False, default_flow_style=None, width=110
    )
    out.write_text(
        f"# Written by benchmarks/portfolio/derive.py, from {', '.join(used)}.\n{text}", encoding="utf-8"
    )


if __name__ == "__main__":
    typer.run(main)
