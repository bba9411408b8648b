"""A space's configs, listed one by one: the full grid, or one factor at a time."""

from collections.abc import Iterator, Mapping
from itertools import chain
from typing import Any

from parser.config.files import changed
from parser.config.schema import Config, conflict_in
from parser.errors import InputError
from search_spaces.space import Space

Params = dict[str, Any]

MAX_CONFLICTS = 20_000  # cells that cannot work, before the listing gives up


class TooManyConflictsError(InputError):
    pass


def cells(space: Space, base: Config) -> Iterator[Params]:
    """The base config, then each other config once. Every parameter must have a list of values."""
    values, seen = base.model_dump(mode="json"), set()
    listed = _one_factor(space, values) if space.strategy == "one-factor" else _grid(space, values, {}, 0)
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


def _grid(space: Space, base: Params, chosen: Params, index: int) -> Iterator[Params]:
    if index == len(space.parameters):
        yield chosen
        return
    key, parameter = list(space.parameters.items())[index]
    if not space.is_searched(key, base | chosen):
        yield from _grid(space, base, chosen, index + 1)
        return
    for value in parameter.values():
        yield from _grid(space, base, chosen | {key: value}, index + 1)


def _one_factor(space: Space, base: Params) -> Iterator[Params]:
    """An option that has no effect in the base is varied under each least change that gives it one."""
    changes: list[Params] = [{}]
    for key, parameter in space.parameters.items():
        contexts: list[Params] = []
        for change in changes:
            if space.is_searched(key, base | change) and not any(
                c.items() <= change.items() for c in contexts
            ):
                contexts.append(change)
        for context in contexts:
            for value in parameter.values():
                if value != base[key]:
                    changes.append(context | {key: value})
                    yield changes[-1]
