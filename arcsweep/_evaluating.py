"""The API for scoring a parse. It needs no torch."""

from collections.abc import Iterable
from dataclasses import asdict
from os import PathLike
from pathlib import Path
from typing import Any

from conllu import TokenList

from arcsweep._arguments import Location, path
from parser.data.conllu.reading import read_trees
from parser.data.conllu.sentences import Sentence
from parser.data.conllu.token_lists import trees_in
from parser.errors import InputError
from parser.evaluation import scores
from parser.evaluation.alignment import SCORES_OF, aligned_scores, scores_reading
from parser.storage import write_atomically

Trees = Location | Iterable[TokenList]


def trees_given(given: Trees, role: str) -> list[Sentence]:
    return read_trees(path(given)) if isinstance(given, str | PathLike) else trees_in(given, f"`{role}`")


def evaluate(
    gold: Trees, predicted: Trees, *, align: bool = False, report: Location | None = None
) -> dict[str, Any]:
    """Score trees against others, and return what `arcsweep eval --json` prints.

    With `align`, they may be another tokenisation of the same text. `report` is a page of errors to write.
    """
    if align and report is not None:
        raise InputError(
            "--report sets each tree against its gold one, which needs the same words. Leave out --align."
        )
    both = trees_given(gold, "gold"), trees_given(predicted, "predicted")
    if align:
        f1 = aligned_scores(*both)
        attachment = {metric: f1[metric] for metric in ("uas", "las", "clas")} | {
            "full_las": f1.pop("full_las")
        }
        as_in_gold = scores_reading(column for column, own in SCORES_OF.items() if f1[own[0]] == 100)
        counts = {"words": sum(map(len, both[0])), "sentences": len(both[0])}
        return {**attachment, **counts, "f1": f1, "as_in_gold": as_in_gold}
    relations = sorted(scores.counts_by_relation(*both).items(), key=lambda item: (-item[1].gold, item[0]))
    found = {
        **asdict(scores.evaluate(*both)),
        "tag_accuracy": scores.tag_accuracy(*both),
        "non_projective": asdict(scores.non_projective_scores(*both)),
        "columns": scores.column_scores(*both),
        "relations": [
            {"relation": name}
            | {key: getattr(own, key) for key in ("gold", "predicted", "precision", "recall", "f1")}
            for name, own in relations
        ],
    }
    return found if report is None else found | {"report": str(_write_report(*both, path(report)))}


def _write_report(gold: list[Sentence], predicted: list[Sentence], out: Path) -> Path:
    from reports.evaluation.report import errors_page
    from reports.rendering.pages import place_for, sealed_page

    page = place_for(out, "errors.html", ["errors"], "a page of `eval`")
    write_atomically(page, sealed_page(errors_page(gold, predicted), ["errors"]))
    return page
