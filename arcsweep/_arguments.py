"""From the public API's plain arguments to the inner packages' types."""

import math
import re
import time
from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, get_args

from orchestration.execution.resources import GpuShare, Resources
from parser.config.files import all_changed, settle_vectors
from parser.config.schema import Config
from parser.data.treebank import DEMO, Treebank
from parser.errors import InputError
from parser.evaluation.objective import Metric, Objective

Location = str | PathLike[str]
Locations = Location | Sequence[Location]

SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400}
DURATION = re.compile(r"([0-9]*\.?[0-9]+) *(seconds?|secs?|s|minutes?|mins?|m|hours?|hrs?|h|days?|d) *")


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


def treebank_of(
    treebank: Location | None,
    train: Locations | None,
    dev: Location | None,
    test: Location | None,
    share: float,
    partial: bool = False,
    extra: Locations | None = None,
) -> Treebank:
    location = DEMO if treebank == DEMO else optional_path(treebank)
    return Treebank(
        location,
        tuple(map(path, several(train))) or None,
        optional_path(dev),
        optional_path(test),
        share,
        partial,
        tuple(map(path, several(extra))),
    )


def objective_of(metric: str, min_speed: float | None) -> Objective:
    known = get_args(Metric)
    if (name := metric.lower().replace("-", "_")) not in known:
        raise InputError(f"--metric is {metric!r}, but must be one of {', '.join(known)}.")
    if min_speed is not None and not 0 < min_speed < math.inf:
        raise InputError(f"--min-speed is {min_speed:g}, but must be a number of words a second, above 0.")
    return Objective.model_validate({"metric": name, "min_speed": min_speed})


def changes_of(overrides: Mapping[str, Any] | None, epochs: int | None) -> dict[str, Any]:
    require_at_least(1, epochs=epochs)
    return {**(overrides or {}), **({} if epochs is None else {"epochs": epochs})}


def configs_of(
    given: list[Config], overrides: Mapping[str, Any] | None, epochs: int | None, vectors: Location | None
) -> list[Config]:
    """What is to be trained: one config, or the members of an ensemble."""
    return [
        settle_vectors(own, vectors is not None) for own in all_changed(given, changes_of(overrides, epochs))
    ]


def resources_of(
    address: str | None, threads_per_trial: int, gpus_per_trial: GpuShare, parallel: int | None
) -> Resources:
    require_at_least(1, threads_per_trial=threads_per_trial, parallel=parallel)
    return Resources(address, threads_per_trial, gpus_per_trial, parallel)


def deadline_of(budget: str | float | None) -> float:
    """On `time.monotonic`. A number is seconds. In a text, the unit must be there."""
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
    return time.monotonic() + budget


def require_at_least(least: int, **counts: int | None) -> None:
    for name, count in counts.items():
        if count is not None and count < least:
            raise InputError(f"--{name.replace('_', '-')} is {count}, but must be at least {least}.")
