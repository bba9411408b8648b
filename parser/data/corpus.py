"""Training data, prepared once and shared by every config."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import numpy as np

from parser.data.analyses import LEMMA_RULES, cells_of
from parser.data.conllu.sentences import NO_HEAD, NO_TAG, WITHHELD, Sentence
from parser.data.lemmas import rule_of
from parser.data.lexicon import (
    FEATURES,
    MORPH_FEATURES,
    RESERVED,
    TREEBANK,
    UNKNOWN,
    VECTOR,
    WORD,
    Lexicon,
    vector_keys,
)
from parser.data.morphology import encode_bundles
from parser.data.preparation import CURRENT, Preparation
from parser.data.projectivity import lifted, projective_order
from parser.data.treebank import Treebank, checksum
from parser.data.vectors import Vectors, read_vectors
from parser.errors import InputError

ANY_LABEL = -1  # for a gold relation that the parser cannot choose
LEAST_COVERAGE = 0.5  # of train's words by the vectors, without a warning

log = logging.getLogger("arcsweep")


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
            if rule_numbers:
                rules = map(rule_of, cells_of(tree, "FORM"), cells_of(tree, "LEMMA"))
                lemma_rules[start : start + len(tree)] = [rule_numbers.get(rule or "", -1) for rule in rules]
            if (np.diff(order[span]) < 0).any():
                lifted_heads[span] = _root_last(lifted(tree.heads))
        forms, morphology = (
            [tree.forms for tree in trees],
            encode_bundles(trees, lexicon.entries[MORPH_FEATURES]),
        )
        return cls(
            starts, lengths, features, heads, labels, order, lifted_heads, forms, *morphology, lemma_rules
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


@dataclass(frozen=True)
class Corpus:
    lexicon: Lexicon
    vectors: Vectors | None
    train: EncodedTrees
    dev: list[Sentence]
    checksums: dict[str, str]
    untagged: Sentence | None  # the first of train that lacks a tag
    withheld: Sentence | None  # the first of train without its words, if most are so

    @classmethod
    def read(
        cls, treebank: Treebank, vectors: Path | None, keep_vectors: int, preparation: Preparation = CURRENT
    ) -> "Corpus":
        train, dev = treebank.read_train_and_dev(preparation)
        extra = treebank.read_extra(dev)
        kept = vectors_for([*train, *dev, *chain(*extra.values())], vectors, keep_vectors)
        return cls.build(train, dev, kept, preparation, extra)

    @classmethod
    def build(
        cls,
        train: list[Sentence],
        dev: list[Sentence],
        vectors: Vectors | None = None,
        preparation: Preparation = CURRENT,
        extra: Mapping[str, list[Sentence]] | None = None,
        earlier: Lexicon | None = None,
    ) -> "Corpus":
        """`extra` and `earlier` are as for the lexicon."""
        lexicon = Lexicon.build(train, vectors.keys if vectors else (), preparation, extra, earlier)
        sums, rows = checksums(train, dev, vectors), [UNKNOWN] * len(train)
        for name, trees in (extra or {}).items():
            sums[f"extra-{lexicon.treebanks.index(name) + 1}"] = checksum(trees)
            train, rows = train + trees, rows + [RESERVED + lexicon.treebanks.index(name)] * len(trees)
        encoded = EncodedTrees.encode(train, lexicon)
        encoded.features[encoded.is_word, TREEBANK] = np.repeat(rows, encoded.lengths)
        return cls(lexicon, vectors, encoded, dev, sums, first_untagged(train), first_withheld(train))

    def require_input(self, tags: str) -> None:
        """Refuse data that lacks what a parser with these `tags` reads. A tagger needs UPOS in train."""
        if tags != "none" and self.untagged:
            self.untagged.required_tags(tags)
        if self.lexicon.preparation.checked_forms:
            _require_words(self.withheld, tags)
        self.require_parsable(self.dev, tags)

    def require_parsable(self, trees: list[Sentence], tags: str) -> None:
        if self.lexicon.preparation.checked_forms:
            _require_words(first_withheld(trees), tags)
        for tree in trees if tags == "gold" else []:
            tree.required_tags(tags)

    def tell_coverage(self) -> None:
        """Say how much of train the vectors and the text cover."""
        if withheld := sum(len(forms) > 1 and set(forms) == {WITHHELD} for forms in self.train.forms):
            log.warning("The words of %d training sentences are withheld: each FORM is `_`.", withheld)
        if not self.vectors:
            return
        rows = self.train.features[:, VECTOR]
        found, missing = int((rows >= RESERVED).sum()), int((rows == UNKNOWN).sum())
        share = found / max(1, found + missing)  # numbers have a learned vector
        said = f"The vectors cover {share:.1%} of train's words."
        if share >= LEAST_COVERAGE:
            return log.info("%s", said)
        keys = ", ".join(repr(key[:30]) for key in self.vectors.keys[:3])
        log.warning(
            "%s That is little: are they for this language, with plain words as keys? They begin %s.",
            said,
            keys,
        )

    def sentences(self) -> list[list[str]]:
        """The words of train, and then of dev."""
        return [*self.train.forms, *(tree.forms for tree in self.dev)]

    def word_counts(self) -> np.ndarray:
        """How often each row of the word table occurs in train."""
        return np.bincount(self.train.features[:, WORD], minlength=self.lexicon.rows("words"))

    def trained_vector_rows(self) -> np.ndarray:
        """The pretrained vectors that train words use, and so the only ones that tuning can move."""
        rows = np.unique(self.train.features[:, VECTOR])
        return rows[rows >= RESERVED]


def first_untagged(trees: list[Sentence]) -> Sentence | None:
    return next((tree for tree in trees if not set(NO_TAG).isdisjoint(tree.tags)), None)


def first_withheld(trees: list[Sentence]) -> Sentence | None:
    """None unless most are."""
    withheld = [tree for tree in trees if tree.is_withheld]
    return withheld[0] if 2 * len(withheld) > len(trees) else None


def _require_words(withheld: Sentence | None, tags: str) -> None:
    if withheld and tags != "gold":
        raise InputError(
            f"{withheld.location()}: the words are withheld, and each FORM is `_`. Add the text as the "
            "treebank's README says, or parse from the tags alone with --set tags=gold."
        )


def _root_last(heads: list[int]) -> list[int]:
    return [*(head - 1 if head > 0 else len(heads) if head == 0 else -1 for head in heads), -1]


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
