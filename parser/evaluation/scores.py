"""Attachment scores on gold tokens, as the CoNLL 2018 shared task defines them."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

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
    """From 0 to 100. Punctuation counts, and only `full_las` looks at relation subtypes."""

    uas: float
    las: float
    clas: float  # F1 of LAS over content words
    full_las: float
    words: int
    sentences: int

    def by_metric(self) -> dict[str, float]:
        return {"las": self.las, "uas": self.uas, "clas": self.clas, "full_las": self.full_las}


class RelationCounts(NamedTuple):
    """Words with one relation, subtypes aside."""

    gold: int
    predicted: int
    right: int  # with the right head too

    @property
    def precision(self) -> float:
        return 100 * self.right / max(1, self.predicted)

    @property
    def recall(self) -> float:
        return 100 * self.right / max(1, self.gold)

    @property
    def f1(self) -> float:
        return 200 * self.right / max(1, self.gold + self.predicted)


def evaluate(gold: Sequence[Sentence], predicted: Sequence[Sentence]) -> Scores:
    arcs = Counter(_arcs(gold, predicted))
    relations, words = _by_relation(arcs), arcs.total()
    content = [counts for name, counts in relations.items() if name in CONTENT_DEPRELS]
    return Scores(
        uas=100 * sum(n for (right, _, _), n in arcs.items() if right) / words,
        las=100 * sum(counts.right for counts in relations.values()) / words,
        clas=RelationCounts(*map(sum, zip((0, 0, 0), *content, strict=True))).f1,
        full_las=100
        * sum(n for (right, truth, guess), n in arcs.items() if right and truth == guess)
        / words,
        words=words,
        sentences=len(gold),
    )


def counts_by_relation(gold: Sequence[Sentence], predicted: Sequence[Sentence]) -> dict[str, RelationCounts]:
    return _by_relation(Counter(_arcs(gold, predicted)))


def _by_relation(arcs: Counter[tuple[bool, str, str]]) -> dict[str, RelationCounts]:
    gold, predicted, right = Counter[str](), Counter[str](), Counter[str]()
    for (head_right, truth, guess), count in arcs.items():
        gold[universal(truth)] += count
        predicted[universal(guess)] += count
        right[universal(truth)] += count * (head_right and universal(truth) == universal(guess))
    return {name: RelationCounts(gold[name], predicted[name], right[name]) for name in gold | predicted}


def tag_accuracy(gold: Sequence[Sentence], predicted: Sequence[Sentence]) -> float | None:
    """Over the words that have a gold UPOS. None if either side has no tags."""
    pairs = [pair for a, b in zip(gold, predicted, strict=True) for pair in zip(a.tags, b.tags, strict=True)]
    known = [(truth, guess) for truth, guess in pairs if truth not in NO_TAG]
    if all(guess in NO_TAG for _, guess in known):
        return None
    return 100 * sum(truth == guess for truth, guess in known) / len(known)


def column_scores(gold: Sequence[Sentence], predicted: Sequence[Sentence]) -> dict[str, float]:
    """The share of right cells in each column that both fill, over the gold sentences that have it."""
    found = {}
    for name in ("UPOS", "XPOS", "FEATS", "LEMMA"):
        both = [(a, b) for a, b in zip(gold, predicted, strict=True) if a.has(name)]
        if any(guess.has(name) for _, guess in both):
            pairs = [pair for a, b in both for pair in zip(_cells(a, name), _cells(b, name), strict=True)]
            pairs = [pair for pair in pairs if name == "FEATS" or pair[0] not in NO_TAG]
            found[name.lower()] = 100 * sum(truth == guess for truth, guess in pairs) / len(pairs)
    return found


def _cells(sentence: Sentence, column: str) -> list[str]:
    cells = [canonical(cell.strip()) for cell in sentence.column(column)]
    return ["|".join(sorted(cell.split("|"))) for cell in cells] if column == "FEATS" else cells


def confusions(gold: Sequence[Sentence], predicted: Sequence[Sentence]) -> Counter[tuple[str, str, bool]]:
    """The wrong words, by gold relation, predicted relation and whether the head is right."""
    arcs = ((universal(truth), universal(guess), right) for right, truth, guess in _arcs(gold, predicted))
    return Counter(arc for arc in arcs if arc[0] != arc[1] or not arc[2])


@dataclass(frozen=True)
class NonProjective:
    words: int  # whose gold arc is non-projective
    las: float | None  # on them, if there are any


def non_projective_scores(gold: Sequence[Sentence], predicted: Sequence[Sentence]) -> NonProjective:
    right = right_words(gold, predicted)[np.concatenate([non_projective(tree.heads) for tree in gold])]
    return NonProjective(len(right), 100 * float(right.mean()) if len(right) else None)


def right_words(gold: Sequence[Sentence], predicted: Sequence[Sentence], metric: str = "las") -> np.ndarray:
    """Whether each word counts for `uas`, `las` or `full_las`."""
    parts: dict[str, Callable[[str], str]] = {"uas": lambda deprel: "", "las": universal, "full_las": str}
    part = parts[metric]
    return np.array([right and part(truth) == part(guess) for right, truth, guess in _arcs(gold, predicted)])


def content_words(trees: Sequence[Sentence]) -> np.ndarray:
    """Whether each word has a relation that CLAS counts."""
    return np.array([universal(deprel) in CONTENT_DEPRELS for tree in trees for deprel in tree.deprels])


def universal(deprel: str) -> str:
    return deprel.partition(":")[0]


def _arcs(gold: Sequence[Sentence], predicted: Sequence[Sentence]) -> Iterator[tuple[bool, str, str]]:
    """For each word: whether its head is right, its gold relation and its predicted one."""
    for truth, guess in zip(gold, predicted, strict=False):
        _require_same_words(truth, guess)
        for word, head in enumerate(truth.heads):
            yield head == guess.heads[word], truth.deprels[word], guess.deprels[word]
    if len(gold) != len(predicted):
        raise InputError(
            f"{gold[0].source} has {len(gold)} sentences, but {predicted[0].source} has {len(predicted)}. "
            "For another tokenisation, use `eval --align`."
        )


def _require_same_words(truth: Sentence, guess: Sentence) -> None:
    if truth.forms == guess.forms:
        return
    advice = "Both files must hold the same words. For another tokenisation, use `eval --align`."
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
