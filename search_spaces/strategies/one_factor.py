"""The base, with one option changed at a time."""

from collections.abc import Iterator

from search_spaces.space import Params
from search_spaces.strategies.strategy import Strategy


class OneFactor(Strategy):
    def cells(self, base: Params) -> Iterator[Params]:
        """An option that has no effect in the base is varied under each least change that gives it one."""
        changes: list[Params] = [{}]
        for key, parameter in self.space.parameters.items():
            contexts: list[Params] = []
            for change in changes:
                if self.space.is_searched(key, base | change) and not any(
                    c.items() <= change.items() for c in contexts
                ):
                    contexts.append(change)
            for context in contexts:
                for value in parameter.values():
                    if value != base[key]:
                        changes.append(context | {key: value})
                        yield changes[-1]
