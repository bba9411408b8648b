"""Derives the portfolio that `auto` starts from, from the recorded runs.

python -m benchmarks.portfolio.derive [--without TREEBANK]... [--out FILE]

For each length of time, the best pair among the candidates that fit comes first. Each further one is that
which makes the best pairs with those before it, on average over the treebanks.
"""

import json
from collections.abc import Sequence
from itertools import combinations
from pathlib import Path
from statistics import fmean
from typing import Any

import typer
import yaml

from benchmarks.portfolio.record import CURVES, candidates
from parser.config.files import changed, load_config
from search_spaces.strategies.portfolio import LEARNED, Entry, Learned

TIMES = (40, 125, 300, 600)  # for one trial, in epochs of `default`
SQUEEZE = 1.4  # a candidate that takes up to so many times as long still fits, with fewer epochs
ENTRIES = 6
# The values of the config `pretrained` that hold for any network over an encoder
ENCODER_OPTIONS = ["pretrained_use", "token_dropout", "embedding_dropout", "lr"]

Record = dict[str, Any]


def records() -> dict[str, Record]:
    return {path.stem: json.loads(path.read_bytes()) for path in sorted(CURVES.glob("*.json"))}


def epoch_seconds(record: Record, name: str) -> float:
    run = record["runs"][name]
    return run["cpu_seconds"] / len(run["dev_las_by_epoch"])


def derive(recorded: Sequence[Record]) -> Learned:
    default, entries = load_config("default"), {}
    for name, changes in candidates().items():
        cost = fmean(epoch_seconds(record, name) / epoch_seconds(record, "default") for record in recorded)
        values = changed(default, changes).applicable()
        entries[name] = Entry(
            epoch_cost=round(cost, 2), changes={k: changes[k] for k in values if k in changes}
        )
    del entries["default"]  # which is every sweep's trial 0
    times = {
        name: entry.epoch_cost * changed(default, entry.changes).epochs for name, entry in entries.items()
    }
    by_time = {
        time: _complementary([name for name in entries if times[name] <= SQUEEZE * time], recorded)
        for time in TIMES
    }
    pretrained = load_config("pretrained")
    return Learned(
        by_time=by_time,
        entries={
            name: entry for name, entry in entries.items() if any(name in own for own in by_time.values())
        },
        over_an_encoder={key: getattr(pretrained, key) for key in ENCODER_OPTIONS},
    )


def _complementary(names: list[str], recorded: Sequence[Record]) -> list[str]:
    def alone(name: str) -> float:
        return fmean(max(record["runs"][name]["dev_las_by_epoch"]) for record in recorded)

    def together(pair: Sequence[str]) -> float:
        return fmean(record["pairs"][" ".join(sorted(pair, key=names.index))] for record in recorded)

    chosen = sorted(max(combinations(names, 2), key=together), key=alone, reverse=True)
    while len(chosen) < min(ENTRIES, len(names)):
        others = (name for name in names if name not in chosen)
        chosen.append(max(others, key=lambda name: fmean(together([name, each]) for each in chosen)))
    return chosen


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
