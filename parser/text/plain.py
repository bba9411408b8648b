"""Reading plain text, and making CoNLL-U sentences of its tokens."""

import re
from collections.abc import Iterator, Sequence
from typing import TextIO

from parser.data.compression import ADVICE
from parser.data.conllu.sentences import MAX_WORDS, Sentence
from parser.data.conllu.tokens import Token, rows_of, text_of
from parser.data.lexicon import canonical
from parser.errors import InputError

MAX_LINE = 1_000_000  # characters of a sentence that is given as a line
NOT_TEXT = re.compile("[\0\ud800-\udfff]")  # as UTF-16 and undecodable bytes come out
SPACES = re.compile(r"\s+")


def pieces_of(text: TextIO, source: str, size: int) -> Iterator[tuple[int, str]]:
    """Each line with its number. One that is longer than `size` comes in several pieces."""
    number = 1
    while piece := text.readline(size):
        if NOT_TEXT.search(piece):
            raise InputError(f"{source}, line {number}: not UTF-8 text. Save the file as UTF-8. {ADVICE}")
        yield number, piece.replace("\ufeff", "")  # joined files have a BOM at each joint
        number += piece.endswith("\n")


def normalised(text: str) -> str:
    """As CoNLL-U wants it: composed, and with one space for any white space."""
    return canonical(SPACES.sub(" ", text))


def sentence_of(tokens: Sequence[Token], number: int, source: str, comments: Sequence[str] = ()) -> Sentence:
    lines = [*comments, f"# sent_id = {number}", f"# text = {text_of(tokens).rstrip()}"]
    sentence = Sentence(source, 1, lines=lines, forms=[word for token in tokens for word in token.words])
    for row, is_word in rows_of(tokens):
        if is_word:
            sentence.word_lines.append(len(lines))
        lines.append(row)
    return sentence


def sentences_by_line(text: TextIO, source: str) -> Iterator[Sentence]:
    """Words are parted by white space, and a blank line is passed over. `sent_id` is the line's number."""
    for number, line in pieces_of(text, source, MAX_LINE + 1):
        forms = normalised(line).split()
        if len(line) > MAX_LINE or len(forms) > MAX_WORDS:
            raise InputError(
                f"{source}, line {number}: a sentence may have {MAX_WORDS} words and {MAX_LINE:,} "
                "characters. Put each on a line of its own, or use --input text."
            )
        if forms:
            yield sentence_of([Token(form, [form]) for form in forms], number, source)
