"""What train's words have in UPOS, XPOS, FEATS and LEMMA, as the lists that a lexicon stores."""

import unicodedata
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from parser.data.conllu.sentences import NO_TAG, Sentence
from parser.data.lemmas import frequent_rules

TAG_SETS = "tag_sets"  # each is UPOS, XPOS and FEATS, with tabs between them
ANALYSES = "analyses"  # each is a form, the number of a tag set and a lemma, likewise; the frequent first
LEMMA_RULES = "lemma_rules"
TAG_COLUMNS = ("UPOS", "XPOS", "FEATS")
UNANNOTATED = ""  # in a tag set, where its sentence lacks the column. `_` says that the word has no value


def cells_of(tree: Sentence, name: str) -> list[str]:
    return [unicodedata.normalize("NFC", cell.strip()) or "_" for cell in tree.column(name)]


def analysis_entries(train: Sequence[Sentence], earlier: Mapping[str, list[str]]) -> dict[str, list[str]]:
    """`earlier` are the entries of a model that is trained further. Its tag sets keep their numbers."""
    words = Counter(word for tree in train for word in _analyses(tree))
    numbers = {tags: number for number, tags in enumerate(earlier.get(TAG_SETS, []))}
    analyses = []
    for (form, *tags, lemma), _ in words.most_common():
        if not {*tags, lemma} <= set(NO_TAG):
            number = numbers.setdefault("\t".join(tags), len(numbers))
            analyses.append(f"{form}\t{number}\t{lemma}")
    return {
        TAG_SETS: list(numbers),
        ANALYSES: list(dict.fromkeys([*analyses, *earlier.get(ANALYSES, [])])),
        LEMMA_RULES: frequent_rules({(form, lemma) for form, *_, lemma in words}),
    }


def _analyses(tree: Sentence) -> Iterator[tuple[str, ...]]:
    """Each word's form, UPOS, XPOS, FEATS and lemma."""
    upos = [UNANNOTATED if tag == "_" else tag for tag in cells_of(tree, "UPOS")]
    others = (cells_of(tree, c) if tree.has(c) else [UNANNOTATED] * len(tree) for c in ("XPOS", "FEATS"))
    return zip(cells_of(tree, "FORM"), upos, *others, cells_of(tree, "LEMMA"), strict=True)
