"""Space files, checked against the config schema before anything starts."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Any

from parser.config.documents import read_document, require_known, validated
from parser.config.files import beside, changed, format_value, load_config, settle_vectors
from parser.config.schema import Config, Count, Strict, condition_of
from parser.errors import InputError
from search_spaces.space import Parameter, Pruning, Space

SHIPPED = Path(__file__).with_name("shipped")
OPTIONS = list(Config.model_fields)

log = logging.getLogger("arcsweep")


class SpaceFile(Strict):
    description: str = ""
    base: str = "default"
    set: dict[str, Any] = {}  # noqa: RUF012
    trials: Count = 20
    parameters: dict[str, Any]
    random_trials: Any = Space.model_fields["random_trials"].default
    pruning: Any = {}  # noqa: RUF012


@dataclass(frozen=True)
class Plan:
    space: Space
    base: Config
    trials: int


def load_plan(
    name: str | Path, base: str | Path | None, changes: Mapping[str, Any], with_vectors: bool
) -> Plan:
    """`base` replaces the file's own. `changes` fix options, and so take them out of the search."""
    document, path = read_document(name, SHIPPED, "space")
    file = validated(SpaceFile, document, str(name))
    config = changed(load_config(base or beside(path, file.base)), file.set, f"{name}, set")
    config = settle_vectors(changed(config, changes), with_vectors)

    parameters = {}
    for key, written in file.parameters.items():
        require_known(key, OPTIONS, f"{name}, parameters")
        if key in file.set:
            raise InputError(f"{name}: `{key}` is under both `set` and `parameters`.")
        parameters[key] = _parameter(key, written, f"{name}, parameter {key}")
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
    space = {
        "description": file.description,
        "parameters": ordered,
        "random_trials": file.random_trials,
        "pruning": validated(Pruning, file.pruning, f"{name}, pruning"),
    }
    return Plan(validated(Space, space, str(name)), config, file.trials)


def _typed(key: str, value: Any, source: str) -> Any:
    """The value as the option's own type, in JSON form."""
    return validated(Config, {key: value}, source).model_dump(mode="json")[key]


def _parameter(key: str, written: Any, source: str) -> Parameter:
    if not isinstance(written, list | dict):
        raise InputError(f"{source}: expected a list of choices or a range. To fix a value, use `set`.")
    raw = validated(Parameter, {"choices": written} if isinstance(written, list) else written, source)
    when = {other: _allowed_values(other, values, f"{source}, when") for other, values in raw.when.items()}
    if raw.choices is not None:
        if raw.model_fields_set - {"choices", "when"}:
            raise InputError(f"{source}: give either `choices` or a range, not both.")
        choices = [_typed(key, choice, source) for choice in raw.choices]
        for index, choice in enumerate(choices):
            if choice in choices[:index]:
                raise InputError(f"{source}: the choice {format_value(choice)} is given twice.")
        return Parameter(choices=choices, when=when)

    if raw.low is None or raw.high is None:
        raise InputError(f"{source}: give `choices`, or both `low` and `high`.")
    low, high = _typed(key, raw.low, source), _typed(key, raw.high, source)
    if type(low) not in (int, float):
        raise InputError(f"{source}: `{key}` is not a number, so it takes `choices`, not a range.")
    if low >= high:
        raise InputError(f"{source}: `low` is {low}, but must be below `high`, which is {high}.")
    if raw.log and (low <= 0 or raw.step):
        raise InputError(f"{source}: a log scale needs `low` above 0, and no `step`.")
    parameter = Parameter(low=low, high=high, log=raw.log, step=raw.step, when=when)
    if not parameter.contains(high) or (isinstance(low, int) and (raw.step or 1) % 1):
        raise InputError(f"{source}: steps of {raw.step:g} do not lead from {low} to {high} in valid values.")
    return parameter


def _allowed_values(key: str, values: Any, source: str) -> list[Any]:
    require_known(key, OPTIONS, source)
    return [_typed(key, value, source) for value in (values if isinstance(values, list) else [values])]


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
