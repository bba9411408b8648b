"""Sentences to and from what Python callers hold: word lists and `conllu.TokenList`."""

from collections.abc import Iterable, Sequence
from copy import deepcopy

from conllu import Token, TokenList
from conllu.parser import DEFAULT_FIELDS

from parser.data.conllu.reading import sentences_of, trees_of
from parser.data.conllu.sentences import MAX_WORDS, NO_TAG, Sentence
from parser.errors import InputError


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


def trees_in(token_lists: Iterable[TokenList], source: str) -> list[Sentence]:
    """With all that scoring reads, and checked as a file's trees are."""
    sentences = []
    for number, tokens in enumerate(token_lists, 1):
        if not isinstance(tokens, TokenList):
            raise InputError(f"{source}: expected a path or TokenLists, found a {type(tokens).__name__}.")
        words = words_of(as_token_list(tokens))
        rows = ["\t".join(_cell(word, key) for key in DEFAULT_FIELDS) for word in words]
        for read in sentences_of(rows, f"{source}, sentence {number}", stored=True):
            sentences.append(
                _FromTokenList(source, number, read.columns, read.lines, read.word_lines, read.forms)
            )
    return trees_of(sentences, source)


def _cell(word: Token, key: str) -> str:
    value = word.get(key) if key in ("id", "form", "upos", "head", "deprel") else None
    return "_" if value is None else str(value)
