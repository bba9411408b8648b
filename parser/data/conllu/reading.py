"""From the lines of CoNLL-U to sentences and trees, with errors that name the line and the cause.

Rows are split here, on tabs: the `conllu` package also splits on two spaces, accepts short rows and drops
comments.
"""

import io
import logging
import re
from collections.abc import Container, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO, TextIO

from parser.data.compression import ADVICE, open_decompressed
from parser.data.conllu.columns import ROW_START, SPREADSHEET, Columns
from parser.data.conllu.sentences import MAX_WORDS, NO_HEAD, NO_TAG, STANDARD, Sentence
from parser.errors import InputError

NOT_A_WORD = re.compile(r"[1-9][0-9]*-[1-9][0-9]*|[0-9]+\.[1-9][0-9]*")  # a range or an empty node
HEAD_VALUE = re.compile(r"[0-9]{1,9}")
DEPREL_VALUE = re.compile(r"\S+")
TEXT_COMMENT = re.compile(r"#\s*text\w*\s*=")
COMMENT_OR_ROW = re.compile(rf'"?#|"?[0-9][0-9.-]*"?\t|(.*\t){{3}}|{ROW_START.pattern}')
NO_HEADS = (*NO_TAG, "-1")  # as tools write a missing HEAD
SHORTEST_CHAIN = 3  # words. In a shorter sentence, a chain is a likely tree
PARTIAL = " To train on unfinished annotation, add --partial."

log = logging.getLogger("arcsweep")


def read_trees(path: Path, *, stored: bool = False, partial: bool = False) -> list[Sentence]:
    """`stored` is for a file that arcsweep wrote, whose words are taken as they are."""
    with open_decompressed(path) as stream:
        return trees_of(read_sentences(stream, str(path), stored), str(path), partial)


@contextmanager
def decoded(stream: BinaryIO) -> Iterator[TextIO]:
    text = io.TextIOWrapper(stream, encoding="utf-8-sig", errors="surrogateescape")
    try:
        yield text
    finally:
        if not stream.closed:
            text.detach()  # the stream is the caller's to close


def read_sentences(stream: BinaryIO, source: str, stored: bool = False) -> Iterator[Sentence]:
    """Each block of a file, heads ignored. A block of comments alone is a sentence with no words."""
    with decoded(stream) as text:
        yield from sentences_of(text, source, stored)


def sentences_of(lines: Iterable[str], source: str, stored: bool = False) -> Iterator[Sentence]:
    sentence, columns, previous = None, STANDARD, ""
    for number, line in enumerate(lines, start=1):
        line = line.rstrip("\n").removeprefix("\ufeff")  # joined files have a BOM at each joint
        if not line.strip():
            if sentence is not None:
                yield sentence
            sentence = None
            continue
        if sentence is None:
            sentence = Sentence(source, number, columns)
        try:
            if TEXT_COMMENT.match(previous) and not COMMENT_OR_ROW.match(line):
                raise ValueError("`# text` runs over several lines. Join them into one.")
            _add_line(sentence, line, stored)
        except ValueError as fault:
            raise InputError(f"{source}, line {number}: {fault}") from None
        columns, previous = sentence.columns, line
    if sentence is not None:
        yield sentence


def _add_line(sentence: Sentence, line: str, stored: bool) -> None:
    try:
        line.encode()
    except UnicodeEncodeError:
        raise ValueError(f"not UTF-8 text. Save the file as UTF-8. {ADVICE}") from None
    if line.startswith("#"):
        if not sentence.forms:
            sentence.columns = Columns.declared_by(line) or sentence.columns
        return sentence.lines.append(line)
    columns, cells = sentence.columns, line.split("\t")
    if len(cells) != len(columns.names):
        cells = columns.fitted(cells)
        line = "\t".join(cells)
    if '"' in line and not stored and columns.is_quoted(cells, sentence.lines):
        raise ValueError(SPREADSHEET)
    sentence.lines.append(line)
    expected, found = len(sentence) + 1, cells[columns.id]
    if found != str(expected):
        if NOT_A_WORD.fullmatch(found):
            return None
        advice = " Is the blank line between two sentences missing?" if found == "1" else ""
        raise ValueError(f"expected word ID {expected}, found {found!r}.{advice}")
    if not cells[columns.form]:
        raise ValueError("FORM is empty.")
    if expected > MAX_WORDS:
        raise ValueError(f"the sentence has more than {MAX_WORDS} words, which is the limit. Split it.")
    sentence.word_lines.append(len(sentence.lines) - 1)
    sentence.forms.append(cells[columns.form])


