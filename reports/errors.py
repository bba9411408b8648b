"""Where two models go wrong: LAS by kind of word, with the count behind each figure."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from parser.data.sentences import Sentence
from parser.evaluation import universal
from parser.transitions.projectivity import non_projective
from reports.differences import Difference, difference
from reports.records import Matchup, Words
from reports.tables import Cell, Signed, Table

LONG_ARC = 7
ARC_LENGTHS = [(1, 1), (2, 2), (3, 6), (LONG_ARC, None)]
SENTENCE_LENGTHS = [(1, 10), (11, 20), (21, 30), (31, 50), (51, None)]
MIN_DISAGREEMENTS = 10  # sentences on which the two differ; from fewer, an interval would be too narrow
LONG, NON_PROJECTIVE, ALL = f"{LONG_ARC}+", "non-projective", "all words"
ONE_SEED = "One seed, chosen on dev, may be luck. “arcsweep confirm” trains the best configs on more."
IN_NON_PROJECTIVE = "non-projective sentences"  # all their words


class Slice(NamedTuple):
    label: str
    words: int
    las: list[float]  # of each contender
    gap: Difference | None  # the second's LAS minus the first's


def words_of(gold: Sequence[Sentence]) -> Words:
    return Words(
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
    relations, counts = np.unique(words.relation, return_counts=True)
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
            str(name): words.relation == name for name in relations[np.argsort(-counts, kind="stable")]
        },
    }
    return {
        view: [_slice(matchup, label, chosen) for label, chosen in kinds.items() if chosen.any()]
        for view, kinds in views.items()
    }


def error_table(name: str, matchup: Matchup, view: str, slices: list[Slice]) -> Table:
    names = [contender.name for contender in matchup.contenders]
    rows: list[list[Cell]] = []
    for each in slices:
        rows.append([each.label, each.words, *each.las])
        if names[1:]:
            rows[-1] += [Signed(each.las[1] - each.las[0])]
            rows[-1] += map(Signed, each.gap.interval) if each.gap else [None, None]
    header = [view, "Words", *names, *(["Difference", "From", "To"] if names[1:] else [])]
    caption = f"{matchup.split.capitalize()} LAS by {view.lower()}" + (
        ", with 95% intervals." if names[1:] else "."
    )
    return Table(f"{name}-{view.lower().replace(' ', '-')}", caption, header, rows)


def doubts_of(matchup: Matchup) -> list[str]:
    """Why the trials support no finding, if they do not."""
    lone = min(len(contender.right) for contender in matchup.contenders) < 2
    return [*matchup.doubts, *[ONE_SEED] * lone]


def findings(matchup: Matchup, views: dict[str, list[Slice]]) -> list[str]:
    """The answer for all, long and non-projective arcs, a sentence each. With doubts, there is none."""
    if len(matchup.contenders) < 2 or doubts_of(matchup):
        return []
    found = {each.label: each for each in [*views["Arc length"], *views["Projectivity"]]}
    reference, challenger = (contender.name for contender in matchup.contenders)
    said = []
    kinds = {
        ALL: "all arcs",
        LONG: f"arcs of {LONG_ARC} words or more",
        NON_PROJECTIVE: "non-projective arcs",
        IN_NON_PROJECTIVE: "arcs in non-projective sentences",
    }
    for label, kind in kinds.items():
        if (each := found.get(label)) is None:
            said.append(f"The {matchup.split} data has no {kind}.")
        elif each.gap is None:
            said.append(f"On {kind} ({each.words:,}), the two disagree too seldom to tell.")
        else:
            low, high = each.gap.interval
            call = (
                "is better than" if low > 0 else "is worse than" if high < 0 else "cannot be told apart from"
            )
            size = f"{each.gap.value:+.2f} LAS, from {low:+.2f} to {high:+.2f}"
            said.append(f"On {kind} ({each.words:,}), {challenger} {call} {reference}: {size}.")
    return said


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
    las = [100 * float(contender.right[:, chosen].mean()) for contender in matchup.contenders]
    return Slice(label, int(chosen.sum()), las, gap)
