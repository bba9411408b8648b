"""New training sentences from old ones: a phrase gives way to a like one from elsewhere in train.

Phrases are alike if their top words agree in relation, UPOS, XPOS and FEATS, in their head's UPOS and side,
and in whether the phrase opens its sentence. So case and agreement mostly survive, and meaning does not.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

import numpy as np

from parser.data.encoded import EncodedTrees
from parser.data.lexicon import TAG, TREEBANK
from parser.evaluation.scores import CONTENT_DEPRELS, universal
from parser.kernels.compiling import kernel

MAX_PHRASE = 30  # words


class TrainingSet(NamedTuple):
    """An epoch's sentences."""

    trees: EncodedTrees
    sources: np.ndarray  # [tokens]: the row of train that each is a copy of


class Grafter:
    """A phrase is a subtree of a content relation that has no gap and no non-projective arc inside."""

    def __init__(self, trees: EncodedTrees, deprels: Sequence[str]) -> None:
        self.trees = trees
        self.starts = np.repeat(trees.starts, trees.lengths + 1)  # of each token's sentence
        self.first, self.last, sizes = _yields(trees.heads, self.starts)
        breaks = np.cumsum(np.diff(trees.order, prepend=0) != 1)
        content = np.array([universal(deprel) in CONTENT_DEPRELS for deprel in deprels])
        tops = np.flatnonzero(
            (trees.labels >= 0)
            & ~np.repeat(trees.lacks_heads, trees.lengths + 1)
            & (trees.heads != np.repeat(trees.lengths, trees.lengths + 1))  # no whole sentence
            & content[trees.labels]
            & (sizes <= MAX_PHRASE)
            & (sizes == self.last - self.first + 1)
            & (breaks[self.first] == breaks[self.last])
        )
        self.tops = tops = tops[np.lexsort((-self.last[tops], self.first[tops]))]  # outer before inner
        heads, tags = self.starts[tops] + trees.heads[tops], trees.features[:, TAG]
        likeness = [trees.labels[tops], tags[tops], trees.bundles[tops], tags[heads], heads < tops]
        likeness += [self.first[tops] == self.starts[tops], trees.features[tops, TREEBANK]]
        _, self.kinds, self.counts = np.unique(likeness, axis=1, return_inverse=True, return_counts=True)
        self.by_kind = tops[np.argsort(self.kinds, kind="stable")]

    def draw(self, rate: float, rng: np.random.Generator) -> TrainingSet:
        """Each phrase is replaced with this chance, unless one around it is."""
        chosen = np.flatnonzero(rng.random(len(self.tops)) < rate)
        reach = np.maximum.accumulate(self.last[self.tops[chosen]])
        chosen = chosen[np.diff(reach, prepend=-1) > 0]
        kinds = self.kinds[chosen]
        picks = (np.cumsum(self.counts) - self.counts)[kinds] + rng.integers(self.counts[kinds])
        return self._grafted(self.tops[chosen], self.by_kind[picks])

    def _grafted(self, sites: np.ndarray, donors: np.ndarray) -> TrainingSet:
        trees, total = self.trees, len(self.starts)
        edges = np.bincount(self.first[sites], minlength=total) - np.bincount(
            self.last[sites] + 1, minlength=total
        )
        copies = 1 - np.cumsum(edges)  # how many new tokens stand for each old one: a graft, for its site
        copies[sites] = self.last[donors] - self.first[donors] + 1
        stands_for = np.repeat(np.arange(total), copies)
        rows, moved_to = np.arange(len(stands_for)), np.cumsum(copies) - copies
        starts = np.append(0, moved_to[(trees.starts + trees.lengths)[:-1]] + 1)
        lengths = (np.diff(starts, append=len(rows)) - 1).astype(np.int32)
        own_start = np.repeat(starts, lengths + 1)

        moved_to[sites] += donors - self.first[donors]
        copied = np.arange(total)
        copied[sites] = donors
        from_top = rows - moved_to[stands_for]
        sources = copied[stands_for] + from_top

        def relinked(heads: np.ndarray) -> np.ndarray:
            above = self.starts + heads
            new = np.where(from_top, rows + above[sources] - sources, moved_to[above[stands_for]])
            return np.where(heads[stands_for] < 0, -1, new - own_start).astype(np.int32)

        walk = np.argsort((self.starts + trees.order)[stands_for], kind="stable")
        forms = np.array([*chain.from_iterable([*words, ""] for words in trees.forms)], object)[sources]
        grafted = replace(
            trees,
            starts=starts,
            lengths=lengths,
            features=trees.features[sources],
            heads=relinked(trees.heads),
            labels=trees.labels[sources],
            order=(np.argsort(walk) - own_start).astype(np.int32),
            lifted_heads=relinked(trees.lifted_heads),
            bundles=trees.bundles[sources],
            has_morphology=trees.has_morphology[sources],
            lemma_rules=trees.lemma_rules[sources],
            forms=[words[:-1].tolist() for words in np.split(forms, starts[1:])],
        )
        return TrainingSet(grafted, sources)


@kernel
def _yields(heads: np.ndarray, starts: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each token, the first and the last row of its subtree, and the subtree's size."""
    first, last, sizes = np.arange(len(heads)), np.arange(len(heads)), np.ones(len(heads), np.int64)
    for row in range(len(heads)):
        above = row
        while heads[above] >= 0:
            above = starts[above] + heads[above]
            first[above], last[above] = min(first[above], row), max(last[above], row)
            sizes[above] += 1
    return first, last, sizes
