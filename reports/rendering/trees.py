"""A dependency tree, laid out for the grid of `templates/trees.html`. The browser measures the words."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from parser.data.conllu.sentences import NO_TAG, Sentence


class Arc(NamedTuple):
    """Words count from 0. The root's arc has `head` None."""

    word: int
    head: int | None
    level: int  # from 1, above the words
    deprel: str
    is_marked: bool
    note: str


class Word(NamedTuple):
    form: str
    tag: str
    direction: str


@dataclass(frozen=True)
class Drawing:
    words: list[Word]
    arcs: list[Arc]
    direction: str

    @classmethod
    def of(cls, tree: Sentence, marked: Sequence[bool], notes: Sequence[str] = ()) -> "Drawing":
        """Each arc stands one level above all shorter arcs that it overlaps, and the root's above all."""
        tops, arcs, direction = [0] * len(tree), [], _direction("".join(tree.forms), "ltr")
        for word in sorted(
            range(len(tree)), key=lambda w: abs(tree.heads[w] - 1 - w) if tree.heads[w] else len(tree)
        ):
            head = tree.heads[word] - 1 if tree.heads[word] else None
            left, right = (0, len(tree)) if head is None else sorted([word, head])
            tops[left:right] = [level := 1 + max(tops[left:right])] * (right - left)
            arcs.append(
                Arc(word, head, level, tree.deprels[word], marked[word], notes[word] if notes else "")
            )
        pairs = zip(tree.forms, tree.tags, strict=True)
        words = [Word(form, "" if tag in NO_TAG else tag, _direction(form, direction)) for form, tag in pairs]
        return cls(words, arcs, direction)

    @property
    def levels(self) -> int:
        return max(arc.level for arc in self.arcs)


def _direction(text: str, otherwise: str) -> str:
    """That of most of its letters. A bracket has none, and takes its sentence's."""
    kinds = list(map(unicodedata.bidirectional, text))
    left, right = kinds.count("L"), kinds.count("R") + kinds.count("AL")
    return "rtl" if right > left else "ltr" if left else otherwise
