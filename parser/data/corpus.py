"""Training data, prepared once and shared by every config."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import numpy as np

from parser.data.conllu.sentences import NO_TAG, WITHHELD, Sentence
from parser.data.encoded import EncodedTrees
from parser.data.lexicon import (
    RESERVED,
    TREEBANK,
    UNKNOWN,
    VECTOR,
    WORD,
    Lexicon,
    vector_keys,
)
from parser.data.preparation import CURRENT, Preparation
from parser.data.treebank import Treebank, checksum
from parser.data.vectors import Vectors, read_vectors
from parser.errors import InputError

LEAST_COVERAGE = 0.5  # of train's words by the vectors, without a warning

log = logging.getLogger("arcsweep")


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
