"""Training data, prepared once and shared by every config."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from parser.data.lexicon import FEATURES, RESERVED, VECTOR, WORD, Lexicon, vector_keys
from parser.data.morphology import encode_bundles
from parser.data.sentences import NO_TAG, Sentence
from parser.data.treebank import Treebank, checksum
from parser.data.vectors import Vectors, read_vectors
from parser.transitions.oracle import ANY_LABEL, Gold
from parser.transitions.projectivity import lifted, projective_order


@dataclass(frozen=True)
class EncodedTrees:
    """Sentences end to end in flat arrays, which workers on one machine share. Each ends with its root."""

    starts: np.ndarray  # [sentences]
    lengths: np.ndarray  # [sentences], in words
    features: np.ndarray  # [tokens, FEATURES]
    heads: np.ndarray  # [tokens], counted from 0 within the sentence; -1 for the root itself
    labels: np.ndarray  # [tokens]
    order: np.ndarray  # [tokens], the projective order
    lifted_heads: np.ndarray  # [tokens], of the trees made projective
    forms: list[list[str]]
    bundles: np.ndarray  # [tokens], each one's row in `traits`
    traits: np.ndarray  # [bundles, the lexicon's traits]

    @classmethod
    def encode(cls, trees: list[Sentence], lexicon: Lexicon) -> "EncodedTrees":
        label_of = {deprel: label for label, deprel in enumerate(lexicon.deprels) if deprel != "root"}
        lengths = np.array([len(tree) for tree in trees], np.int32)
        starts = np.cumsum(lengths + 1) - (lengths + 1)
        total = int(lengths.sum()) + len(trees)
        features = np.empty((total, FEATURES), np.int32)
        heads, labels, order, lifted_heads = (np.empty(total, np.int32) for _ in range(4))
        for tree, start in zip(trees, starts, strict=True):
            span = slice(start, start + len(tree) + 1)
            features[span] = lexicon.encode(tree.forms, tree.tags)
            heads[span] = lifted_heads[span] = _root_last(tree.heads)
            labels[span] = [*(label_of.get(deprel, ANY_LABEL) for deprel in tree.deprels), ANY_LABEL]
            order[span] = projective_order(heads[span])
            if (np.diff(order[span]) < 0).any():
                lifted_heads[span] = _root_last(lifted(tree.heads))
        forms, morphology = [tree.forms for tree in trees], encode_bundles(trees, lexicon.entries["traits"])
        return cls(starts, lengths, features, heads, labels, order, lifted_heads, forms, *morphology)

    def gold(self, rows: np.ndarray, swap: bool) -> Gold:
        """For `padded_rows`. Without SWAP, the trees are the lifted ones."""
        order = self.order[rows] if swap else (rows - rows[:, :1]).astype(np.int32)
        heads = self.heads if swap else self.lifted_heads
        return Gold(heads[rows], self.labels[rows], order, np.ones(rows.shape, np.bool_))

    def padded_rows(self, batch: np.ndarray) -> np.ndarray:
        """[sentences, longest + 1]: each token's row in the flat arrays. Padding repeats the root."""
        lengths = self.lengths[batch, None]
        return self.starts[batch, None] + np.minimum(np.arange(lengths.max() + 1), lengths)


@dataclass(frozen=True)
class Corpus:
    lexicon: Lexicon
    vectors: Vectors | None
    train: EncodedTrees
    dev: list[Sentence]
    checksums: dict[str, str]
    untagged: Sentence | None  # the first of train that lacks a tag

    @classmethod
    def read(cls, treebank: Treebank, vectors: Path | None, keep_vectors: int) -> "Corpus":
        train, dev = treebank.read_train_and_dev()
        return cls.build(train, dev, vectors_for([*train, *dev], vectors, keep_vectors))

    @classmethod
    def build(cls, train: list[Sentence], dev: list[Sentence], vectors: Vectors | None = None) -> "Corpus":
        lexicon = Lexicon.build(train, vectors.keys if vectors else ())
        encoded = EncodedTrees.encode(train, lexicon)
        return cls(lexicon, vectors, encoded, dev, checksums(train, dev, vectors), first_untagged(train))

    def require_tags(self, kind: str) -> None:
        require_tags(kind, self.untagged, self.dev)

    def word_counts(self) -> np.ndarray:
        """How often each row of the word table occurs in train."""
        return np.bincount(self.train.features[:, WORD], minlength=self.lexicon.rows("words"))

    def trained_vector_rows(self) -> np.ndarray:
        """The pretrained vectors that train words use, and so the only ones that tuning can move."""
        rows = np.unique(self.train.features[:, VECTOR])
        return rows[rows >= RESERVED]


def first_untagged(trees: list[Sentence]) -> Sentence | None:
    return next((tree for tree in trees if not set(NO_TAG).isdisjoint(tree.tags)), None)


def require_tags(kind: str, untagged_train: Sentence | None, dev: list[Sentence]) -> None:
    """A tagger needs UPOS in train, and a parser of gold tags in dev too."""
    if kind != "none" and untagged_train:
        untagged_train.required_tags(kind)
    for tree in dev if kind == "gold" else []:
        tree.required_tags(kind)


def _root_last(heads: list[int]) -> list[int]:
    return [*(head - 1 if head else len(heads) for head in heads), -1]


def vectors_for(sentences: list[Sentence], path: Path | None, first: int) -> Vectors | None:
    if path is None:
        return None
    forms = {form for sentence in sentences for form in sentence.forms}
    return read_vectors(path, first, {key for form in forms for key in vector_keys(form)})


def checksums(train: list[Sentence], dev: list[Sentence], vectors: Vectors | None) -> dict[str, str]:
    return {
        "train": checksum(train),
        "dev": checksum(dev),
        **({"vectors": vectors.sha256} if vectors else {}),
    }
