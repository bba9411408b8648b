"""Where two models go wrong: scores by kind of word, with the count behind each figure."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from parser.data.conllu.sentences import Sentence
from parser.data.projectivity import non_projective
from parser.evaluation.scores import CONTENT_DEPRELS, universal
from reports.records import GoldWords, Matchup
from reports.statistics.differences import Difference, difference

LONG_ARC = 7
ARC_LENGTHS = [(1, 1), (2, 2), (3, 6), (LONG_ARC, None)]
SENTENCE_LENGTHS = [(1, 10), (11, 20), (21, 30), (31, 50), (51, None)]
MIN_DISAGREEMENTS = 10  # sentences on which the two differ; from fewer, an interval would be too narrow
LONG, NON_PROJECTIVE, ALL = f"{LONG_ARC}+", "non-projective", "all words"
IN_NON_PROJECTIVE = "non-projective sentences"  # all their words


class Slice(NamedTuple):
    label: str
    words: int
    scores: list[float]  # of each contender
    gap: Difference | None  # the second's score minus the first's


def words_of(gold: Sequence[Sentence]) -> GoldWords:
    return GoldWords(
        sentence=np.repeat(np.arange(len(gold)), [len(tree) for tree in gold]),
        relation=np.array([universal(deprel) for tree in gold for deprel in tree.deprels]),
        arc_length=np.array(
            [head and abs(head - word) for t in gold for word, head in enumerate(t.heads, 1)]
        ),
        non_projective=np.concatenate([non_projective(tree.heads) for tree in gold]),
    )


def slices_of(matchup: Matchup) -> dict[str, list[Slice]]:
    """By view. A word belongs where its gold arc does."""
    words = matchup.words
    sentence_length = np.bincount(words.sentence)[words.sentence]
    relations, sizes = np.unique(words.relation, return_counts=True)
    views = {
        "Arc length": {"root": words.arc_length == 0, **_bins(words.arc_length, ARC_LENGTHS)},
        "Projectivity": {
            ALL: np.ones(len(words.sentence), bool),
            "projective": ~words.non_projective,
            NON_PROJECTIVE: words.non_projective,
            IN_NON_PROJECTIVE: np.isin(words.sentence, words.sentence[words.non_projective]),
        },
        "Sentence length": _bins(sentence_length, SENTENCE_LENGTHS),
        "Relation": {
            str(name): words.relation == name for name in relations[np.argsort(-sizes, kind="stable")]
        },
    }
    counts = np.isin(words.relation, list(CONTENT_DEPRELS)) | (matchup.objective.metric != "clas")
    return {
        view: [_slice(matchup, label, own & counts) for label, own in kinds.items() if (own & counts).any()]
        for view, kinds in views.items()
    }


def _bins(values: np.ndarray, bins: Sequence[tuple[int, int | None]]) -> dict[str, np.ndarray]:
    return {
        f"{low}+" if high is None else f"{low}" if low == high else f"{low} to {high}": (values >= low)
        & (values <= (high or np.inf))
        for low, high in bins
    }


def _slice(matchup: Matchup, label: str, chosen: np.ndarray) -> Slice:
    _, sentence, words = np.unique(matchup.words.sentence[chosen], return_inverse=True, return_counts=True)
    counts = [np.array([np.bincount(sentence, seed[chosen]) for seed in c.right]) for c in matchup.contenders]
    disagreements = np.count_nonzero(counts[0].mean(0) != counts[-1].mean(0))
    gap = difference(counts[0], counts[1], words) if disagreements >= MIN_DISAGREEMENTS else None
    scores = [100 * float(contender.right[:, chosen].mean()) for contender in matchup.contenders]
    return Slice(label, int(chosen.sum()), scores, gap)
