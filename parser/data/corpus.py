"""Training data, prepared once and shared by every config."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from parser.config.schema import Config
from parser.data.conllu.sentences import NO_TAG, WITHHELD, Sentence
from parser.data.description import data_id
from parser.data.encoded import EncodedTrees
from parser.data.lexicon import (
    RESERVED,
    TREEBANK,
    UNKNOWN,
    VECTOR,
    WORD,
    Lexicon,
)
from parser.data.treebank import checksum
from parser.data.vectors import Vectors

LEAST_COVERAGE = 0.5  # of train's words by the vectors, without a warning

log = logging.getLogger("arcsweep")


@dataclass(frozen=True)
class Corpus:
    lexicon: Lexicon
    vectors: Vectors | None
    train: EncodedTrees
    dev: list[Sentence]
    id: str  # equal for corpora that train alike
    untagged: Sentence | None  # the first of train that lacks a tag
    treebank_rows: list[int]  # in the table of treebanks: the target's, and then the others' in their order

    @classmethod
    def build(
        cls,
        train: list[Sentence],
        dev: list[Sentence],
        vectors: Vectors | None = None,
        extra: Mapping[str, list[Sentence]] | None = None,
        lexicon: Lexicon | None = None,
    ) -> "Corpus":
        """`extra` are further treebanks, by name. The lexicon is by default that of these trees."""
        lexicon = lexicon or Lexicon.build(train, vectors.keys if vectors else (), extra)
        rows = [UNKNOWN] * len(train)
        for name, trees in (extra or {}).items():
            train, rows = train + trees, rows + [RESERVED + lexicon.treebanks.index(name)] * len(trees)
        encoded = EncodedTrees.encode(train, lexicon)
        encoded.features[encoded.is_word, TREEBANK] = np.repeat(rows, encoded.lengths)
        parts = {"train": checksum(train), "dev": checksum(dev), "vectors": vectors.sha256 if vectors else ""}
        parts |= {table: str(len(names)) for table, names in lexicon.entries.items()}
        untagged = next((tree for tree in train if not set(NO_TAG).isdisjoint(tree.tags)), None)
        return cls(lexicon, vectors, encoded, dev, data_id(parts), untagged, list(dict.fromkeys(rows)))

    def require_input(self, tags: str) -> None:
        """A tagger needs UPOS in train."""
        if tags != "none" and self.untagged:
            self.untagged.required_tags(tags)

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

    def epoch_sentences(self, config: Config, epoch: int, rng: np.random.Generator) -> np.ndarray:
        """All of the target's, and a new draw of each further treebank's share."""
        lengths, treebanks = self.train.lengths, self.train.features[self.train.starts, TREEBANK]
        target, *others = (np.flatnonzero(treebanks == row) for row in self.treebank_rows)
        chosen = [target]
        for own, share in zip(others, config.extra_shares(len(others)), strict=True):
            words = share * lengths[target].sum() if epoch <= (config.extra_epochs or epoch) else 0
            if words < lengths[own].sum():
                own = rng.permutation(own)
                own = own[np.cumsum(lengths[own]) - lengths[own] < words]
            chosen.append(own)
        return np.sort(np.concatenate(chosen))

    def epoch_lengths(self, config: Config) -> np.ndarray:
        """Of the sentences of a typical first epoch."""
        return self.train.lengths[self.epoch_sentences(config, 1, np.random.default_rng(0))]

    def lexicon_for(self, config: Config) -> Lexicon:
        """Words that only a treebank with no share has are never learned, and so count as unknown."""
        shares = [1.0, *config.extra_shares(len(self.treebank_rows) - 1)]
        if all(shares):
            return self.lexicon
        rows = [row for row, share in zip(self.treebank_rows, shares, strict=True) if share]
        is_read = np.repeat(
            np.isin(self.train.features[self.train.starts, TREEBANK], rows), self.train.lengths + 1
        )
        unread = np.setdiff1d(self.train.features[:, WORD], self.train.features[is_read, WORD])
        return self.lexicon.without_words(set(unread.tolist()))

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
