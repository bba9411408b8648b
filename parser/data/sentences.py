"""CoNLL-U in and out.

Rows are split here, on tabs, and output is made from the original lines: the `conllu` package also splits
on two spaces, accepts short rows and drops comments.
"""

import io
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import BinaryIO

from parser.errors import InputError

MAX_WORDS = 5000
COLUMNS = 10
ID, FORM, UPOS, XPOS, FEATS, HEAD, DEPREL = 0, 1, 3, 4, 5, 6, 7
NO_TAG = ("_", "")
NOT_A_WORD = re.compile(r"[1-9][0-9]*-[1-9][0-9]*|[0-9]+\.[1-9][0-9]*")  # a range or an empty node
HEAD_VALUE = re.compile(r"[0-9]{1,9}")
DEPREL_VALUE = re.compile(r"\S+")


@dataclass
class Sentence:
    source: str
    first_line: int
    lines: list[str] = field(default_factory=list)  # as read, without line ends
    word_lines: list[int] = field(default_factory=list)  # where in `lines` the ordinary words are
    forms: list[str] = field(default_factory=list)
    heads: list[int] = field(default_factory=list)  # 0 is the root; empty unless read as a tree
    deprels: list[str] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.forms)

    def place(self, word: int = 0) -> str:
        """The file and line of a word, for messages."""
        return f"{self.source}, line {self.first_line + self.word_lines[word]}"

    @property
    def tags(self) -> list[str]:
        return [self.lines[line].split("\t", UPOS + 1)[UPOS].strip() for line in self.word_lines]

    @property
    def traits(self) -> list[frozenset[str]]:
        """Each word's features, such as `Case=Nom`, and its XPOS as one more."""
        rows = (self.lines[line].split("\t", FEATS + 1) for line in self.word_lines)
        return [_traits(row[XPOS], row[FEATS]) for row in rows]

    def required_tags(self, kind: str) -> list[str]:
        tags = self.tags
        for word, tag in enumerate(tags):
            if tag in NO_TAG:
                raise InputError(f"{self.place(word)}: UPOS is missing, and `tags: {kind}` needs it here.")
        return tags

    def with_tree(self, heads: list[int], deprels: list[str], tags: list[str] | None = None) -> "Sentence":
        """A copy in which only HEAD and DEPREL of ordinary words differ, and UPOS if it is given."""
        lines = list(self.lines)
        for word, line in enumerate(self.word_lines):
            columns = lines[line].split("\t")
            columns[HEAD], columns[DEPREL] = str(heads[word]), deprels[word]
            if tags is not None:
                columns[UPOS] = tags[word]
            lines[line] = "\t".join(columns)
        return Sentence(self.source, self.first_line, lines, self.word_lines, self.forms, heads, deprels)


@lru_cache(maxsize=10_000)
def _traits(xpos: str, feats: str) -> frozenset[str]:
    found = [f"XPOS={xpos.strip()}"] * (xpos.strip() not in NO_TAG) + [f.strip() for f in feats.split("|")]
    return frozenset(found).difference(NO_TAG)


def format_sentences(sentences: Iterable[Sentence]) -> str:
    return "".join("\n".join(sentence.lines) + "\n\n" for sentence in sentences)


def read_sentences(stream: BinaryIO, source: str) -> Iterator[Sentence]:
    """Each block of a file, heads ignored. A block of comments alone is a sentence with no words."""
    text = io.TextIOWrapper(stream, encoding="utf-8-sig", errors="surrogateescape")
    try:
        yield from sentences_of(text, source)
    finally:
        if not stream.closed:
            text.detach()  # the stream is the caller's to close


def sentences_of(lines: Iterable[str], source: str) -> Iterator[Sentence]:
    sentence = None
    for number, line in enumerate(lines, start=1):
        line = line.rstrip("\n").removeprefix("\ufeff")  # joined files have a BOM at each joint
        if not line.strip():
            if sentence is not None:
                yield sentence
            sentence = None
            continue
        if sentence is None:
            sentence = Sentence(source, number)
        if fault := _add_line(sentence, line):
            raise InputError(f"{source}, line {number}: {fault}")
    if sentence is not None:
        yield sentence


def _add_line(sentence: Sentence, line: str) -> str | None:
    """Add a line to the sentence, or say what is wrong with it."""
    try:
        line.encode()
    except UnicodeEncodeError:
        return "not UTF-8 text. Save the file as UTF-8, uncompressed."
    sentence.lines.append(line)
    if line.startswith("#"):
        return None
    columns = line.split("\t")
    if len(columns) != COLUMNS:
        spaces = len(columns) < COLUMNS <= len(line.split())
        advice = " Columns are separated by tabs, not spaces." if spaces else ""
        return f"expected {COLUMNS} tab-separated columns, found {len(columns)}.{advice}"
    expected = len(sentence) + 1
    if columns[ID] != str(expected):
        if NOT_A_WORD.fullmatch(columns[ID]):
            return None
        advice = " Is the blank line between two sentences missing?" if columns[ID] == "1" else ""
        return f"expected word ID {expected}, found {columns[ID]!r}.{advice}"
    if not columns[FORM]:
        return "FORM is empty."
    if expected > MAX_WORDS:
        return f"the sentence has more than {MAX_WORDS} words, which is the limit. Split it."
    sentence.word_lines.append(len(sentence.lines) - 1)
    sentence.forms.append(columns[FORM])
    return None


def read_trees(path: Path) -> list[Sentence]:
    with path.open("rb") as stream:
        return trees_of(read_sentences(stream, str(path)), str(path))


def trees_of(sentences: Iterable[Sentence], source: str) -> list[Sentence]:
    """The sentences with their heads and relations, each checked to be one tree."""
    trees = [_read_tree(sentence) for sentence in sentences if len(sentence)]
    if not trees:
        raise InputError(f"{source} holds no sentences.")
    return trees


def _read_tree(sentence: Sentence) -> Sentence:
    for word, line in enumerate(sentence.word_lines):
        head, deprel = sentence.lines[line].split("\t")[HEAD : DEPREL + 1]
        if not HEAD_VALUE.fullmatch(head):
            raise InputError(f"{sentence.place(word)}: HEAD is {head!r}, but a tree needs a head number.")
        if int(head) > len(sentence):
            raise InputError(
                f"{sentence.place(word)}: HEAD {head} is out of range in a sentence of {len(sentence)} words."
            )
        if deprel == "_" or not DEPREL_VALUE.fullmatch(deprel):
            raise InputError(f"{sentence.place(word)}: DEPREL is {deprel!r}, but a tree needs a relation.")
        sentence.heads.append(int(head))
        sentence.deprels.append(deprel)
    roots = [word for word, head in enumerate(sentence.heads) if head == 0]
    if len(roots) > 1:
        raise InputError(f"{sentence.place(roots[1])}: a second root. A tree has one word with HEAD 0.")
    if cycle := _word_on_cycle(sentence.heads):
        raise InputError(f"{sentence.place(cycle - 1)}: the heads form a cycle through word {cycle}.")
    return sentence


def _word_on_cycle(heads: Sequence[int]) -> int | None:
    first_reached_from = [0] * (len(heads) + 1)
    for start in range(1, len(heads) + 1):
        word = start
        while word and not first_reached_from[word]:
            first_reached_from[word] = start
            word = heads[word - 1]
        if first_reached_from[word] == start:
            return word
    return None
