"""An older sweep's results, put in a new space's terms."""

import logging
from collections.abc import Sequence
from statistics import fmean
from typing import Any, NamedTuple

from pydantic import BaseModel

from parser.config.schema import Config
from parser.errors import InputError
from search_spaces.cells import config_of
from search_spaces.space import Parameter, Params, Space

LEADERS = 3  # the older sweep's best configs, which the new one trains first

log = logging.getLogger("arcsweep")


class Outcome(NamedTuple):
    config: Config
    complete: bool  # and so ranked; a paused trial may be too
    scores: list[float]
    comparable: bool  # it ran on the new sweep's data and seed


class Earlier(BaseModel):
    params: dict[str, Any]
    complete: bool
    scores: list[float]  # on dev, by epoch
    exact: bool  # the new sweep would get these very scores


class WarmStart(BaseModel):
    sweep: str
    widened: list[str]  # the parameters with values that the older sweep could not draw
    trials: list[Earlier]

    def leaders(self) -> list[Params]:
        best: list[Params] = []
        for trial in sorted(self.trials, key=lambda trial: -max(trial.scores)):
            if trial.complete and trial.params not in best and len(best) < LEADERS:
                best.append(trial.params)
        return best

    def shift(self, anchors: Sequence[tuple[Params, float]]) -> float:
        """How much higher the new sweep scores, by the values that both have trained to the end.

        Without it, scores on more data or more epochs would all outrank the others, whatever their values.
        """
        gaps = [
            score - max(trial.scores)
            for params, score in anchors
            for trial in self.trials
            if trial.complete and trial.params == params
        ]
        return fmean(gaps) if gaps else 0.0


def carry_over(name: str, old: Space, outcomes: Sequence[Outcome], space: Space, base: Config) -> WarmStart:
    """An option that only the new space searches counts at the value that the old trial had."""
    if space.is_listed:
        raise InputError(
            f"--warm-start guides a search, and {space.strategy} trains a fixed list of configs."
        )
    if space.balance:
        raise InputError(
            f"--warm-start would give some values of `{space.balance}` a head start over others."
        )
    trials = []
    for outcome in outcomes:
        values = outcome.config.model_dump(mode="json")
        params = space.searched_in(base.model_dump(mode="json") | {k: values[k] for k in space.parameters})
        config = config_of(base, params)
        inside = all(space.parameters[k].contains(v) for k, v in params.items() if k in old.parameters)
        if config is not None and inside:
            exact = outcome.comparable and config.identity() == outcome.config.identity()
            trials.append(
                Earlier(params=params, complete=outcome.complete, scores=outcome.scores, exact=exact)
            )
    if not any(trial.complete for trial in trials):
        raise InputError(f"--warm-start: {name} has no complete trial whose values lie in the new space.")
    log.info("Starting from %d of the %d results of %s.", len(trials), len(outcomes), name)
    widened = [key for key, new in space.parameters.items() if not _covers(old.parameters.get(key), new)]
    return WarmStart(sweep=name, widened=widened, trials=trials)


def _covers(old: Parameter | None, new: Parameter) -> bool:
    if old is None or (old.choices is not None and new.choices is None):
        return False
    return all(old.contains(value) for value in new.ends)
