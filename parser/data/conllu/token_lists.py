"""Sentences to and from what Python callers hold: word lists and `conllu.TokenList`."""

from collections.abc import Callable, Iterable, Sequence
from copy import deepcopy
from typing import Any

from conllu import Token, TokenList
from conllu.parser import DEFAULT_FIELDS, parse_dict_value, parse_nullable_value
from conllu.serializer import serialize_field

from parser.data.conllu.reading import sentences_of, trees_of
from parser.data.conllu.sentences import MAX_WORDS, NO_TAG, Annotation, Sentence
from parser.errors import InputError

READERS: dict[str, Callable[[str], Any]] = {"XPOS": parse_nullable_value, "FEATS": parse_dict_value}


def as_token_list(sentence: TokenList | Sequence[str]) -> TokenList:
    """A token list of our own, free to be changed."""
    if isinstance(sentence, TokenList):
        tokens = deepcopy(sentence)
    elif isinstance(sentence, str):
        raise InputError(f"A sentence is a list of words or a TokenList, not the text {sentence[:40]!r}.")
    else:
        blank = dict.fromkeys(DEFAULT_FIELDS)
        tokens = TokenList([Token(blank | {"id": i, "form": form}) for i, form in enumerate(sentence, 1)])
    words = words_of(tokens)
    if len(words) > MAX_WORDS:
        raise InputError(f"A sentence has {len(words)} words, and the limit is {MAX_WORDS}. Split it.")
    for word in words:
        if not isinstance(word["form"], str) or not word["form"]:
            raise InputError(f"Word {word['id']} of a sentence is {word['form']!r}, but must be some text.")
    return tokens


def tags_of(words: list[Token]) -> list[str]:
    for word in words:
        if not isinstance(word.get("upos"), str) or word["upos"] in NO_TAG:
            raise InputError(f"Word {word['id']} has no `upos`, which a model with `tags: gold` needs.")
    return [word["upos"] for word in words]


def words_of(tokens: TokenList) -> list[Token]:
    """The ordinary words: no ranges, no empty nodes."""
    return [token for token in tokens if isinstance(token["id"], int)]


class _FromTokenList(Sentence):
    def location(self, word: int = 0) -> str:
        return f"{self.source}, sentence {self.first_line}, word {word + 1}"


def as_sentence(rows: Sequence[Token], source: str, number: int) -> Sentence:
    lines = ["\t".join(_cell(row, key) for key in DEFAULT_FIELDS) for row in rows]
    read = next(sentences_of(lines, f"{source}, sentence {number}", stored=True), Sentence(source, number))
    return _FromTokenList(source, number, read.columns, read.lines, read.word_lines, read.forms)


def trees_in(token_lists: Iterable[TokenList], source: str) -> list[Sentence]:
    """With all that scoring reads, and checked as a file's trees are."""
    sentences = []
    for number, tokens in enumerate(token_lists, 1):
        if not isinstance(tokens, TokenList):
            raise InputError(f"{source}: expected a path or TokenLists, found a {type(tokens).__name__}.")
        sentences.append(as_sentence(as_token_list(tokens), source, number))
    return trees_of(sentences, source)


def set_columns(words: Sequence[Token], annotation: Annotation) -> None:
    """With the values that `conllu` would read from a file."""
    for column, values in annotation.items():
        for word, value in zip(words, values, strict=True):
            word[column.lower()] = READERS.get(column, lambda same: same)(value)


def _cell(word: Token, key: str) -> str:
    value = None if key in ("deps", "misc") else word.get(key)
    return serialize_field(value) if isinstance(value, dict | tuple | None) else str(value)
