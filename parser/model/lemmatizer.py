"""A word's lemma: train's own for the form with those tags, or else the likeliest that a rule makes."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

from parser.data.analyses import UNANNOTATED
from parser.data.lemmas import Rule, rule_of
from parser.model.endings import Endings

NAME = "PROPN"
KNOWN_LEMMA = 100.0  # how much likelier a rule is if it makes a lemma that train has


class Analysis(NamedTuple):
    """Of a form in train."""

    form: str
    upos: str
    tag_sets: list[int]  # one, unless its sentence lacked a column
    lemma: str


class Lemmatizer:
    def __init__(self, analyses: Iterable[Analysis]) -> None:
        """From those that have a lemma, the frequent first."""
        self.lemmas: dict[tuple[str, int | str], str] = {}  # by the form, with its tag set or its UPOS
        self.analyses: dict[tuple[str, tuple[int, ...]], Analysis] = {}
        for analysis in analyses:
            form, upos, tag_sets, lemma = analysis
            self.analyses.setdefault((form, tuple(tag_sets)), analysis)
            self.lemmas.setdefault((form, upos), lemma)
            if len(tag_sets) == 1:
                self.lemmas.setdefault((form, tag_sets[0]), lemma)
        self.known = set(self.lemmas.values())

    def from_train(self, form: str, upos: str, tag_set: int) -> str | None:
        """Unless it is a name, a word with capitals is also looked up without them."""
        spellings: Sequence[str] = [form]
        if upos != NAME and form != form.lower():
            spellings = form, form.lower(), form.capitalize()
        keys = ((spelling, tags) for tags in (tag_set, upos, UNANNOTATED) for spelling in spellings)
        return next(filter(None, map(self.lemmas.get, keys)), None)

    def by_rule(self, form: str, upos: str, by_head: dict[Rule, float]) -> tuple[str, float]:
        """With its chance. Half of a rule's chance is the head's, and half is from the form's ending."""
        if upos != NAME and upos not in self._keep_capitals:
            form = form.lower()
        by_ending = (self._rules_by_ending[own].chances(form) for own in (upos, None))
        lemmas: dict[str, float] = defaultdict(float)
        for weight, rules in zip((2, 1, 1), (by_head, *by_ending), strict=True):
            for rule, chance in rules.items():
                if lemma := rule.applied(form):
                    lemmas[lemma] += weight * chance * (KNOWN_LEMMA if lemma in self.known else 1)
        best = max(lemmas, key=lemmas.__getitem__, default=form)
        return best, lemmas[best] / (sum(lemmas.values()) or 1)

    @cached_property
    def _keep_capitals(self) -> set[str]:
        """The UPOS under which most of train's forms with capitals have such a lemma, as German nouns do."""
        balance: Counter[str] = Counter()
        for form, upos, _, lemma in self.analyses.values():
            if form != form.lower():
                balance[upos or "_"] += 1 if lemma != lemma.lower() else -1
        return set(+balance)

    @cached_property
    def _rules_by_ending(self) -> dict[str | None, Endings[Rule]]:
        """For each UPOS, and under None for all."""
        examples: dict[str | None, list[tuple[str, Rule]]] = defaultdict(list)
        for form, upos, _, lemma in self.analyses.values():
            if rule := rule_of(form, lemma):
                for tag in (upos or "_", None):
                    examples[tag].append((form, Rule(*rule.split("\t"))))
        return defaultdict(lambda: Endings([]), {tag: Endings(own) for tag, own in examples.items()})
