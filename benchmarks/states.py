"""Each state encoder of a sweep against its window: on all, long and non-projective arcs.

python -m benchmarks.states SWEEP OUT.json

SWEEP is a finished sweep of `spaces/states.yaml`. The figures are those of the report's view of errors,
which compares only the best attention with the window.
"""

import json
from pathlib import Path

import numpy as np
import typer

from orchestration.ledger import Ledger, ranked
from orchestration.sweep_data import load_gold
from parser.data.sentences import read_trees
from parser.evaluation import right_words
from reports.errors import ALL, LONG, NON_PROJECTIVE, slices_of, words_of
from reports.records import Contender, Matchup


def main(sweep: Path, out: Path) -> None:
    ledger = Ledger(sweep)
    gold, contenders = load_gold(ledger, "dev"), {}
    for runs in ranked(ledger.read_trials()):
        right = [right_words(gold, read_trees(ledger.predictions(run, "dev"))) for run in runs]
        contenders[runs[0].config.state] = Contender(runs[0].config.state, "", np.array(right))
    window, rows = contenders.pop("window"), []
    for state, contender in sorted(contenders.items()):
        views = slices_of(Matchup("", "dev", words_of(gold), [window, contender]))
        found = {each.label: each for each in [*views["Arc length"], *views["Projectivity"]]}
        rows += [
            {
                "state": state,
                "seeds": len(contender.right),
                "arcs": each.label,
                "words": each.words,
                "window_las": round(each.las[0], 2),
                "las": round(each.las[1], 2),
                "interval": each.gap and [round(end, 2) for end in each.gap.interval],
            }
            for each in map(found.get, (ALL, LONG, NON_PROJECTIVE))
            if each
        ]
    lines = ",\n".join(map(json.dumps, rows))
    out.write_text(f"[\n{lines}\n]\n", encoding="utf-8")
    print(lines)


if __name__ == "__main__":
    typer.run(main)
