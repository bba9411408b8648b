"""Sentences to and from what Python callers hold: word lists and `conllu.TokenList`."""

from collections.abc import Sequence
from copy import deepcopy

from conllu import Token, TokenList
from conllu.parser import DEFAULT_FIELDS

from parser.data.sentences import MAX_WORDS, NO_TAG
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
