"""Finding sentences, tokens and multiword tokens in plain text, with a tokeniser of UDPipe's."""

import re
from collections.abc import Iterator
from itertools import accumulate, count, pairwise
from pathlib import Path
from typing import NamedTuple, TextIO

import regex
from ufal import udpipe

from parser.data.conllu.sentences import Sentence
from parser.data.conllu.tokens import Token
from parser.data.lexicon import canonical
from parser.errors import DamageError, InputError
from parser.text.plain import pieces_of, sentence_of
from parser.text.training import TOKENIZER
from parser.text.visible import NO_BREAK_SPACE, PARAGRAPH, Passage

CHUNK = 20_000  # characters that are tokenised at a time
GRAPHEME_CLUSTER = regex.compile(r"\X")
# The file does not depend on the parser, so this serves for any model, and changes no weight
HOW_TO_GET_ONE = (
    "run `arcsweep train basic --epochs 1 --tokenizer --treebank TREEBANK --out NEW`, "
    f"and copy NEW/{TOKENIZER} into the model's folder"
)


class Span(NamedTuple):
    """A token, by its place in the text of a passage."""

    start: int
    end: int
    words: list[str]  # empty unless it is a multiword token


class Tokenizer:
    def __init__(self, folder: Path) -> None:
        if not (path := folder / TOKENIZER).is_file():
            raise InputError(
                f"{folder} has no tokeniser. To add one, {HOW_TO_GET_ONE}. Without one, --input lines reads "
                "a sentence a line, split at spaces."
            )
        self.model = udpipe.Model.load(str(path))
        if self.model is None:
            raise DamageError(f"{path} is damaged. To replace it, {HOW_TO_GET_ONE}.")

    def sentences(self, text: TextIO, source: str) -> Iterator[Sentence]:
        """A blank line ends a paragraph."""
        numbers = count(1)
        for tokens, is_new_paragraph in self._sentences(pieces_of(text, source, CHUNK)):
            yield sentence_of(tokens, next(numbers), source, ["# newpar"] * is_new_paragraph)

    def tokens(self, sentence: str) -> list[Token]:
        """Of a text that is known to be one sentence."""
        passage = Passage(sentence)
        return [_token(passage, span) for spans in self._spans(passage.text) for span in spans]

    def _sentences(self, pieces: Iterator[str]) -> Iterator[tuple[list[Token], bool]]:
        """Each with whether it opens a paragraph."""
        held, is_last = PARAGRAPH, False
        while not is_last:
            limit, is_last = len(held) + CHUNK, True
            for piece in pieces:
                held += piece
                if len(held) >= limit:
                    is_last = False
                    break
            passage, done = Passage(held), 0
            for spans in self._spans(passage.text) if is_last else self._finished_spans(passage.text):
                yield [_token(passage, span) for span in spans], passage.text[done] == PARAGRAPH
                done = spans[-1].end
            held = passage.rest(done)

    def _finished_spans(self, text: str) -> list[list[Span]]:
        """Of a text that goes on. Its last sentence waits for what follows, unless that fills a chunk."""
        sentences = self._spans(text)
        if len(sentences) > 1 or len(text) < CHUNK:
            return sentences[:-1]
        if sentences[0][1:]:
            return [sentences[0][:-1]]
        return self._spans(text.removesuffix(GRAPHEME_CLUSTER.findall(text)[-1]))

    def _spans(self, text: str) -> list[list[Span]]:
        """The tokens of each sentence. One that would end inside a grapheme cluster takes all of it."""
        text = text.replace(NO_BREAK_SPACE, " ")
        cluster_ends = set(accumulate(map(len, GRAPHEME_CLUSTER.findall(text))))
        sentences: list[list[Span]] = []
        position = end = 0  # after the last token, as UDPipe has it and as it is kept
        for tokens in self._by_udpipe(text):
            spans = []
            for form, words in tokens:
                start = max(text.index(form, position), end)
                position = text.index(form, position) + len(form)
                if start < position:
                    start, end = start + (text[start] == " "), position
                    while end not in cluster_ends and text[end] != " ":
                        end += 1
                    spans.append(Span(start, end, words if end - start == len(form) else []))
            sentences.append(spans)
        return list(filter(None, sentences))

    def _by_udpipe(self, text: str) -> Iterator[Iterator[tuple[str, list[str]]]]:
        reader, sentence = self.model.newTokenizer("normalized_spaces"), udpipe.Sentence()
        writer = udpipe.OutputFormat.newConlluOutputFormat()
        for paragraph in text.split(PARAGRAPH):
            reader.setText(paragraph.lstrip())
            while reader.nextSentence(sentence):
                yield _tokens_in(writer.writeSentence(sentence))


def _tokens_in(conllu: str) -> Iterator[tuple[str, list[str]]]:
    """Each form, and the words of a multiword token. UDPipe's text is faster to read than its objects."""
    rows = (line.split("\t", 2) for line in conllu.split("\n") if line[:1].isdigit())
    for number, form, _ in rows:
        first, _, last = number.partition("-")
        words = [next(rows)[1].strip() for _ in range(int(first), int(last) + 1)] if last else []
        yield form, words if all(words) and " " not in form else []


def _token(passage: Passage, span: Span) -> Token:
    """UDPipe guesses the case of a multiword token's words. If they spell the token, its own letters stay."""
    start, end, words = span
    form = passage.written(start, end)
    if words and re.fullmatch(re.escape("".join(words)), passage.text[start:end], re.IGNORECASE):
        ends = accumulate(map(len, words), initial=start)
        words = [passage.written(*own) for own in pairwise(ends)]
    return Token(form, list(map(canonical, words)) or [form], not passage.text[end : end + 1].strip())
