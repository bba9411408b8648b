"""From a space file and the command line to a plan, all checked before anything starts."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from itertools import islice
from pathlib import Path
from typing import Any

from parser.config.documents import validated
from parser.config.files import changed, config_from, load_config, settle_vectors
from parser.config.schema import Config, condition_of
from parser.errors import InputError
from search_spaces.cells import cells
from search_spaces.includes import read_space
from search_spaces.space import Parameter, Pruning, Space

OPTIONS = list(Config.model_fields)
VECTOR_OPTIONS = {"vectors", *(key for key in OPTIONS if "vectors" in condition_of(key))}
DEFAULT_TRIALS = 20
MAX_LISTED_TRIALS = 5000

log = logging.getLogger("arcsweep")


@dataclass(frozen=True)
class Plan:
    space: Space
    base: Config
    trials: int


def load_plan(
    name: str | Path,
    base: str | Path | None,
    changes: Mapping[str, Any],
    with_vectors: bool | None,
    *,
    strategy: str | None = None,
    seeds: int | None = None,
    trials: int | None = None,
) -> Plan:
    """The arguments replace the file's own values. `changes` fix options, and take them out of the search.

    `with_vectors` is None where no data is given: then vectors are taken to be there if they are needed.
    """
    file, path, parameters = read_space(name)
    if base is not None:
        config = load_config(base)
    else:
        config = config_from(
            file.base if isinstance(file.base, dict) else {"base": file.base}, path, str(name)
        )
    config = changed(changed(config, file.set, f"{name}, set"), changes)
    if with_vectors is None:
        with_vectors = config.vectors in ("frozen", "tuned") or bool(VECTOR_OPTIONS & set(parameters))
    config = settle_vectors(config, with_vectors)

    _check_vectors(parameters, with_vectors, str(name))
    for key in [key for key in parameters if key in changes]:
        log.info("`%s` is fixed, and so not searched.", key)
        del parameters[key]
    ordered = _in_dependency_order(parameters, str(name))
    for key in _never_drawn(ordered, config):
        log.warning("`%s` has no effect in any trial, and so is not searched.", key)
        del ordered[key]
    if not ordered:
        raise InputError(f"{name} leaves nothing to search.")
    strategy = strategy or file.strategy
    settings = {
        "description": file.description,
        "parameters": ordered,
        "strategy": strategy,
        "seeds": seeds or file.seeds,
        "random_trials": file.random_trials,
        "pruning": validated(Pruning, file.pruning, f"{name}, pruning"),
    }
    space = validated(Space, settings, str(name))
    if "gold" in (kinds := space.values_of("tags", config)) and len(kinds) > 1:
        raise InputError(
            f"{name}: gold tags add several points, so they cannot share a leaderboard with other `tags` "
            f"({', '.join(kinds)}, the base's included). Give them a sweep of their own: --set tags=gold."
        )
    if not space.is_listed:
        if space.seeds > 1:
            raise InputError(f"{name}: several seeds need the strategy grid or one-factor, not {strategy}.")
        return Plan(space, config, possible_trials(space, config, trials or file.trials or DEFAULT_TRIALS))

    for key, parameter in ordered.items():
        if not parameter.is_finite:
            raise InputError(f"{name}: {strategy} needs a list of values. Give `{key}` choices, or a `step`.")
    whole = _count(space, config, MAX_LISTED_TRIALS + 1)
    if whole > MAX_LISTED_TRIALS:
        raise InputError(
            f"{name}: {strategy} would take more than {MAX_LISTED_TRIALS} trials, which is the limit. "
            "Fix some options with --set, or choose another --strategy."
        )
    asked = trials or (file.trials if strategy == file.strategy else None)
    return Plan(space, config, possible_trials(space, config, asked) if asked else whole)


def possible_trials(space: Space, base: Config, asked: int) -> int:
    """As many trials as were asked for, unless some would have to repeat others."""
    if asked > MAX_LISTED_TRIALS or not all(parameter.is_finite for parameter in space.parameters.values()):
        return asked
    possible = _count(space, base, asked)
    if possible < asked:
        log.info("The space holds only %d different trials.", possible)
    return possible


def require_registered(space: Space, base: Config, source: str) -> None:
    """Refuse a stored space that names what no plugin has registered."""
    changed(base, {}, source)
    for key, parameter in space.parameters.items():
        for choice in parameter.choices or []:
            validated(Config, {key: choice}, source)


def _count(space: Space, base: Config, most: int) -> int:
    return min(most, space.seeds * sum(1 for _ in islice(cells(space, base), most)))


def _check_vectors(parameters: dict[str, Parameter], given: bool, source: str) -> None:
    if "keep_vectors" in parameters:
        raise InputError(f"{source}: `keep_vectors` cannot be searched: a sweep reads its vectors once.")
    choices = (parameters["vectors"].choices or []) if "vectors" in parameters else []
    if "auto" in choices or (not given and set(choices) - {"none"}):
        raise InputError(f"{source}: searching `vectors` needs --vectors FILE, and none, frozen or tuned.")


def _in_dependency_order(parameters: dict[str, Parameter], source: str) -> dict[str, Parameter]:
    graph = {
        key: [*condition_of(key), *(parameters[key].when if key in parameters else ())] for key in OPTIONS
    }
    try:
        order = list(TopologicalSorter(graph).static_order())
    except CycleError as error:
        raise InputError(f"{source}: the conditions form a cycle: {', '.join(error.args[1])}.") from None
    return {key: parameters[key] for key in order if key in parameters}


def _never_drawn(parameters: dict[str, Parameter], base: Config) -> list[str]:
    fixed = base.model_dump(mode="json")

    def may_hold(condition: Mapping[str, list[Any]]) -> bool:
        return all(
            may_hold(condition_of(key)) and any(may_be(key, value) for value in allowed)
            for key, allowed in condition.items()
        )

    def may_be(key: str, value: Any) -> bool:
        return value == fixed[key] or (key in parameters and parameters[key].contains(value))

    return [key for key, p in parameters.items() if not (may_hold(condition_of(key)) and may_hold(p.when))]
