"""The scores of the CoNLL 2018 shared task, for two tokenisations of one text."""

import unicodedata
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from operator import eq

from parser.data.conllu.sentences import Sentence
from parser.data.conllu.tokens import tokens_of
from parser.data.lexicon import canonical
from parser.errors import InputError
from parser.evaluation.scores import CONTENT_DEPRELS, universal

FUNCTION_DEPRELS = frozenset(["aux", "case", "cc", "clf", "cop", "det", "mark"])
UNIVERSAL_FEATURES = frozenset(
    "Abbr Animacy Aspect Case Definite Degree Evident Foreign Gender Mood NumType Number Person "  # noqa: SIM905
    "Polarity Polite Poss PronType Reflex Tense VerbForm Voice".split()
)
# For each column that a parser may leave unfilled: its own score, and then any other that reads it
SCORES_OF = {
    "upos": ["upos", "mlas"],
    "xpos": ["xpos"],
    "feats": ["ufeats", "mlas"],
    "lemma": ["lemmas", "blex"],
}
ROOT, UNMATCHED = -1, -2
Span = tuple[int, int]  # of characters, spaces aside


@dataclass
class Word:
    start: int  # of its token
    end: int
    is_part: bool  # of a multiword token
    form: str
    lemma: str
    upos: str
    xpos: str
    features: list[str]
    head: int  # among all words of the text
    full_deprel: str
    function_words: list[int] = field(default_factory=list)  # that depend on it

    @property
    def deprel(self) -> str:
        return universal(self.full_deprel)


class Text:
    def __init__(self, trees: Sequence[Sentence]) -> None:
        self.trees, self.tokens, self.sentences, self.words = trees, list[Span](), list[Span](), list[Word]()
        forms, end = [], 0
        for tree in trees:
            first, opening = len(self.words), end
            columns = map(tree.column, ["LEMMA", "UPOS", "XPOS", "FEATS"])
            cells = zip(*columns, tree.heads, tree.deprels, strict=True)
            for token in tokens_of(tree):
                forms.append("".join(c for c in canonical(token.form) if unicodedata.category(c) != "Zs"))
                start, end, is_part = end, end + len(forms[-1]), len(token.words) > 1
                self.tokens.append((start, end))
                for form in map(canonical, token.words) if is_part else forms[-1:]:
                    lemma, upos, xpos, feats, head, deprel = next(cells)
                    features = sorted(
                        f for f in feats.split("|") if f.partition("=")[0] in UNIVERSAL_FEATURES
                    )
                    head = first + head - 1 if head else ROOT
                    self.words.append(
                        Word(
                            start,
                            end,
                            is_part,
                            form.lower(),
                            canonical(lemma),
                            upos,
                            xpos,
                            features,
                            head,
                            deprel,
                        )
                    )
            self.sentences.append((opening, end))
        for index, word in enumerate(self.words):
            if word.head != ROOT and word.deprel in FUNCTION_DEPRELS:
                self.words[word.head].function_words.append(index)
        self.characters = "".join(forms)

    def place_of(self, character: int) -> str:
        """For a message."""
        if character >= len(self.characters):
            return f"{self.trees[0].source} ends"
        tree = next(t for t, (_, end) in zip(self.trees, self.sentences, strict=True) if character < end)
        return (
            f"the sentence at {tree.location()} goes on with {self.characters[character : character + 20]!r}"
        )


