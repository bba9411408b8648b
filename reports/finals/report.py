"""One page on several `final` runs."""

from collections.abc import Callable, Sequence

from reports.finals.records import Column, Result
from reports.finals.tables import (
    caveats,
    comparisons_in,
    differences_table,
    main_table,
    relations_table,
    seeds_text,
)
from reports.rendering.pages import TEMPLATES
from reports.rendering.tables import Table
from reports.text import counted, cpu_time_text, listed


class FinalsReport:
    def __init__(self, columns: Sequence[Column]) -> None:
        self.columns, self.method = columns, _method(columns)
        self.main, self.differences = main_table(columns), differences_table(columns)
        self.relations = [relations_table(f"relations-{n}", own) for n, own in enumerate(columns, 1)]

    @property
    def tables(self) -> list[Table]:
        return [table for table in [self.main, self.differences, *self.relations] if table.rows]

    def page(self) -> str:
        answer = [text for column in self.columns for text in _answer(column)] + caveats(self.columns)
        return TEMPLATES.get_template("finals.html").render(report=self, answer=answer)


def _answer(column: Column) -> list[str]:
    results = column.results
    means = [sum(result.scores["las"]) / result.seeds for result in results]
    best = means.index(max(means))
    has = "has the best test LAS," if results[1:] else "has a test LAS of"
    said = [f"On {column.treebank}, {results[best].system} {has} {means[best]:.2f}."]
    for different, verb in [(True, "is ahead of"), (False, "cannot be told apart from")]:
        pairs = [p for p in comparisons_in(column) if p.ahead == best and p.different == different]
        if pairs:
            said.append(f"It {verb} {listed(results[pair.behind].system for pair in pairs)}.")
    for result in results:
        if result.counts is None:
            said.append(
                f"{result.folder} lacks counts by sentence and relation, so it is only in the main table. "
                "To add them, repeat its `final` command with --resume."
            )
        elif result.seeds == 1 and results[1:]:
            said.append(f"With one seed, {result.system} cannot be tested against the others.")
    return [" ".join(said)]


def _systems_by(results: Sequence[Result], text_of: Callable[[Result], str]) -> dict[str, list[str]]:
    texts = filter(None, map(text_of, results))
    return {
        text: list(dict.fromkeys(own.system for own in results if text_of(own) == text)) for text in texts
    }


def _method(columns: Sequence[Column]) -> str:
    results = [result for column in columns for result in column.results]
    data = listed(c.treebank + f" (Universal Dependencies {c.release})" * bool(c.release) for c in columns)
    versions = sorted({version for column in columns for version in column.versions})
    program = f"arcsweep {listed(versions)}" if versions else "arcsweep"
    said = [
        f"Parsers were trained with {program} on {data}.",
        *(
            f"The config of {listed(systems)} came from a search. {text}"
            for text, systems in _systems_by(results, lambda result: result.search).items()
        ),
        *(
            f"For {listed(systems)} on {column.treebank}: {text}"
            for column in columns
            for text, systems in _systems_by(column.results, lambda result: result.data_notes).items()
        ),
        f"Each system was trained on {seeds_text(columns)}, in "
        f"{cpu_time_text(sum(result.cpu_seconds for result in results))} for all, and each run's best epoch "
        "on dev was scored on the test set, with gold tokens, by the metrics of the CoNLL 2018 shared task.",
    ]
    for column in columns:
        known, shown = column.configs_scored, len({(r.identity, r.training_data) for r in column.results})
        count = counted(max(known or 0, shown), "config")
        said.append(
            f"The test set of {column.treebank} was scored with {'at least ' * (not known)}{count} in all."
        )
    if any(map(comparisons_in, columns)):
        said.append(
            "Differences in LAS were tested at the 5% level with a jackknife over both seeds and sentences, "
            "corrected for the number of comparisons on each treebank."
        )
    return " ".join(said)
