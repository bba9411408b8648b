"""A sentence of CoNLL-U. It keeps its lines, so that output differs from input only where it must."""

from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any

from parser.data.conllu.columns import Columns
from parser.errors import InputError

MAX_WORDS = 5000
WITHHELD = "_"  # for a form, where a treebank's licence keeps the text out
NO_TAG = ("_", "")
NO_HEAD = -1  # of a word in a partial tree
XPOS_FEATURE = "XPOS="  # how an XPOS begins among morphological features
STANDARD = Columns()

Words = Sequence[Sequence[str]]  # the forms, or the tags, of each of several sentences
Annotation = dict[str, list[Any]]  # a value for each word of a sentence, by the column's name


@dataclass
class Sentence:
    source: str
    first_line: int
    columns: Columns = STANDARD
    lines: list[str] = field(default_factory=list)  # as read, without line ends
    word_lines: list[int] = field(default_factory=list)  # where in `lines` the ordinary words are
    forms: list[str] = field(default_factory=list)
    heads: list[int] = field(default_factory=list)  # 0 is the root; empty unless read as a tree
    deprels: list[str] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.forms)

    def location(self, word: int = 0) -> str:
        """The file and line of a word, for messages."""
        return f"{self.source}, line {self.first_line + self.word_lines[word]}"

    def column(self, name: str) -> list[str]:
        """Each word's cell, which is `_` if the file has no such column."""
        if (index := self.columns.index_of(name)) is None:
            return ["_"] * len(self)
        return [self.lines[line].split("\t", index + 1)[index] for line in self.word_lines]

    def has(self, column: str) -> bool:
        """Whether any word has a value there. Only then does another word's `_` mean that it has none."""
        return any(cell.strip() not in NO_TAG for cell in self.column(column))

    @property
    def tags(self) -> list[str]:
        return [tag.strip() for tag in self.column("UPOS")]

    @property
    def morph_features(self) -> list[frozenset[str]]:
        """Each word's features, such as `Case=Nom`, and its XPOS as one more."""
        return list(map(morph_features_of, self.column("XPOS"), self.column("FEATS")))

    @property
    def is_complete(self) -> bool:
        """Of a tree, which may be partial."""
        return NO_HEAD not in self.heads and "_" not in self.deprels

    @property
    def is_withheld(self) -> bool:
        return len(self) > 1 and set(self.forms) == {WITHHELD}

    @property
    def wording(self) -> tuple[str, ...]:
        """Equal for the copies of a sentence, whatever their trees."""
        return tuple(self.tags if self.is_withheld else self.forms)

    def tree_columns(self) -> tuple[int, int]:
        head, deprel = self.columns.index_of("HEAD"), self.columns.index_of("DEPREL")
        if head is None or deprel is None:
            raise InputError(f"{self.source}: `# global.columns` lacks HEAD or DEPREL. Add both columns.")
        return head, deprel

    def required_tags(self, kind: str) -> list[str]:
        tags = self.tags
        for word, tag in enumerate(tags):
            if tag in NO_TAG:
                raise InputError(f"{self.location(word)}: UPOS is missing, and `tags: {kind}` needs it here.")
        return tags

    def annotated(self, annotation: Annotation) -> "Sentence":
        """A copy in which only these columns of ordinary words differ, as far as the file has them."""
        if "HEAD" in annotation:
            self.tree_columns()
        lines = list(self.lines)
        indices = {name: index for name in annotation if (index := self.columns.index_of(name)) is not None}
        for word, line in enumerate(self.word_lines):
            cells = lines[line].split("\t")
            for name, index in indices.items():
                cells[index] = str(annotation[name][word])
            lines[line] = "\t".join(cells)
        heads, deprels = annotation.get("HEAD", self.heads), annotation.get("DEPREL", self.deprels)
        return Sentence(
            self.source, self.first_line, self.columns, lines, self.word_lines, self.forms, heads, deprels
        )

    def misc_with(self, key: str, values: Sequence[str]) -> list[str]:
        """Each word's MISC, with this key set."""
        if values and self.columns.index_of("MISC") is None:
            raise InputError(
                f"{self.source}: `# global.columns` lacks MISC, where {key} goes. Add the column."
            )
        cells = zip(self.column("MISC"), values, strict=True)
        return ["|".join([*_other_parts(cell, key), f"{key}={value}"]) for cell, value in cells]

    def misc_without(self, key: str, words: Container[int]) -> list[str]:
        """Each word's MISC, from which these words lose the key."""
        return [
            "|".join(_other_parts(cell, key)) or "_" if word in words and f"{key}=" in cell else cell
            for word, cell in enumerate(self.column("MISC"))
        ]

    def without_enhanced_graph(self) -> "Sentence":
        """A copy with `_` for DEPS, and without the empty nodes, which only that graph holds."""
        deps, bare = self.columns.index_of("DEPS"), replace(self, lines=[], word_lines=[])
        for line in self.lines:
            if not line.startswith("#"):
                cells = line.split("\t")
                if "." in cells[self.columns.id]:
                    continue
                if cells[self.columns.id].isdigit():
                    bare.word_lines.append(len(bare.lines))
                line = "\t".join("_" if index == deps else cell for index, cell in enumerate(cells))
            bare.lines.append(line)
        return bare


def _other_parts(misc: str, key: str) -> list[str]:
    return [] if misc.strip() in NO_TAG else [p for p in misc.split("|") if not p.startswith(f"{key}=")]


@lru_cache(maxsize=10_000)
def morph_features_of(xpos: str, feats: str) -> frozenset[str]:
    found = [XPOS_FEATURE + xpos.strip()] * (xpos.strip() not in NO_TAG) + [
        f.strip() for f in feats.split("|")
    ]
    return frozenset(found).difference(NO_TAG)


def format_sentences(sentences: Iterable[Sentence]) -> str:
    return "".join(blocks_of(sentences))


def blocks_of(sentences: Iterable[Sentence]) -> Iterator[str]:
    """A sentence that was parted from its file's `# global.columns` line gets that line again."""
    columns = STANDARD
    for sentence in sentences:
        lines = sentence.lines
        if sentence.columns != columns and not any(map(Columns.declared_by, lines)):
            lines = [sentence.columns.declaration, *lines]
        columns = sentence.columns
        yield "\n".join(lines) + "\n\n"
