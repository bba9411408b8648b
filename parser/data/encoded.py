"""Training trees as flat arrays of integers."""

from dataclasses import dataclass

import numpy as np

from parser.data.analyses import LEMMA_RULES, cells_of
from parser.data.conllu.sentences import NO_HEAD, Sentence
from parser.data.lemmas import rule_of
from parser.data.lexicon import FEATURES, MORPH_FEATURES, Lexicon
from parser.data.morphology import encode_bundles
from parser.data.projectivity import lifted, projective_order

ANY_LABEL = -1  # for a gold relation that the parser cannot choose


@dataclass(frozen=True)
class EncodedTrees:
    """Sentences end to end in flat arrays, which workers on one machine share. Each ends with its root."""

    starts: np.ndarray  # [sentences]
    lengths: np.ndarray  # [sentences], in words
    features: np.ndarray  # [tokens, FEATURES]
    heads: np.ndarray  # [tokens], counted from 0 within the sentence; -1 for the root, and if not annotated
    labels: np.ndarray  # [tokens]
    order: np.ndarray  # [tokens], the projective order
    lifted_heads: np.ndarray  # [tokens], of the trees made projective
    forms: list[list[str]]
    bundles: np.ndarray  # [tokens], each one's row in `morph_features`
    morph_features: np.ndarray  # [bundles, the lexicon's morphological features]
    has_morphology: np.ndarray  # [tokens, 2]: whether a word's sentence has XPOS, and whether it has FEATS
    lemma_rules: np.ndarray  # [tokens]; -1 where the lexicon has none for the word

    @classmethod
    def encode(cls, trees: list[Sentence], lexicon: Lexicon) -> "EncodedTrees":
        label_of = {
            (label < len(lexicon.roots), deprel): label for label, deprel in enumerate(lexicon.deprels)
        }
        lengths = np.array([len(tree) for tree in trees], np.int32)
        starts = np.cumsum(lengths + 1) - (lengths + 1)
        total = int(lengths.sum()) + len(trees)
        features = np.empty((total, FEATURES), np.int32)
        heads, labels, order, lifted_heads = (np.empty(total, np.int32) for _ in range(4))
        lemma_rules = np.full(total, -1, np.int32)
        has_morphology = np.zeros((total, 2), np.bool_)
        rule_numbers = {rule: number for number, rule in enumerate(lexicon.entries.get(LEMMA_RULES, []))}
        for tree, start in zip(trees, starts, strict=True):
            span = slice(start, start + len(tree) + 1)
            features[span] = lexicon.encode(tree.forms, tree.tags)
            heads[span] = lifted_heads[span] = _root_last(tree.heads)
            arcs = zip(tree.heads, tree.deprels, strict=True)
            labels[span] = [
                *(label_of.get((head == 0, deprel), ANY_LABEL) for head, deprel in arcs),
                ANY_LABEL,
            ]
            # Without all its heads, a tree has no projective order, and is learned without SWAP
            order[span] = np.arange(len(tree) + 1) if NO_HEAD in tree.heads else projective_order(heads[span])
            has_morphology[start : start + len(tree)] = tree.has("XPOS"), tree.has("FEATS")
            if rule_numbers:
                rules = map(rule_of, cells_of(tree, "FORM"), cells_of(tree, "LEMMA"))
                lemma_rules[start : start + len(tree)] = [rule_numbers.get(rule or "", -1) for rule in rules]
            if (np.diff(order[span]) < 0).any():
                lifted_heads[span] = _root_last(lifted(tree.heads))
        bundles, morph_features = encode_bundles(trees, lexicon.entries[MORPH_FEATURES])
        return cls(
            starts=starts,
            lengths=lengths,
            features=features,
            heads=heads,
            labels=labels,
            order=order,
            lifted_heads=lifted_heads,
            forms=[tree.forms for tree in trees],
            bundles=bundles,
            morph_features=morph_features,
            has_morphology=has_morphology,
            lemma_rules=lemma_rules,
        )

    @property
    def is_word(self) -> np.ndarray:
        """[tokens]"""
        return ~np.isin(np.arange(len(self.heads)), self.starts + self.lengths)

    @property
    def lacks_heads(self) -> np.ndarray:
        """[sentences]"""
        return np.add.reduceat(self.heads < 0, self.starts) > 1

    def padded_rows(self, batch: np.ndarray) -> np.ndarray:
        """[sentences, longest + 1]: each token's row in the flat arrays. Padding repeats the root."""
        lengths = self.lengths[batch, None]
        return self.starts[batch, None] + np.minimum(np.arange(lengths.max() + 1), lengths)


def _root_last(heads: list[int]) -> list[int]:
    return [*(head - 1 if head > 0 else len(heads) if head == 0 else -1 for head in heads), -1]
