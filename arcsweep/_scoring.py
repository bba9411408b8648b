"""The API for treebanks and parses: download, evaluate, compare. None of it needs torch."""

from collections.abc import Iterable
from dataclasses import asdict
from os import PathLike
from typing import Any

from conllu import TokenList

from arcsweep._arguments import Location, path
from parser.data.conllu.reading import read_trees
from parser.data.conllu.sentences import Sentence
from parser.data.conllu.token_lists import trees_in
from parser.data.releases import DEFAULT
from parser.errors import InputError
from parser.evaluation import scores
from parser.evaluation.alignment import aligned_scores
from parser.evaluation.objective import LAS

Trees = Location | Iterable[TokenList]
# The columns that `parse` leaves as the input has them, each with the score that then gains from it
PASSED_THROUGH = {"upos": "mlas", "xpos": "", "ufeats": "mlas", "lemmas": "blex"}


def _trees(given: Trees, role: str) -> list[Sentence]:
    return read_trees(path(given)) if isinstance(given, str | PathLike) else trees_in(given, f"`{role}`")


def evaluate(gold: Trees, predicted: Trees, *, align: bool = False) -> dict[str, Any]:
    """Score trees against others, and return what `arcsweep eval --json` prints.

    With `align`, they may be another tokenisation of the same text.
    """
    both = _trees(gold, "gold"), _trees(predicted, "predicted")
    if align:
        f1 = aligned_scores(*both)
        attachment = {metric: f1[metric] for metric in ("uas", "las", "clas")} | {
            "full_las": f1.pop("full_las")
        }
        as_in_gold = [column for column in PASSED_THROUGH if f1[column] == 100]
        as_in_gold += dict.fromkeys(PASSED_THROUGH[column] for column in as_in_gold if PASSED_THROUGH[column])
        counts = {"words": sum(map(len, both[0])), "sentences": len(both[0])}
        return {**attachment, **counts, "f1": f1, "as_in_gold": as_in_gold}
    return {
        **asdict(scores.evaluate(*both)),
        "tag_accuracy": scores.tag_accuracy(*both),
        "non_projective": asdict(scores.non_projective_scores(*both)),
    }


def compare(gold: Trees, a: Trees, b: Trees) -> dict[str, Any]:
    """Test the LAS of two parses, or two `final` folders. Returns what `arcsweep compare --json` prints."""
    from reports.statistics.differences import difference, paired_bootstrap, scores_of

    trees = _trees(gold, "gold")
    if len(trees) < 2:
        raise InputError(f"{trees[0].source} has one sentence, which is too few to resample.")
    folders = [path(own) for own in (a, b) if isinstance(own, str | PathLike) and path(own).is_dir()]
    if len(folders) == 1:
        raise InputError(f"{folders[0]} is a folder. Compare two parses, or two `final` folders.")
    words, finals = LAS.words_by_sentence(trees), []
    if folders:
        from orchestration.results.finals_input import counts_against, finished_final

        finals = list(map(finished_final, folders))
        right_a, right_b = (counts_against(trees, final).right for final in finals)
    else:
        right_a, right_b = (LAS.right_by_sentence(trees, _trees(*own))[None] for own in [(a, "a"), (b, "b")])
    found = (
        difference(right_a, right_b, words) if folders else paired_bootstrap(right_a[0], right_b[0], words)
    )
    return {
        "las_a": float(scores_of(right_a, words).mean()),
        "las_b": float(scores_of(right_b, words).mean()),
        "seeds": [len(right_a), len(right_b)],
        "keep_overlap": any(final.record.data.keep_overlap for final in finals),
        "difference": found.value,
        "interval": list(found.interval),
        "p_value": found.p_value,
        "words": int(words.sum()),
        "sentences": len(trees),
    }


def download(
    name: str, *, release: str = DEFAULT, out: Location | None = None, mirror: str | None = None
) -> str:
    """Fetch a UD treebank into `out`, by default a folder of its name, and return that folder."""
    from parser.data.download import download_treebank

    folder = path(name if out is None else out)
    download_treebank(name, release, folder, mirror)
    return str(folder)
