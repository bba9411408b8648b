"""Each config of a finished grid against its base, by kind of arc, for docs/results.md.

python -m benchmarks.slices SWEEP OUT.json
"""

import json
from pathlib import Path

import numpy as np
import typer

from orchestration.store.records import Trial, ranked
from orchestration.store.sweep_data import load_gold
from orchestration.store.sweep_ledger import SweepLedger
from parser.data.conllu.reading import read_trees
from parser.evaluation.scores import right_words
from reports.records import Contender, Matchup
from reports.statistics.errors import slices_of, words_of


def main(sweep: Path, out: Path) -> None:
    ledger, rows = SweepLedger(sweep), []
    [gold] = load_gold(ledger, "dev")

    def contender(seeds: list[Trial]) -> Contender:
        parses = [read_trees(ledger.predictions(run, "dev"), stored=True) for run in seeds]
        name = ", ".join(map(str, seeds[0].params.values()))
        return Contender(name, "", np.array([right_words(gold, parse) for parse in parses]))

    base, *others = map(contender, sorted(ranked(ledger.read_trials()), key=lambda seeds: seeds[0].number))
    for other in others:
        views = slices_of(Matchup("", "dev", words_of(gold), [base, other]))
        rows += [
            {
                "model": other.name,
                "seeds": len(other.right),
                "arcs": each.label,
                "words": each.words,
                "base_las": round(each.scores[0], 2),
                "las": round(each.scores[1], 2),
                "interval": each.gap and [round(end, 2) for end in each.gap.interval],
            }
            for each in [*views["Projectivity"], *views["Arc length"]]
        ]
    lines = ",\n".join(map(json.dumps, rows))
    out.write_text(f"[\n{lines}\n]\n", encoding="utf-8")


if __name__ == "__main__":
    typer.run(main)
