"""From a space file and the command line to a plan, all checked before anything starts."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, replace
from graphlib import CycleError, TopologicalSorter
from itertools import chain, islice
from pathlib import Path
from typing import Any

from parser.config.documents import beside, validated
from parser.config.files import SHIPPED as SHIPPED_CONFIGS
from parser.config.files import (
    changed,
    config_from,
    format_range,
    format_value,
    load_config,
    require_vectors_used,
    settle_vectors,
)
from parser.config.origin import Change, Origin, origin_of
from parser.config.schema import WITH_VECTORS, Condition, Config, conditions_of
from parser.errors import InputError
from search_spaces.cells import TooManyConflictsError, cells
from search_spaces.includes import SHIPPED, read_space
from search_spaces.space import Parameter, Space

OPTIONS = list(Config.model_fields)
VECTOR_OPTIONS = {"vectors", *(key for key in OPTIONS if conditions_of(key) == [WITH_VECTORS])}
DEFAULT_TRIALS = 20
MAX_LISTED_TRIALS = 5000

log = logging.getLogger("arcsweep")


@dataclass(frozen=True)
class Plan:
    space: Space
    base: Config
    trials: int
    origin: Origin  # of the base
    files: list[Path]  # the user's own, that the space was read from
    has_total: bool = True  # or else `trials` holds only without a time budget
    open_ended: bool = False  # neither the space nor the user has given the trials a length
    fixed: frozenset[str] = frozenset()  # the options that the space or the user has set

    def for_data(self, has_vectors: bool, is_partial: bool) -> "Plan":
        """Text may give no vectors. And arc-standard, which a portfolio tries, needs whole trees."""
        gone = set() if has_vectors else VECTOR_OPTIONS
        gone = gone | ({"system"} if is_partial and self.space.strategy == "portfolio" else set())
        if not (parameters := {key: own for key, own in self.space.parameters.items() if key not in gone}):
            raise InputError("Without vectors, the space leaves nothing to search.")
        base = self.base if has_vectors else changed(self.base, {"vectors": "none"})
        return replace(self, space=self.space.model_copy(update={"parameters": parameters}), base=base)

    def until_level(self) -> "Plan":
        """An open-ended plan's trials train until they level off, and not for the shipped base's epochs."""
        if not self.open_ended:
            return self
        changes = self.origin.changes | {"epochs": Change(before=self.base.epochs, after=None)}
        origin = self.origin.model_copy(update={"changes": changes})
        return replace(self, base=changed(self.base, {"epochs": None}), origin=origin)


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
    files: list[Path] = []
    file, path, parameters = read_space(name, files)
    files = [each for each in files if each.parent != SHIPPED]
    if base is not None:
        config = load_config(base)
    else:
        inline = file.base if isinstance(file.base, dict) else {"base": file.base}
        config = config_from(inline, path, str(name))
        base = beside(
            path, str(inline.get("base", "basic" if "format" in inline else "default")), SHIPPED_CONFIGS
        )
    config = changed(changed(config, file.set, f"{name}, set"), changes)
    if with_vectors is None:
        with_vectors = config.vectors in ("frozen", "tuned") or bool(VECTOR_OPTIONS & set(parameters))
    config = settle_vectors(config, with_vectors)
    if with_vectors and "vectors" not in parameters:
        require_vectors_used([config.vectors], "--vectors and --text")
    origin = origin_of(config, base)

    _check_vectors(parameters, with_vectors, str(name))
    for key in [key for key in parameters if key in changes]:
        log.info("`%s` is fixed, and so not searched.", key)
        del parameters[key]
    ordered = in_dependency_order(parameters, str(name))
    idle = {
        key: f"`{key}` has no effect in any trial. {advice}" for key, advice in _never_drawn(ordered, config)
    }
    if len(idle) == len(ordered):
        raise InputError(" ".join([f"{name} leaves nothing to search.", *idle.values()]))
    for key, reason in idle.items():
        log.warning("%s Until then it is not searched.", reason)
        del ordered[key]
    strategy = strategy or file.strategy or ("tpe" if "random_trials" in file.model_fields_set else "local")
    settings = {
        "description": file.description,
        "parameters": ordered,
        "strategy": strategy,
        "seeds": seeds or file.seeds,
        "random_trials": file.random_trials,
        "keep_weights": file.keep_weights,
        "balance": None if file.balance in changes else file.balance,
    }
    space = validated(Space, settings, str(name))
    if space.balance:
        _check_balance(space, space.balance, config, str(name))
    if "gold" in (kinds := space.values_of("tags", config)) and len(kinds) > 1:
        raise InputError(
            f"{name}: gold tags add several points, so they cannot share a leaderboard with other `tags` "
            f"({', '.join(kinds)}, the base's included). Give them a sweep of their own: --set tags=gold."
        )
    if not space.is_listed:
        if space.seeds > 1:
            raise InputError(f"{name}: several seeds need the strategy grid or one-factor, not {strategy}.")
        total = possible_trials(space, config, trials or file.trials or DEFAULT_TRIALS)
        fixed = frozenset([*origin.changes, *changes, *file.set])
        chosen = {*fixed, *ordered}
        has_length = not config.is_open_ended or "schedule" in ordered or {"epochs", "patience"} & chosen
        return Plan(space, config, total, origin, files, bool(trials or file.trials), not has_length, fixed)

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
    return Plan(space, config, possible_trials(space, config, asked) if asked else whole, origin, files)


def possible_trials(space: Space, base: Config, asked: int) -> int:
    """As many trials as were asked for, unless some would have to repeat others."""
    if asked > MAX_LISTED_TRIALS or not all(parameter.is_finite for parameter in space.parameters.values()):
        return asked
    try:
        possible = _count(space, base, asked)
    except TooManyConflictsError:  # a sampler may still find others
        return asked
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


def _check_balance(space: Space, key: str, base: Config, source: str) -> None:
    start, parameter = f"{source}: `balance: {key}`", space.parameters.get(key)
    if parameter is None or parameter.choices is None:
        raise InputError(f"{start} needs a list of choices for `{key}` under `parameters`.")
    if space.is_listed:
        raise InputError(f"{start} is for a search, and {space.strategy} trains a fixed list of configs.")
    if (value := base.model_dump(mode="json")[key]) not in parameter.choices:
        raise InputError(f"{start} needs the base's value, {format_value(value)}, among the choices.")
    if opened_by := [
        other for other in chain(*conditions_of(key), parameter.when) if other in space.parameters
    ]:
        raise InputError(
            f"{start} needs `{key}` in every trial, but it depends on `{opened_by[0]}`. Fix that one."
        )
    for choice in parameter.choices:
        changed(base, {key: choice}, start)


def _check_vectors(parameters: dict[str, Parameter], given: bool, source: str) -> None:
    if "keep_vectors" in parameters:
        raise InputError(f"{source}: `keep_vectors` cannot be searched: a sweep reads its vectors once.")
    choices = (parameters["vectors"].choices or []) if "vectors" in parameters else []
    if "auto" in choices or (not given and set(choices) - {"none"}):
        raise InputError(
            f"{source}: searching `vectors` needs --vectors or --text, and none, frozen or tuned."
        )


def in_dependency_order(parameters: dict[str, Parameter], source: str) -> dict[str, Parameter]:
    graph = {
        key: [*chain(*conditions_of(key)), *(parameters[key].when if key in parameters else ())]
        for key in OPTIONS
    }
    try:
        order = list(TopologicalSorter(graph).static_order())
    except CycleError as error:
        raise InputError(f"{source}: the conditions form a cycle: {', '.join(error.args[1])}.") from None
    return {key: parameters[key] for key in order if key in parameters}


def _never_drawn(parameters: dict[str, Parameter], base: Config) -> list[tuple[str, str]]:
    """The parameters that have an effect in no trial, each with what would give it one."""
    fixed = base.model_dump(mode="json")

    def lacking(conditions: list[Condition]) -> list[str]:
        """Nothing if one of the conditions may hold, and else what each needs first."""
        needs = [next(filter(None, map(need, condition.items())), "") for condition in conditions]
        return needs if all(needs) else []

    def need(clause: tuple[str, list[Any]]) -> str:
        key, allowed = clause
        if earlier := lacking(conditions_of(key)):
            return ", or ".join(earlier)
        if any(
            value == fixed[key] or (key in parameters and parameters[key].contains(value))
            for value in allowed
        ):
            return ""
        if numbers := format_range(allowed):
            return f"`{key}` to a number from {numbers}"
        return f"`{key}` to {' or '.join(map(format_value, allowed))}"

    found = {key: lacking(conditions_of(key)) or lacking([p.when]) for key, p in parameters.items()}
    return [(key, f"Set {', or '.join(needs)}.") for key, needs in found.items() if needs]
