"""From the public API's plain arguments to the inner packages' types."""

import math
import re
from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, TypedDict, get_args

from orchestration.execution.resources import GpuShare, Resources
from parser.clock import clock
from parser.config.documents import validated
from parser.data.description import Data
from parser.errors import InputError
from parser.evaluation.objective import Metric, Objective

Location = str | PathLike[str]
Locations = Location | Sequence[Location]

LEAST_TEXT_WORDS, TEXT_WORDS_A_SECOND = 50_000, 1000  # of a time budget, that are sampled from text
SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400}
DURATION = re.compile(r"([0-9]*\.?[0-9]+) *(seconds?|secs?|s|minutes?|mins?|m|hours?|hrs?|h|days?|d) *")


class SharedDataFlags(TypedDict, total=False):
    """The fields of `Data` that are the same for all of a sweep's treebanks."""

    train: Locations | None
    dev: Location | None
    extra_train: Locations | None
    text: Locations | None
    train_fraction: float | None
    partial: bool | None
    keep_overlap: bool | None


class DataFlags(SharedDataFlags, total=False):
    treebank: Location | None
    vectors: Location | None


class ResourceFlags(TypedDict, total=False):
    address: str | None
    threads_per_trial: int
    gpus_per_trial: GpuShare | None
    parallel: int | None


class AutoFlags(DataFlags, ResourceFlags):
    pass


class SweepFlags(SharedDataFlags, ResourceFlags):
    pass


def path(location: Location) -> Path:
    return Path(location).expanduser()


def optional_path(location: Location | None) -> Path | None:
    return None if location is None else path(location)


def optional_text(location: Location | None) -> str | None:
    return None if location is None else str(location)


def several(given: Locations | None) -> list[Location]:
    return [given] if isinstance(given, str | PathLike) else list(given or [])


def name_or_path(given: Location) -> str | Path:
    """A text may be a shipped name. A path object never is."""
    return given if isinstance(given, str) and not given.startswith("~") else path(given)


def data_flags(flags: Mapping[str, Any]) -> dict[str, Any]:
    """Those that are given."""
    if unknown := flags.keys() - DataFlags.__optional_keys__:
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    return {name: value for name, value in flags.items() if value is not None and value != []}


def data_of(flags: Mapping[str, Any], recipe: Data | None = None, deadline: float = math.inf) -> Data:
    """Flags that name a treebank or training files stand alone. Any others change the recipe's data."""
    changes = data_flags(flags)
    given = validated(Data, changes, "The data")
    if recipe and recipe.is_located and not given.is_located:
        return recipe.changed(changes)
    in_time = max(LEAST_TEXT_WORDS, TEXT_WORDS_A_SECOND * (deadline - clock.now()))
    words = recipe.text_words if recipe else round(min(given.text_words, in_time), -4)
    return given.changed({"text_words": int(words)}) if given.text else given


def objective_of(metric: str, min_speed: float | None) -> Objective:
    known = get_args(Metric)
    if (name := metric.lower().replace("-", "_")) not in known:
        raise InputError(f"--metric is {metric!r}, but must be one of {', '.join(known)}.")
    if min_speed is not None and not 0 < min_speed < math.inf:
        raise InputError(f"--min-speed is {min_speed:g}, but must be a number of words a second, above 0.")
    return Objective.model_validate({"metric": name, "min_speed": min_speed})


def require_size(max_size: float | None) -> None:
    if max_size is not None and not 0 < max_size < math.inf:
        raise InputError(f"--max-size is {max_size:g}, but must be a number of megabytes, above 0.")


def changes_of(overrides: Mapping[str, Any] | None, epochs: int | None) -> dict[str, Any]:
    require_at_least(1, epochs=epochs)
    if epochs is not None and "epochs" in (overrides or {}):
        raise InputError("--epochs and --set epochs are both given. Give one.")
    return {**(overrides or {}), **({} if epochs is None else {"epochs": epochs})}


def resources_of(flags: Mapping[str, Any]) -> tuple[Resources, dict[str, Any]]:
    """Also returns the other flags."""
    own = {name: flags[name] for name in ResourceFlags.__optional_keys__ if name in flags}
    require_at_least(1, threads_per_trial=own.get("threads_per_trial"), parallel=own.get("parallel"))
    given = {name: value for name, value in own.items() if value is not None}
    return Resources(**given), {name: value for name, value in flags.items() if name not in own}


def only_resources(flags: Mapping[str, Any]) -> Resources:
    resources, others = resources_of(flags)
    if others:
        raise TypeError(f"unexpected keyword argument {min(others)!r}")
    return resources


def deadline_of(budget: str | float | None) -> float:
    """On `clock`. A number is seconds. In a text, the unit must be there."""
    if budget is None:
        return math.inf
    if isinstance(budget, str):
        text = budget.strip().lower()
        if DURATION.sub("", text) or not text:
            raise InputError(
                f"--time-budget is {budget!r}. Give each number a unit, as in 90s, 45m or 1h30m."
            )
        budget = sum(float(number) * SECONDS[unit[0]] for number, unit in DURATION.findall(text))
    if not budget > 0:
        raise InputError("--time-budget must be above 0.")
    return clock.now() + budget


def require_at_least(least: int, **counts: int | None) -> None:
    for name, count in counts.items():
        if count is not None and count < least:
            raise InputError(f"--{name.replace('_', '-')} is {count}, but must be at least {least}.")
