"""Lemmas as rules that edit a form's two ends, so that a rule carries over to words that train lacks."""

from collections import Counter
from collections.abc import Iterable
from difflib import SequenceMatcher
from functools import lru_cache
from typing import NamedTuple

from parser.data.conllu.sentences import NO_TAG

MAX_RULES = 1000  # the most frequent
LOWER, KEEP = "lower", "keep"


class Rule(NamedTuple):
    """It is stored as its parts with tabs between them."""

    case: str
    old_start: str
    new_start: str
    old_end: str
    new_end: str

    def applied(self, form: str) -> str | None:
        """None if the form lacks its ends, or has nothing between them."""
        form = form.lower() if self.case == LOWER else form
        if not (form.endswith(self.old_end) and form.startswith(self.old_start)):
            return None
        stem = form[len(self.old_start) : len(form) - len(self.old_end)]
        return (self.new_start + stem + self.new_end).strip() if stem else None


@lru_cache(maxsize=200_000)
def rule_of(form: str, lemma: str) -> str | None:
    """Around the longest part that the two share. None if they share none, or there is no lemma."""
    if lemma in NO_TAG:
        return None
    case = LOWER if lemma == lemma.lower() else KEEP
    form = form.lower() if case == LOWER else form
    if form.startswith(lemma):  # as most do
        in_form, in_lemma, size = 0, 0, len(lemma)
    else:
        in_form, in_lemma, size = SequenceMatcher(None, form, lemma).find_longest_match()
    ends = form[:in_form], lemma[:in_lemma], form[in_form + size :], lemma[in_lemma + size :]
    return "\t".join(Rule(case, *ends)) if size else None


def frequent_rules(pairs: Iterable[tuple[str, str]]) -> list[str]:
    """From distinct forms and lemmas. A rule that only one of them has would not carry over."""
    counts = Counter(filter(None, (rule_of(*pair) for pair in pairs)))
    order = sorted(counts, key=lambda rule: (-counts[rule], rule))
    return [rule for rule in order if counts[rule] > 1][:MAX_RULES] or order[:1]
