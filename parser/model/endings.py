"""What train's forms with the same ending have. On a small treebank, that tells much about a new form."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable
from typing import Generic, TypeVar

LONGEST, MOST_VALUES = 10, 30

Value = TypeVar("Value", bound=Hashable)


class Endings(Generic[Value]):
    def __init__(self, examples: Iterable[tuple[str, Value]]) -> None:
        self.counts: dict[str, Counter[Value]] = defaultdict(Counter)
        for form, value in examples:
            for length in range(min(len(form), LONGEST) + 1):
                self.counts[form[len(form) - length :]][value] += 1
        self.known: dict[str, dict[Value, float]] = {}

    def chances(self, form: str) -> dict[Value, float]:
        """Of the likeliest values. Each ending leans on the next shorter one (Witten and Bell 1991)."""
        ending = form[-LONGEST:]
        while ending and ending not in self.counts:
            ending = ending[1:]
        if ending not in self.known:
            counts, shorter = self.counts[ending], self.chances(ending[1:]) if ending else {}
            total = counts.total() + len(counts)
            shares = {
                value: (counts[value] + len(counts) * shorter.get(value, 0)) / total
                for value in (*counts, *shorter)
            }
            self.known[ending] = dict(sorted(shares.items(), key=lambda share: -share[1])[:MOST_VALUES])
        return self.known[ending]
