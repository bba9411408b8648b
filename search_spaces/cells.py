"""A space's configs, listed one by one, without those that repeat another or cannot work."""

from collections.abc import Iterator, Mapping
from itertools import chain
from typing import Any

from parser.config.files import changed
from parser.config.schema import Config, conflict_in
from parser.errors import InputError
from search_spaces.space import Params, Space
from search_spaces.strategies import strategy_of

MAX_CONFLICTS = 20_000  # cells that cannot work, before the listing gives up


class TooManyConflictsError(InputError):
    pass


def cells(space: Space, base: Config) -> Iterator[Params]:
    """The base config, then each other config once. Every parameter must have a list of values."""
    values, seen = base.model_dump(mode="json"), set()
    listed = strategy_of(space).cells(values)
    conflicts = 0
    for changes in chain([{}], listed):
        if reason := conflict_in(values | changes):
            conflicts += 1
            if conflicts > MAX_CONFLICTS:
                raise TooManyConflictsError(
                    f"Over {MAX_CONFLICTS:,} cells of the space cannot work: {reason}."
                )
            continue
        params = space.searched_in(values | changes)
        config = config_of(base, params)
        if config is not None and config.identity() not in seen:
            seen.add(config.identity())
            yield params


def config_of(base: Config, params: Mapping[str, Any]) -> Config | None:
    """None if the values do not fit together."""
    try:
        return changed(base, params)
    except InputError:
        return None
