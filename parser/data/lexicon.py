"""What a model knows of words and relations, and the integer features of a form."""

import re
import struct
import unicodedata
from collections import Counter
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import groupby

import numpy as np

from parser.data.analyses import ANALYSES, analysis_entries
from parser.data.conllu.sentences import NO_HEAD, Sentence
from parser.data.morphology import frequent_features

# Rows that open every embedding table
UNKNOWN, ROOT, NUMBER = 0, 1, 2
RESERVED = 3

# Columns of a word's features
WORD, VECTOR, SHAPE = 0, 1, 2
PREFIXES, SUFFIXES = slice(3, 6), slice(6, 10)
TAG = 10
TREEBANK = 11  # UNKNOWN for the target, and a row of its own for each other treebank that train has
CHARACTERS, NO_CHARACTER = slice(12, 28), NUMBER  # a longer word keeps its first and last eight
FEATURES = 28
SPELLED = CHARACTERS.stop - CHARACTERS.start

MORPH_FEATURES = "traits"  # the key under which models store their list
NUMERIC = re.compile(r"[-+]?\d+([.,:/ \u00a0-]\d+)*")
MIN_PART_COUNT = 2  # rarer affixes, shapes and characters train the unknown row
LABELLED = "model-labelled text"  # the name of a teacher's trees among the further treebanks
MIN_LABELLED_COUNT, MOST_LABELLED_WORDS = 3, 30_000  # of its words that get a row, so that a student is small
CACHED_FORMS = 100_000  # bounds memory while a stream is parsed


def canonical(form: str) -> str:
    return unicodedata.normalize("NFC", form)


def vector_keys(form: str) -> tuple[str, ...]:
    """The keys under which a form's vector is looked for, best first."""
    form = canonical(form)
    return form, form.lower(), form.replace(" ", "_"), form.lower().replace(" ", "_")


def _word(form: str) -> str:
    return canonical(form).lower()


def _prefixes(form: str) -> list[str]:
    return [f"{length}{_word(form)[:length]}" for length in (1, 2, 3)]


def _suffixes(form: str) -> list[str]:
    return [f"{length}{_word(form)[-length:]}" for length in (1, 2, 3, 4)]


def _shapes(form: str) -> list[str]:
    """`Xxx` for Tide, `dd.d` for 1984.5: character classes, with runs cut to two."""
    classes = (
        "X" if c.isupper() else "d" if c.isdigit() else "x" if unicodedata.category(c)[0] in "LM" else c
        for c in canonical(form)
    )
    return ["".join("".join(run)[:2] for _, run in groupby(classes))[:8]]


