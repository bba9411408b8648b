"""A sentence as it stands in the text: tokens, of which a multiword token holds several words."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from parser.data.conllu.sentences import Sentence

NO_SPACE = "SpaceAfter=No"
EMPTY_CELLS = "\t_" * 7


class Token(NamedTuple):
    form: str
    words: list[str]
    space_after: bool = True


def tokens_of(sentence: Sentence) -> list[Token]:
    columns, tokens, covered = sentence.columns, [], 0
    misc = columns.index_of("MISC")
    for cells in (line.split("\t") for line in sentence.lines if not line.startswith("#")):
        first, _, last = cells[columns.id].partition("-")
        if first.isdigit() and covered < int(first) <= len(sentence):
            covered = max(int(first), int(last or first))
            is_joined = misc is not None and NO_SPACE in cells[misc].strip().split("|")
            tokens.append(Token(cells[columns.form], sentence.forms[int(first) - 1 : covered], not is_joined))
    return tokens


def rows_of(tokens: Iterable[Token]) -> Iterator[tuple[str, bool]]:
    """Lines of CoNLL-U with no annotation, and whether each is a word's."""
    number = 1
    for form, words, space_after in tokens:
        misc = "_" if space_after else NO_SPACE
        if words[1:]:
            yield f"{number}-{number + len(words) - 1}\t{form}{EMPTY_CELLS}\t{misc}", False
            yield from ((f"{n}\t{word}{EMPTY_CELLS}\t_", True) for n, word in enumerate(words, number))
        else:
            yield f"{number}\t{form}{EMPTY_CELLS}\t{misc}", True
        number += len(words)


def text_of(tokens: Iterable[Token]) -> str:
    return "".join(token.form + " " * token.space_after for token in tokens)


def paragraphs_of(sentences: Sequence[Sentence]) -> list[list[Sentence]]:
    paragraphs: list[list[Sentence]] = []
    for sentence in sentences:
        if not paragraphs or any(line.startswith(("# newpar", "# newdoc")) for line in sentence.lines):
            paragraphs.append([])
        paragraphs[-1].append(sentence)
    return paragraphs


def raw_text(sentences: Sequence[Sentence]) -> str:
    """As the text was before it was tokenised. Only paragraphs are marked, and sentences are not."""
    return "\n\n".join(
        "".join(text_of(tokens_of(sentence)) for sentence in paragraph).rstrip()
        for paragraph in paragraphs_of(sentences)
    )
