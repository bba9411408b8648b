"""The API for treebanks and parses: download and compare. None of it needs torch."""

from os import PathLike
from typing import Any

from arcsweep._arguments import Location, path
from arcsweep._evaluating import Trees, trees_given
from parser.data.releases import DEFAULT
from parser.errors import InputError
from parser.evaluation.objective import LAS


def compare(gold: Trees, a: Trees, b: Trees) -> dict[str, Any]:
    """Test the LAS of two parses, or two `final` folders. Returns what `arcsweep compare --json` prints."""
    from reports.statistics.differences import difference, paired_bootstrap, scores_of

    trees = trees_given(gold, "gold")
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
        right_a, right_b = (
            LAS.right_by_sentence(trees, trees_given(*own))[None] for own in [(a, "a"), (b, "b")]
        )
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