def _characters(form: str) -> list[str]:
    form = canonical(form)
    return list(form if len(form) <= SPELLED else form[: SPELLED // 2] + form[-SPELLED // 2 :])


def _common_words(labelled: Sequence[Sentence]) -> set[str]:
    counts = Counter(_word(form) for tree in labelled for form in tree.forms)
    return {word for word, count in counts.most_common(MOST_LABELLED_WORDS) if count >= MIN_LABELLED_COUNT}


def _packed(*features: int) -> bytes:
    return struct.pack(f"{FEATURES}i", *features, *[NO_CHARACTER] * (FEATURES - len(features)))


ROOT_FEATURES = _packed(*[ROOT] * (CHARACTERS.start + 1))


class Lexicon:
    """`entries` lists the known `words`, `prefixes`, `suffixes`, `shapes`, `deprels` and so on."""

    def __init__(
        self, entries: dict[str, list[str]], keys_with_vectors: Sequence[str], leading_spaces: bool = True
    ) -> None:
        self.entries = entries
        self.leading_spaces = leading_spaces  # a pretrained tokeniser gets each word's leading space
        self.roots = entries["roots"]  # the relations of the root's arc
        self.deprels = entries["deprels"]  # those, and then the relations of other arcs, which may recur
        self.treebanks = entries.get("treebanks", [])  # besides the target
        self._keys_with_vectors = keys_with_vectors
        self._rows = {
            table: {name: row for row, name in enumerate(names, RESERVED)}
            for table, names in {**entries, "vectors": keys_with_vectors}.items()
            if table != ANALYSES
        }
        self._features = lru_cache(CACHED_FORMS)(self._compute_features)

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return Lexicon, (self.entries, self._keys_with_vectors, self.leading_spaces)

    @classmethod
    def build(
        cls,
        train: Sequence[Sentence],
        keys_with_vectors: Sequence[str] = (),
        extra: Mapping[str, Sequence[Sentence]] | None = None,
        earlier: "Lexicon | None" = None,
        fixed: Mapping[str, list[str]] | None = None,
        leading_spaces: bool = True,
    ) -> "Lexicon":
        """`extra` are other treebanks, by name. The entries of an `earlier` lexicon come first.

        `fixed` tables, the root's relations or the analyses, are taken as they are.
        """
        fixed, analyses = fixed or {}, analysis_entries(train, earlier.entries if earlier else {})
        analyses = {table: fixed.get(table, names) for table, names in analyses.items()}
        gold = [
            *train,
            *(tree for name, trees in (extra or {}).items() if name != LABELLED for tree in trees),
        ]
        train = [*gold, *(labelled := (extra or {}).get(LABELLED, []))]
        words = {_word(form) for tree in gold for form in tree.forms} | _common_words(labelled)
        forms = Counter(form for sentence in train for form in sentence.forms)

        def frequent(parts_of: Callable[[str], list[str]]) -> list[str]:
            counts: Counter[str] = Counter()
            for form, count in forms.items():
                for part in parts_of(form):
                    counts[part] += count
            return sorted(part for part, count in counts.items() if count >= MIN_PART_COUNT)

        pairs = (pair for tree in train for pair in zip(tree.heads, tree.deprels, strict=True))
        arcs = {(head == 0, deprel) for head, deprel in pairs if head != NO_HEAD and deprel != "_"}
        roots = fixed.get("roots") or sorted(deprel for is_root, deprel in arcs if is_root)
        others = sorted(deprel for is_root, deprel in arcs if not is_root and deprel != "root")
        if earlier:
            roots = list(dict.fromkeys([*earlier.roots, *roots]))
            others = list(dict.fromkeys([*earlier.deprels[len(earlier.roots) :], *others]))
        entries = {
            "words": sorted(word for word in words if not NUMERIC.fullmatch(word)),
            "prefixes": frequent(_prefixes),
            "suffixes": frequent(_suffixes),
            "shapes": frequent(_shapes),
            "characters": frequent(_characters),
            "tags": sorted({tag for sentence in train for tag in sentence.tags}),
            MORPH_FEATURES: frequent_features(train),
            **analyses,
            **({"treebanks": list(extra)} if extra else {}),
        }
        for table, names in earlier.entries.items() if earlier else []:
            if table != ANALYSES:
                entries[table] = list(dict.fromkeys([*names, *entries.get(table, [])]))
        roots = roots or ["root"]
        entries |= {"roots": roots, "deprels": [*roots, *(others or ["dep"])]}
        return cls(entries, keys_with_vectors, leading_spaces)

    def without_words(self, rows: Container[int]) -> "Lexicon":
        """Those rows stay in the table, under names that no form has."""
        words = [
            f"\t{row}" if row in rows else word for row, word in enumerate(self.entries["words"], RESERVED)
        ]
        return Lexicon(self.entries | {"words": words}, self._keys_with_vectors, self.leading_spaces)

    def rows(self, table: str) -> int:
        """The height of a table of embeddings."""
        return RESERVED + len(self.entries[table])

    def encode(self, forms: Iterable[str], tags: Sequence[str] | None = None) -> np.ndarray:
        """int32 [words + 1, FEATURES]: the words, then the root."""
        packed = bytearray().join([*map(self._features, forms), ROOT_FEATURES])
        features = np.frombuffer(packed, np.int32).reshape(-1, FEATURES)
        if tags:
            features[:-1, TAG] = [self._rows["tags"].get(tag, UNKNOWN) for tag in tags]
        return features

    def _compute_features(self, form: str) -> bytes:
        rows = self._rows
        if NUMERIC.fullmatch(form):
            word = vector = NUMBER
        else:
            word = rows["words"].get(_word(form), UNKNOWN)
            vector = next(filter(None, map(rows["vectors"].get, vector_keys(form))), UNKNOWN)
        return _packed(
            word,
            vector,
            *(rows["shapes"].get(shape, UNKNOWN) for shape in _shapes(form)),
            *(rows["prefixes"].get(prefix, UNKNOWN) for prefix in _prefixes(form)),
            *(rows["suffixes"].get(suffix, UNKNOWN) for suffix in _suffixes(form)),
            UNKNOWN,
            UNKNOWN,
            *([rows["characters"].get(character, UNKNOWN) for character in _characters(form)] or [UNKNOWN]),
        )