def aligned_scores(gold_trees: Sequence[Sentence], predicted_trees: Sequence[Sentence]) -> dict[str, float]:
    """F1, from 0 to 100. A word is right only if it is matched with a gold word, and its head likewise."""
    gold, predicted = Text(gold_trees), Text(predicted_trees)
    if gold.characters != predicted.characters:
        same = sum(takewhile(bool, map(eq, gold.characters, predicted.characters)))
        raise InputError(
            f"The two texts differ: {predicted.place_of(same)}, where {gold.place_of(same)}. "
            "Both files must hold the same characters, spaces aside."
        )
    matches = list(_matches(gold.words, predicted.words))
    in_gold = {ROOT: ROOT} | {ours: theirs for theirs, ours in matches}

    def f1(is_right: Callable[[Word, Word], bool], content_only: bool = False) -> float:
        def counts(word: Word) -> bool:
            return not content_only or word.deprel in CONTENT_DEPRELS

        pairs = ((gold.words[theirs], predicted.words[ours]) for theirs, ours in matches)
        right = sum(counts(truth) and is_right(truth, guess) for truth, guess in pairs)
        return 200 * right / max(1, sum(map(counts, [*gold.words, *predicted.words])))

    def attached(truth: Word, guess: Word) -> bool:
        return truth.head == in_gold.get(guess.head, UNMATCHED)

    def labelled(truth: Word, guess: Word) -> bool:
        return attached(truth, guess) and truth.deprel == guess.deprel

    def lemmatised(truth: Word, guess: Word) -> bool:
        return truth.lemma in ("_", guess.lemma)

    def analysed(truth: Word, guess: Word) -> bool:
        if truth.function_words != [in_gold.get(index, UNMATCHED) for index in guess.function_words]:
            return False
        theirs = [truth, *(gold.words[index] for index in truth.function_words)]
        ours = [guess, *(predicted.words[index] for index in guess.function_words)]
        return list(map(_analysis, theirs)) == list(map(_analysis, ours))

    return {
        "tokens": _span_f1(gold.tokens, predicted.tokens),
        "sentences": _span_f1(gold.sentences, predicted.sentences),
        "words": f1(lambda truth, guess: True),
        "upos": f1(lambda truth, guess: truth.upos == guess.upos),
        "xpos": f1(lambda truth, guess: truth.xpos == guess.xpos),
        "ufeats": f1(lambda truth, guess: truth.features == guess.features),
        "lemmas": f1(lemmatised),
        "uas": f1(attached),
        "las": f1(labelled),
        "full_las": f1(
            lambda truth, guess: attached(truth, guess) and truth.full_deprel == guess.full_deprel
        ),
        "clas": f1(labelled, content_only=True),
        "mlas": f1(lambda *pair: attached(*pair) and analysed(*pair), content_only=True),
        "blex": f1(lambda *pair: labelled(*pair) and lemmatised(*pair), content_only=True),
    }


def _analysis(word: Word) -> Hashable:
    return word.deprel, word.upos, *word.features


def _span_f1(gold: list[Span], predicted: list[Span]) -> float:
    return 200 * len(set(gold) & set(predicted)) / (len(gold) + len(predicted))


def _matches(gold: list[Word], predicted: list[Word]) -> Iterator[tuple[int, int]]:
    """Ordinary words match if they cover the same characters. Around multiword tokens, their forms decide."""
    g = p = 0
    while g < len(gold) and p < len(predicted):
        truth, guess = gold[g], predicted[p]
        if truth.is_part or guess.is_part:
            # An ordinary word that begins before the multiword token is no part of the stretch
            g += not truth.is_part and truth.start < guess.start
            p += not guess.is_part and guess.start < truth.start
            g_end, p_end = _stretch(gold, predicted, g, p, truth.end if truth.is_part else guess.end)
            forms = [word.form for word in gold[g:g_end]], [word.form for word in predicted[p:p_end]]
            yield from ((g + i, p + j) for i, j in _common_subsequence(*forms))
            g, p = g_end, p_end
        elif (truth.start, truth.end) == (guess.start, guess.end):
            yield g, p
            g, p = g + 1, p + 1
        elif truth.start <= guess.start:
            g += 1
        else:
            p += 1


def _stretch(gold: list[Word], predicted: list[Word], g: int, p: int, end: int) -> tuple[int, int]:
    """Where the words end that lie under a chain of overlapping multiword tokens."""

    def is_inside(words: list[Word], index: int) -> bool:
        return any(word.start < end if word.is_part else word.end <= end for word in words[index : index + 1])

    while is_inside(gold, g) or is_inside(predicted, p):
        if g < len(gold) and (p == len(predicted) or gold[g].start <= predicted[p].start):
            word, g = gold[g], g + 1
        else:
            word, p = predicted[p], p + 1
        end = max(end, word.end) if word.is_part else end
    return g, p


def _common_subsequence(a: list[str], b: list[str]) -> Iterator[tuple[int, int]]:
    """The positions of a longest one."""
    longest = [[0] * (len(b) + 1) for _ in range(len(a) + 1)]  # from these positions on
    for i in reversed(range(len(a))):
        for j in reversed(range(len(b))):
            longest[i][j] = (
                longest[i + 1][j + 1] + 1 if a[i] == b[j] else max(longest[i + 1][j], longest[i][j + 1])
            )
    i = j = 0
    while i < len(a) and j < len(b):
        if a[i] == b[j]:
            yield i, j
            i, j = i + 1, j + 1
        elif longest[i][j] == longest[i + 1][j]:
            i += 1
        else:
            j += 1


def scores_reading(columns: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(score for column in columns for score in SCORES_OF[column]))
