"""Where tokens stand in the text that they came from, which may be spaced and composed otherwise."""

import unicodedata
from collections.abc import Iterable, Iterator
from functools import lru_cache

import regex

UNCOUNTED = regex.compile(r"[\s\p{Default_Ignorable_Code_Point}\p{Cc}]")


def spans_in(text: str, forms: Iterable[str]) -> Iterator[tuple[int, int]]:
    """Each token's start and end, in characters. Invisible characters beside one may be left outside."""
    end = 0
    for form in forms:
        left = sum(map(_parts, form))
        start = end
        while start < len(text) and (text[start].isspace() or (left and not _parts(text[start]))):
            start += 1
        if text.startswith(form, start):
            end = start + len(form)
        else:
            end = start
            while end < len(text) and left > 0:
                left, end = left - _parts(text[end]), end + 1
        yield start, end


@lru_cache(maxsize=2**14)
def _parts(character: str) -> int:
    """A count that no normal form changes."""
    return 0 if UNCOUNTED.match(character) else len(unicodedata.normalize("NFD", character))
