"""Attachment scores on gold tokens, as the CoNLL 2018 shared task defines them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from parser.data.conllu.sentences import NO_TAG, Sentence
from parser.data.lexicon import canonical
from parser.data.projectivity import non_projective
from parser.errors import InputError

CONTENT_DEPRELS = frozenset(
    "acl advcl advmod amod appos ccomp compound conj csubj dep discourse dislocated expl fixed flat "  # noqa: SIM905
    "goeswith iobj list nmod nsubj nummod obj obl orphan parataxis reparandum root vocative xcomp".split()
) | {"ROOT"}  # as spaCy and the CoNLL-X tasks spell it


@dataclass(frozen=True)
class Scores:
    """From 0 to 100. Punctuation counts, and relation subtypes are ignored."""

    uas: float
    las: float
    clas: float  # F1 of LAS over content words
    words: int
    sentences: int


def evaluate(gold: Sequence[Sentence], predicted: Sequence[Sentence]) -> Scores:
    words = attached = labelled = content_right = content_total = 0
    for head_right, deprel, guessed in _arcs(gold, predicted):
        both_right = head_right and deprel == guessed
        words += 1
        attached += head_right
        labelled += both_right
        content_right += both_right and deprel in CONTENT_DEPRELS
        content_total += (deprel in CONTENT_DEPRELS) + (guessed in CONTENT_DEPRELS)
    clas = 200 * content_right / content_total if content_total else 0.0
    return Scores(100 * attached / words, 100 * labelled / words, clas, words, len(gold))


def tag_accuracy(gold: Sequence[Sentence], predicted: Sequence[Sentence]) -> float | None:
    """Over the words that have a gold UPOS. None if either side has no tags."""
    pairs = [pair for a, b in zip(gold, predicted, strict=True) for pair in zip(a.tags, b.tags, strict=True)]
    known = [(truth, guess) for truth, guess in pairs if truth not in NO_TAG]
    if all(guess in NO_TAG for _, guess in known):
        return None
    return 100 * sum(truth == guess for truth, guess in known) / len(known)


@dataclass(frozen=True)
class NonProjective:
    words: int  # whose gold arc is non-projective
    las: float | None  # on them, if there are any


def non_projective_scores(gold: Sequence[Sentence], predicted: Sequence[Sentence]) -> NonProjective:
    right = right_words(gold, predicted)[np.concatenate([non_projective(tree.heads) for tree in gold])]
    return NonProjective(len(right), 100 * float(right.mean()) if len(right) else None)


def right_words(gold: Sequence[Sentence], predicted: Sequence[Sentence], labelled: bool = True) -> np.ndarray:
    """Whether each word counts for LAS, or else for UAS."""
    arcs = _arcs(gold, predicted)
    return np.array([right and (deprel == guessed or not labelled) for right, deprel, guessed in arcs])


def universal(deprel: str) -> str:
    return deprel.partition(":")[0]


def _arcs(gold: Sequence[Sentence], predicted: Sequence[Sentence]) -> Iterator[tuple[bool, str, str]]:
    """For each word: whether its head is right, its gold relation and its predicted one."""
    for truth, guess in zip(gold, predicted, strict=False):
        _require_same_words(truth, guess)
        for word, head in enumerate(truth.heads):
            yield head == guess.heads[word], universal(truth.deprels[word]), universal(guess.deprels[word])
    if len(gold) != len(predicted):
        raise InputError(
            f"{gold[0].source} has {len(gold)} sentences, but {predicted[0].source} has {len(predicted)}."
        )


def _require_same_words(truth: Sentence, guess: Sentence) -> None:
    if truth.forms == guess.forms:
        return
    advice = "Both files must hold the same words."
    for word, (form, other) in enumerate(zip(truth.forms, guess.forms, strict=False)):
        if canonical(form) != canonical(other):
            raise InputError(
                f"{guess.location(word)} has {other!r}, {truth.location(word)} has {form!r}. {advice}"
            )
    if len(truth) != len(guess):
        raise InputError(
            f"The sentence at {guess.location()} has {len(guess)} words, "
            f"the one at {truth.location()} has {len(truth)}. {advice}"
        )
