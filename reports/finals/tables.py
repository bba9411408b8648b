"""The tables of test scores: systems by treebanks, their differences, and scores by relation."""

from collections.abc import Sequence

from parser.evaluation.scores import RelationCounts
from reports.finals.records import Column
from reports.rendering.tables import Cell, Signed, Span, Spread, Table
from reports.statistics.verdicts import Comparison, compare_all
from reports.text import listed, metric_text, p_text

METRICS = ("uas", "las", "clas")
ABSENT = RelationCounts(0, 0, 0)


def systems_in(columns: Sequence[Column]) -> list[str]:
    return list(dict.fromkeys(result.system for column in columns for result in column.results))


def seeds_text(columns: Sequence[Column]) -> str:
    fewest, *_, most = sorted([result.seeds for column in columns for result in column.results] * 2)
    return "one seed" if most == 1 else f"{most} seeds" if fewest == most else f"{fewest} to {most} seeds"


def caveats(columns: Sequence[Column]) -> list[str]:
    """What a reader would wrongly take for granted from a row or a column."""
    results = [result for column in columns for result in column.results]
    said = [
        f"On {column.treebank}, the systems did not all have the same training data."
        for column in columns
        if len({result.training_data for result in column.results}) > 1
    ]
    varied = [s for s in systems_in(columns) if len({r.identity for r in results if r.system == s}) > 1]
    if varied:
        said.append(f"The config of {listed(varied)} differs from treebank to treebank.")
    return said


def main_table(columns: Sequence[Column]) -> Table:
    by_system = [{result.system: result for result in column.results} for column in columns]
    rows: list[list[Cell]] = [
        [
            metric_text(metric),
            system,
            *(Spread(own[system].scores[metric]) if system in own else None for own in by_system),
        ]
        for metric in METRICS
        for system in systems_in(columns)
    ]
    seeds = seeds_text(columns)
    spread = f"each from {seeds}" if seeds == "one seed" else f"mean ± standard deviation over {seeds}"
    caption = " ".join([f"Test scores on gold tokens, {spread}.", *caveats(columns)])
    return Table("main", caption, ["Metric", "System", *(c.treebank for c in columns)], rows, grouped=True)


def comparisons_in(column: Column) -> list[Comparison]:
    """Of the results that have counts and two seeds, by their index."""
    testable = {i: r.counts for i, r in enumerate(column.results) if r.counts and r.seeds > 1}
    if not testable or len(words := next(iter(testable.values())).words) < 2:
        return []
    return compare_all({index: counts.right for index, counts in testable.items()}, words)


def differences_table(columns: Sequence[Column]) -> Table:
    rows: list[list[Cell]] = [
        [
            column.treebank,
            column.results[pair.ahead].system,
            column.results[pair.behind].system,
            *map(Signed, (pair.difference.value, *pair.difference.interval)),
            p_text(pair.p_value),
            "differ" if pair.different else "cannot be told apart",
        ]
        for column in columns
        for pair in comparisons_in(column)
    ]
    return Table(
        "test-differences",
        "Differences in test LAS, with 95% intervals over seeds and sentences. The p-values allow for the "
        "number of comparisons on each treebank, and decide the verdict.",
        ["Treebank", "Ahead", "Behind", "Difference", "From", "To", "p", "Verdict"],
        rows,
        span=Span("95% interval", 4, 2),
        grouped=True,
    )


def relations_table(name: str, column: Column) -> Table:
    counted = {result.system: result.counts.relations for result in column.results if result.counts}
    gold = {key: own.gold for seeds in counted.values() for key, own in seeds[0].items() if own.gold}
    rows: list[list[Cell]] = [
        [key, gold[key], *(Spread([own.get(key, ABSENT).f1 for own in seeds]) for seeds in counted.values())]
        for key in sorted(gold, key=lambda key: (-gold[key], key))
    ]
    caption = (
        f"Labelled attachment F1 by relation, subtypes aside, on the test set of {column.treebank}. "
        "With several seeds, mean ± standard deviation."
    )
    return Table(name, caption, ["Relation", "Words", *counted], rows, span=Span("F1", 2, len(counted)))
