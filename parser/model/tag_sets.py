"""The combinations of UPOS, XPOS and FEATS that train has, among which a word's tags are chosen."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from parser.data.analyses import UNANNOTATED
from parser.data.conllu.sentences import morph_features_of

CACHED = 4096  # combinations of given cells

Tags = tuple[str, ...]  # UPOS, XPOS and FEATS


class TagSets:
    """A stored set that lacks a column stands for the fuller sets that agree with it, if there are any."""

    def __init__(self, stored: Sequence[Tags], upos_alone: bool) -> None:
        """With `upos_alone`, the sets that share a UPOS are one choice."""
        fuller = _fullest_agreeing(stored)
        full = [number for number, own in enumerate(fuller) if own == [number]]
        shown = {n: tuple(cell or "_" for cell in stored[n]) for n in full}
        choice_of = {n: (tags[0], "_", "_") if upos_alone else tags for n, tags in shown.items()}
        self.choices: list[Tags] = list(dict.fromkeys(choice_of.values()))
        numbers = {tags: number for number, tags in enumerate(self.choices)}
        self.meanings = [list(dict.fromkeys(numbers[choice_of[n]] for n in own)) for own in fuller]
        self._full = [(upos, xpos, morph_features_of("_", feats)) for upos, xpos, feats in shown.values()]
        self._choice_of_full = [numbers[tags] for tags in choice_of.values()]
        self.disagreement = lru_cache(CACHED)(self._disagreement)

    def _disagreement(self, upos: str, xpos: str, feats: str) -> np.ndarray:
        """[choices]: 0 for those that agree best with these cells, of which any may be `_`.

        UPOS outweighs XPOS, and that FEATS. Features that train has in no one set count each for itself.
        """
        features = morph_features_of("_", feats)
        agreement = [
            8 * (own_upos == upos != "_")
            + 4 * (own_xpos == xpos != "_")
            + ((own_features == features) + len(own_features & features) / len(features) if features else 0)
            for own_upos, own_xpos, own_features in self._full
        ]
        best = np.zeros(len(self.choices), np.float32)
        np.maximum.at(best, self._choice_of_full, agreement)
        return best.max() - best


def _fullest_agreeing(stored: Sequence[Tags]) -> list[list[int]]:
    """For each set, those that have all its cells and are themselves part of no other."""
    codes = np.unique(np.array(stored, str), return_inverse=True)[1].reshape(-1, 3)
    agreeing = [[number] for number in range(len(stored))]
    for number, tags in enumerate(stored):
        if UNANNOTATED in tags:
            known = [column for column, cell in enumerate(tags) if cell != UNANNOTATED]
            agreeing[number] = np.flatnonzero((codes[:, known] == codes[number, known]).all(1)).tolist()
    return [[other for other in own if agreeing[other] == [other]] for own in agreeing]
