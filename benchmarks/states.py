"""Keeps the figures of a report's views of errors, for docs/results.md.

python -m benchmarks.states SWEEP OUT.json

SWEEP is a finished sweep of `spaces/states.yaml`.
"""

import json
from pathlib import Path

import typer

from orchestration.results.report_input import sweep_table
from orchestration.store.sweep_ledger import SweepLedger
from reports.statistics.errors import slices_of


def main(sweep: Path, out: Path) -> None:
    ledger, rows = SweepLedger(sweep), []
    for matchup in sweep_table(ledger, ledger.read_runs()).matchups:
        if matchup.contenders[0].name != "window":
            continue
        views = slices_of(matchup)
        rows += [
            {
                "model": matchup.contenders[1].name,
                "seeds": len(matchup.contenders[1].right),
                "arcs": each.label,
                "words": each.words,
                "window_las": round(each.scores[0], 2),
                "las": round(each.scores[1], 2),
                "interval": each.gap and [round(end, 2) for end in each.gap.interval],
            }
            for each in [*views["Projectivity"], *views["Arc length"]]
        ]
    lines = ",\n".join(map(json.dumps, rows))
    out.write_text(f"[\n{lines}\n]\n", encoding="utf-8")


if __name__ == "__main__":
    typer.run(main)
