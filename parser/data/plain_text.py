"""Sentences of plain text as a model learns from them: apart from the scored ones, and as word vectors."""

import hashlib
import json
import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import regex

from parser.data.conllu.sentences import Sentence
from parser.data.conllu.tokens import tokens_of
from parser.data.lexicon import NUMERIC, canonical, vector_keys
from parser.data.vectors import Vectors

NOT_LETTERS = regex.compile(r"[^\p{L}\p{M}\p{N}]+")
SHARED_WORDS = 6  # in a row, from which two sentences count as the same
WORD2VEC = {"sg": 1, "vector_size": 50, "window": 2, "min_count": 2, "workers": 1, "seed": 0}
MOST_PASSES, LEAST_PASSES, WORDS_IN_ALL_PASSES = 10, 3, 10_000_000

log = logging.getLogger("arcsweep")


def letters_of(text: str) -> str:
    """Equal for two copies of a sentence, however they are tokenised, spaced and punctuated."""
    return NOT_LETTERS.sub("", canonical(text).casefold())


@dataclass(frozen=True)
class PlainText:
    lines: list[str]  # one for each sentence: its letters, and then its words, with tabs between

    @staticmethod
    def line_of(sentence: Sentence) -> str:
        return "\t".join([_letters(sentence), *sentence.forms])

    @classmethod
    def loads(cls, stored: str) -> "PlainText":
        return cls(stored.split("\n")[:-1])

    def dumps(self) -> str:
        return "".join(f"{line}\n" for line in self.lines)

    def __iter__(self) -> Iterator[list[str]]:
        return (line.split("\t")[1:] for line in self.lines)

    def __len__(self) -> int:
        return len(self.lines)

    @property
    def words(self) -> int:
        return sum(line.count("\t") for line in self.lines)

    @property
    def checksum(self) -> str:
        return hashlib.sha256(self.dumps().encode()).hexdigest()

    def apart_from(self, scored: Sequence[Sentence]) -> "PlainText":
        """Without the sentences that are among those, or that share several words in a row with one."""
        whole = set(map(_letters, scored))
        size = max(1, round(SHARED_WORDS * sum(map(len, whole)) / sum(map(len, scored))))
        stretches = {stretch for letters in whole for stretch in _stretches(letters, size)}
        pairs = ((line, line.partition("\t")[0]) for line in self.lines)
        return PlainText(
            [line for line, own in pairs if own not in whole and stretches.isdisjoint(_stretches(own, size))]
        )

    def vectors(self, most: int) -> Vectors | None:
        """Skip-gram vectors of its commonest words, in lower case. None if no word recurs."""
        from gensim.models import Word2Vec

        passes = min(MOST_PASSES, max(LEAST_PASSES, WORDS_IN_ALL_PASSES // self.words))
        model, sentences = Word2Vec(**WORD2VEC), _Keys(self)
        model.build_vocab(sentences)
        if not len(model.wv) or not most:
            return None
        log.info("Training word vectors on %s words of text.", f"{self.words:,}")
        model.train(sentences, total_examples=len(self), epochs=passes)
        # Of what they were made from, since their last digits depend on the CPU
        checksum = hashlib.sha256(json.dumps([self.checksum, WORD2VEC, passes]).encode()).hexdigest()
        table = model.wv.vectors[:most] - model.wv.vectors[:most].mean(0)
        return Vectors(model.wv.index_to_key[:most], table, checksum)


@dataclass
class _Keys:
    text: PlainText

    def __iter__(self) -> Iterator[list[str]]:
        for words in self.text:
            yield ["0" if NUMERIC.fullmatch(word) else canonical(word).lower() for word in words]


def side_by_side(first: Vectors, second: Vectors) -> Vectors:
    """For the keys of both, at one scale. Where one lacks a word, its part is zero."""
    keys, parts = list(dict.fromkeys([*first.keys, *second.keys])), []
    for own in (first, second):
        rows = {key: row for row, key in enumerate(own.keys)}
        found = [next((rows[k] for k in vector_keys(key) if k in rows), -1) for key in keys]
        table = own.table / (np.sqrt(np.square(own.table).mean()) or 1)
        parts.append(np.vstack([table, np.zeros_like(table[:1])])[found])
    return Vectors(
        keys, np.hstack(parts), hashlib.sha256((first.sha256 + second.sha256).encode()).hexdigest()
    )


def _letters(sentence: Sentence) -> str:
    return letters_of("".join(token.form for token in tokens_of(sentence)))


def _stretches(letters: str, size: int) -> Iterator[str]:
    return (letters[start : start + size] for start in range(len(letters) - size + 1))
