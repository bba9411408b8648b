"""Trials as a study that Optuna's own tools can show. Nothing is drawn from it."""

import warnings
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution
from optuna.trial import TrialState

from search_spaces.space import Parameter, Params, Space


class Ended(NamedTuple):
    params: Params
    score: float | None  # None unless it is ranked. A paused trial that is ranked counts as complete
    has_failed: bool
    steps: dict[int, float]
    started: float  # in seconds since 1970
    seconds: float
    attributes: dict[str, Any]


def as_optuna_study(
    name: str, metric: str, space: Space, trials: Sequence[Ended], database: Path | None
) -> optuna.Study:
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    drawn = [
        {k: str(v) if isinstance(v, list) else v for k, v in space.in_parts(t.params).items()} for t in trials
    ]
    distributions = {
        key: _distribution(parameter, [params[key] for params in drawn if key in params])
        for key, parameter in space.parts.items()
    }
    study = optuna.create_study(
        storage=f"sqlite:///{database}" if database else None, study_name=name, direction="maximize"
    )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", optuna.exceptions.ExperimentalWarning)
        study.set_metric_names([metric])
    for trial, params in zip(trials, drawn, strict=True):
        params = {key: value for key, value in params.items() if key in distributions}
        unranked = TrialState.FAIL if trial.has_failed else TrialState.PRUNED
        frozen = optuna.trial.create_trial(
            state=unranked if trial.score is None else TrialState.COMPLETE,
            value=trial.score,
            params=params,
            distributions={key: distributions[key] for key in params},
            user_attrs=trial.attributes,
            intermediate_values=trial.steps,
        )
        frozen.datetime_start = datetime.fromtimestamp(trial.started)
        frozen.datetime_complete = datetime.fromtimestamp(trial.started + trial.seconds)
        study.add_trial(frozen)
    return study


def _distribution(parameter: Parameter, seen: list[Any]) -> BaseDistribution:
    """Wide enough for the base and for added configs, whose values may lie outside the space."""
    if parameter.choices is not None or None in seen:
        choices = [str(own) if isinstance(own, list) else own for own in parameter.choices or []]
        return CategoricalDistribution(list(dict.fromkeys([*choices, *seen])))
    low, high = min([parameter.low, *seen]), max([parameter.high, *seen])
    kind = IntDistribution if isinstance(parameter.low, int) else FloatDistribution
    return kind(low, high, log=parameter.log and low > 0)
