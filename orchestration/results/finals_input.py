"""From `final` folders to what their report and their comparison are made from. It opens no test file."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from orchestration.results.method import data_notes
from orchestration.store.about import About
from orchestration.store.final_ledger import FinalLedger, SeedCounts
from orchestration.store.scored_configs import uses_of
from parser.config.schema import tags_read_by
from parser.data.conllu.reading import read_trees
from parser.data.conllu.sentences import Sentence
from parser.errors import InputError
from parser.evaluation.history import cpu_seconds
from reports.finals.records import Column, Counts, Result


def finished_final(folder: Path) -> FinalLedger:
    """The seeds that happen to be scored first are no result."""
    if not (ledger := FinalLedger.open(folder)).is_finished:
        raise InputError(
            f"{folder} has scored {len(ledger.record.seeds)} of its {len(ledger.record.asked_seeds)} seeds. "
            "To finish it, repeat its `arcsweep final` command with --resume."
        )
    return ledger


def counts_against(gold: Sequence[Sentence], ledger: FinalLedger) -> Counts:
    """From its stored predictions."""
    parses = (read_trees(ledger.test_predictions(seed), stored=True) for seed in sorted(ledger.record.seeds))
    return _stacked([SeedCounts.of(gold, parse) for parse in parses])


def columns_of(ledgers: list[FinalLedger]) -> list[Column]:
    """Folders share a column if they have the same test set, and a row if their systems have one name."""
    by_test: dict[str, list[tuple[FinalLedger, str]]] = {}
    for ledger, name in zip(ledgers, _system_names(ledgers), strict=True):
        by_test.setdefault(ledger.record.data.checksums["test"], []).append((ledger, name))
    columns = {test: _column(test, named) for test, named in by_test.items()}
    headings = Counter(column.treebank for column in columns.values())
    return [
        column
        if headings[column.treebank] == 1
        else replace(column, treebank=f"{column.treebank} ({test[:6]})")
        for test, column in columns.items()
    ]


def _system_names(ledgers: list[FinalLedger]) -> list[str]:
    """Their configs' names. Where two on one test set have the same, their folders tell them apart."""
    by_identity = {own.record.identity: own.folder.resolve().name for own in reversed(ledgers)}
    by_identity |= {own.record.identity: own.record.name for own in reversed(ledgers) if own.record.name}
    names = [own.record.name or by_identity[own.record.identity] for own in ledgers]
    tests = [own.record.data.checksums["test"] for own in ledgers]
    for others in ([own.folder.resolve().name for own in ledgers], [str(own.folder) for own in ledgers]):
        taken = Counter(zip(names, tests, strict=True))
        names = [
            name if taken[name, test] == 1 else other
            for name, test, other in zip(names, tests, others, strict=True)
        ]
    return [
        name
        + ", with gold tags" * (tags_read_by(own.record.configs) == "gold")
        + ", with overlap kept" * own.record.data.keep_overlap
        for name, own in zip(names, ledgers, strict=True)
    ]


def _column(test: str, named: list[tuple[FinalLedger, str]]) -> Column:
    ledgers = [ledger for ledger, _ in named]
    abouts = [about for ledger in ledgers if (about := About.stored(ledger.folder))]
    treebank = next(filter(None, (ledger.record.data.name for ledger in ledgers)), "Test set")
    workspaces = {ledger.workspace for ledger in ledgers}
    uses = [uses_of(workspace, test) if workspace else set() for workspace in workspaces]
    return Column(
        treebank=treebank.removeprefix("UD_"),
        results=[_result(ledger, name) for ledger, name in named],
        release=next(filter(None, (about.release for about in abouts)), None),
        configs_scored=len(set().union(*uses)) if all(uses) else None,
        versions=[about.versions["arcsweep"] for about in abouts if "arcsweep" in about.versions],
    )


def _result(ledger: FinalLedger, system: str) -> Result:
    record = ledger.record
    seeds = [record.seeds[seed] for seed in sorted(record.seeds)]
    counts = [own for seed in sorted(record.seeds) if (own := ledger.read_counts(seed))]
    search = str(record.recipe.source.get("method", ""))
    if search and (changes := record.recipe.source.get("changes")):
        search += f" The config was then changed by hand: {changes}."
    return Result(
        system=system,
        folder=str(ledger.folder),
        scores={metric: [seed.test[metric] for seed in seeds] for metric in ("uas", "las", "clas")},
        counts=_stacked(counts) if len(counts) == len(seeds) else None,
        training_data=" ".join(
            own for part, own in record.data.checksums.items() if part.startswith(("train", "extra"))
        ),
        identity=record.identity,
        cpu_seconds=sum(cpu_seconds(seed.history) for seed in seeds),
        data_notes=" ".join(data_notes([record.data])),
        search=search,
    )


def _stacked(seeds: list[SeedCounts]) -> Counts:
    right = np.array([own.right for own in seeds], float)
    return Counts(np.array(seeds[0].words, float), right, [own.relations for own in seeds])
