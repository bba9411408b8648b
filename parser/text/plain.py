"""Reading plain text, and making CoNLL-U sentences of its tokens."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import TextIO

from parser.data.compression import ADVICE
from parser.data.conllu.sentences import MAX_WORDS, Sentence
from parser.data.conllu.tokens import Token, rows_of, text_of
from parser.errors import InputError
from parser.text.visible import GAP, LINE_BREAK, NO_BREAK_SPACE, Passage, visible

MAX_LINE = 1_000_000  # characters of a sentence that is given as a line
LONGEST_WORD = 4  # in parts with no-break spaces between, if it is alone on its line
NOT_TEXT = re.compile("[\0\ud800-\udfff]")  # as UTF-16 and undecodable bytes come out
# The row of a sentence's first word, as far as its HEAD and DEPREL, or the first line of CoNLL-U Plus
CONLLU = re.compile(r"1(\t[^\t]+){5}\t(_|-?[0-9]+)\t[^\W\d]|#\s*global\.columns\s*=")
WORD = re.compile(rf"\S+(?:{NO_BREAK_SPACE}\S+)*")


def pieces_of(text: TextIO, source: str, size: int) -> Iterator[str]:
    """Each line. One that is longer than `size` comes in several pieces."""
    number = 1
    while piece := text.readline(size):
        piece = piece.removeprefix("\ufeff")  # joined files have a BOM at each joint
        if found := NOT_TEXT.search(piece):
            fault = "not UTF-8 text" + ", as it has a NUL character" * (found[0] == "\0")
            raise InputError(f"{source}, line {number}: {fault}. Save the file as UTF-8. {ADVICE}")
        if CONLLU.match(piece):
            raise InputError(f"{source}, line {number}: this is CoNLL-U, not plain text. Use --input conllu.")
        yield piece
        number += piece.endswith("\n")


def sentence_of(tokens: Sequence[Token], number: int, source: str, comments: Sequence[str] = ()) -> Sentence:
    """Its lines have the words as they were written, and its `forms` have them as a model reads them."""
    lines = [*comments, f"# sent_id = {number}", f"# text = {text_of(tokens).rstrip()}"]
    forms = [visible(word) for token in tokens for word in token.words]
    sentence = Sentence(source, 1, lines=lines, forms=forms)
    for row, is_word in rows_of(tokens):
        if is_word:
            sentence.word_lines.append(len(lines))
        lines.append(row)
    return sentence


def split_at_spaces(line: str) -> list[Token]:
    """A no-break space stays inside its word, unless a long line has no other, as on some web pages."""
    passage = Passage(line)
    text = passage.text
    if " " not in text.strip() and text.count(NO_BREAK_SPACE) >= LONGEST_WORD:
        text = text.replace(NO_BREAK_SPACE, " ")
    forms = (passage.written(*word.span()) for word in WORD.finditer(text))
    return [Token(form, [form]) for form in forms]


def sentences_by_line(
    text: TextIO, source: str, split: Callable[[str], list[Token]] = split_at_spaces
) -> Iterator[Sentence]:
    """A blank line is passed over. `sent_id` is the line's number."""
    for number, line in _lines_with_words(text, source):
        tokens = split(line)
        if sum(len(token.words) for token in tokens) > MAX_WORDS:
            raise _too_long(source, number)
        yield sentence_of(tokens, number, source)


def _lines_with_words(text: TextIO, source: str) -> Iterator[tuple[int, str]]:
    """The invisible characters of a line without words join the line before it, or else the first."""
    held, held_number = "", 0
    for number, line in enumerate(_lines(text, source), 1):
        if line and not GAP.fullmatch(line):
            if held_number:
                yield held_number, held
                held = ""
            held_number = number
        if line.strip():
            held += f" {line}"
    if held_number:
        yield held_number, held


def _lines(text: TextIO, source: str) -> Iterator[str]:
    unfinished, count = "", 0
    for piece in pieces_of(text, source, MAX_LINE + 1):
        *lines, unfinished = LINE_BREAK.split(unfinished + piece)
        yield from lines
        count += len(lines)
        if len(unfinished) > MAX_LINE:
            raise _too_long(source, count + 1)
    yield unfinished


def _too_long(source: str, line: int) -> InputError:
    return InputError(
        f"{source}, line {line}: a sentence may have {MAX_WORDS} words and {MAX_LINE:,} characters. "
        "Put each on a line of its own, or use --input text."
    )
