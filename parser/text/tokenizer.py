"""Finding sentences, tokens and multiword tokens in running text, with a tokeniser of UDPipe's."""

from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import TextIO

from ufal import udpipe

from parser.data.conllu.sentences import Sentence
from parser.data.conllu.tokens import Token
from parser.errors import DamageError, InputError
from parser.text.plain import normalised, pieces_of, sentence_of
from parser.text.training import TOKENIZER

CHUNK = 20_000  # characters, after which a paragraph is not held any longer


class Tokenizer:
    def __init__(self, folder: Path) -> None:
        if not (path := folder / TOKENIZER).is_file():
            raise InputError(
                f"{folder} has no tokeniser. Repeat its training with --tokenizer --resume, or give one "
                "sentence a line, split at spaces, with --input lines."
            )
        self.model = udpipe.Model.load(str(path))
        if self.model is None:
            raise DamageError(
                f"{path} is damaged. Delete it, and repeat the training with --tokenizer --resume."
            )

    def sentences(self, text: TextIO, source: str) -> Iterator[Sentence]:
        """A blank line ends a paragraph. Any other line break is a space."""
        numbers, reader = count(1), self.model.newTokenizer("normalized_spaces")
        held, is_new_paragraph, is_blank = "", True, True

        def release(is_whole: bool) -> Iterator[Sentence]:
            nonlocal held, is_new_paragraph
            found, held = _split(reader, normalised(held).lstrip(), is_whole)
            for tokens in found:
                yield sentence_of(tokens, next(numbers), source, ["# newpar"] * is_new_paragraph)
                is_new_paragraph = False
            is_new_paragraph |= is_whole

        for _, piece in pieces_of(text, source, CHUNK):
            held += piece
            is_blank &= not piece.strip()  # the line so far
            if is_blank and piece.endswith("\n"):
                yield from release(is_whole=True)
            elif len(held) >= CHUNK:
                yield from release(is_whole=False)
            is_blank |= piece.endswith("\n")
        yield from release(is_whole=True)


def _split(reader: udpipe.InputFormat, text: str, is_whole: bool) -> tuple[list[list[Token]], str]:
    """Its sentences, and the rest. Of a paragraph that goes on, the last sentence waits for what follows."""
    space = text.rfind(" ")
    end = len(text) if is_whole else space if space > len(text) // 2 else len(text) - 1
    reader.setText(text[:end])
    sentences, ends, sentence, writer = (
        [],
        [0],
        udpipe.Sentence(),
        udpipe.OutputFormat.newConlluOutputFormat(),
    )
    while reader.nextSentence(sentence):
        tokens, position = [], ends[-1]
        for form, words in _tokens_in(writer.writeSentence(sentence)):
            position = text.index(form, position) + len(form)
            tokens.append(Token(form, words, text[position : position + 1] in (" ", "")))
        sentences.append(tokens)
        ends.append(position)
    if not is_whole and len(sentences) > 1:
        del sentences[-1], ends[-1]
    return sentences, text[ends[-1] :]


def _tokens_in(conllu: str) -> Iterator[tuple[str, list[str]]]:
    """Each form with its words. Reading UDPipe's text is faster than reading its objects."""
    rows = (line.split("\t", 2) for line in conllu.split("\n") if line[:1].isdigit())
    for number, form, _ in rows:
        first, _, last = number.partition("-")
        words = [next(rows)[1].strip() for _ in range(int(first), int(last) + 1)] if last else [form]
        yield form, list(map(normalised, words)) if last and all(words) and " " not in form else [form]