def trees_of(sentences: Iterable[Sentence], source: str, partial: bool = False) -> list[Sentence]:
    """The sentences with their heads and relations, each checked to be one tree."""
    with_words = filter(len, sentences)
    trees = list(partial_trees(with_words)) if partial else [_read_tree(own, False) for own in with_words]
    if not trees:
        raise InputError(f"{source} holds no sentences.")
    return trees


def partial_trees(sentences: Iterable[Sentence]) -> Iterator[Sentence]:
    """Copies with the heads and relations that they have, which are checked to fit into one tree."""
    count, first = 0, ""
    for sentence in sentences:
        if placeholders := _placeholder_heads(sentence):
            count, first = count + 1, first or sentence.location(min(placeholders))
        yield _read_tree(replace(sentence, heads=[], deprels=[]), True, placeholders)
    if count:
        log.warning(
            "In %d %s, heads without relations are taken as unannotated: several are 0, or each is the word "
            "before. The first is at %s.",
            *(count, "sentence" if count == 1 else "sentences", first),
        )


def _placeholder_heads(sentence: Sentence) -> set[int]:
    """The words whose HEAD a tool has set without parsing: Udapi writes 0, and Stanza the word before."""
    bare = {word for word, deprel in enumerate(sentence.column("DEPREL")) if deprel.strip() in NO_TAG}
    heads = sentence.column("HEAD") if bare else []
    if len(bare) == len(heads) >= SHORTEST_CHAIN and heads == list(map(str, range(len(heads)))):
        return bare
    return {word for word in bare if heads[word] == "0"} if heads.count("0") > 1 else set()


def _read_tree(sentence: Sentence, partial: bool, unannotated: Container[int] = ()) -> Sentence:
    head_column, deprel_column = sentence.tree_columns()
    for word, line in enumerate(sentence.word_lines):
        cells = sentence.lines[line].split("\t")
        head, deprel = cells[head_column], cells[deprel_column]
        if partial and (head.strip() in NO_HEADS or word in unannotated):
            head = str(NO_HEAD)
        elif not HEAD_VALUE.fullmatch(head):
            advice = PARTIAL * (head in NO_HEADS)
            raise InputError(f"{sentence.location(word)}: HEAD is {head!r}, but a tree needs a head.{advice}")
        if int(head) > len(sentence):
            raise InputError(
                f"{sentence.location(word)}: HEAD {head} is out of range "
                f"in a sentence of {len(sentence)} words."
            )
        if partial and deprel.strip() in NO_TAG:
            deprel = "_"
        elif deprel == "_" or not DEPREL_VALUE.fullmatch(deprel):
            raise InputError(
                f"{sentence.location(word)}: DEPREL is {deprel!r}, but a tree needs a relation."
                + PARTIAL * (deprel in NO_TAG)
            )
        sentence.heads.append(int(head))
        sentence.deprels.append(deprel)
    roots = [word for word, head in enumerate(sentence.heads) if head == 0]
    if len(roots) > 1:
        raise InputError(f"{sentence.location(roots[1])}: a second root. A tree has one word with HEAD 0.")
    if cycle := _word_on_cycle(sentence.heads):
        raise InputError(f"{sentence.location(cycle - 1)}: the heads form a cycle through word {cycle}.")
    return sentence


def _word_on_cycle(heads: Sequence[int]) -> int | None:
    first_reached_from = [0] * (len(heads) + 1)
    for start in range(1, len(heads) + 1):
        word = start
        while word > 0 and not first_reached_from[word]:
            first_reached_from[word] = start
            word = heads[word - 1]
        if word > 0 and first_reached_from[word] == start:
            return word
    return None
