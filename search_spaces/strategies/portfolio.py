"""Configs that did well elsewhere, then configs near the leaders, and close leaders on fresh seeds."""

import json
import math
from functools import cache
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
import optuna
import yaml
from optuna.distributions import BaseDistribution
from pydantic import BaseModel

from parser.evaluation.objective import LAS
from search_spaces.space import Params, Space
from search_spaces.strategies.neighbours import best_neighbour, nearest_value
from search_spaces.strategies.strategy import Progress, Strategy
from search_spaces.trials import Allowance, Trial

LEARNED = Path(__file__).with_name("portfolio.yaml")
UNTIMED = 125  # without a budget, the portfolio is that for so many epochs of the base
LIKE_LENGTH = 0.6  # a config is tried again if it can now be trained for much longer
TRIES = 15  # at a new config, before random draws take over
LEADERS = 3
CLOSE = 0.6  # points: about two deviations of a seed's luck
MOST_SEEDS = 3
REPEAT_EVERY = 4  # trials


class Entry(BaseModel):
    epoch_cost: float  # in epochs of `default`
    changes: Params  # to `default`


class Learned(BaseModel):
    entries: dict[str, Entry]
    by_time: dict[int, list[str]]  # for a trial that may take so many epochs of `default`, the best first
    over_an_encoder: Params  # further changes, where a pretrained encoder is searched


@cache
def learned() -> Learned:
    return Learned.model_validate(yaml.safe_load(LEARNED.read_bytes()))


class Portfolio(Strategy):
    def sampler(self, progress: Progress, seed: int, attempt: int) -> optuna.samplers.BaseSampler:
        if attempt >= TRIES:
            return super().sampler(progress, seed, attempt)
        return PortfolioSampler(self.space, progress, seed, attempt)

    def repeat(self, progress: Progress) -> Trial | None:
        if progress.trials % REPEAT_EVERY or untried_entries(self.space, progress):
            return None
        ranking = _ranking(progress.known)[:LEADERS]
        close = [group for group in ranking if _mean(group) > _mean(ranking[0]) - CLOSE]
        seeds = [sum(trial.identity == group[0].identity for trial in progress.known) for group in close]
        limit = progress.allowance.seconds if progress.allowance else math.inf
        wanted = [i for i, group in enumerate(close) if seeds[i] < MOST_SEEDS and group[0].cost <= limit]
        return close[min(wanted, key=seeds.__getitem__)][0] if wanted and close[1:] else None


class PortfolioSampler(optuna.samplers.BaseSampler):
    """Chooses all of a trial's values together. `attempt` counts the draws before it that were of no use."""

    def __init__(self, space: Space, progress: Progress, seed: int, attempt: int) -> None:
        self.space, self.progress, self.seed, self.attempt = space, progress, seed, attempt

    def infer_relative_search_space(self, study: optuna.Study, trial: Any) -> dict[str, BaseDistribution]:
        return self.progress.distributions

    def sample_relative(self, study: optuna.Study, trial: Any, search_space: Any) -> dict[str, Any]:
        entries, known = untried_entries(self.space, self.progress), self.progress.known
        if self.attempt < len(entries):
            values = entries[self.attempt]
        else:
            # Until enough trials are complete, the portfolio's own stand in for the leaders
            leaders = [group[0] for group in _ranking(known)[:LEADERS]]
            if len(leaders) < LEADERS:
                leaders += [trial for trial in known if trial.state == "running"][: LEADERS + 1]
            rng = np.random.default_rng(self.seed)
            values = best_neighbour(self.space, self.progress, leaders or known[:1], rng)
        return {k: json.dumps(v) if self.space.parameters[k].choices else v for k, v in values.items()}

    def sample_independent(self, study: optuna.Study, trial: Any, name: str, among: BaseDistribution) -> Any:
        return optuna.samplers.RandomSampler(self.seed).sample_independent(study, trial, name, among)


def untried_entries(space: Space, progress: Progress) -> list[Params]:
    """Each gives every parameter a value: the nearest to the entry's own, or else to the base's."""
    found = []
    encoder = learned().over_an_encoder if "pretrained_use" in space.parameters else {}
    for entry in _entries_for(progress.allowance):
        wanted = progress.base | entry.changes | encoder
        values = {
            key: nearest_value(p, wanted[key], progress.base[key]) for key, p in space.parameters.items()
        }
        epochs = (progress.base | values)["epochs"]
        if progress.allowance:
            epochs = min(epochs, progress.allowance.base_epochs / entry.epoch_cost)
        params = space.searched_in(progress.base | values) | {"epochs": None}
        if not any(
            trial.draw.params | {"epochs": None} == params and trial.epochs >= LIKE_LENGTH * epochs
            for trial in progress.known
        ):
            found.append(values)
    return found


def _entries_for(allowance: Allowance | None) -> list[Entry]:
    time, portfolio = allowance.base_epochs if allowance else UNTIMED, learned()
    nearest = min(portfolio.by_time, key=lambda listed: abs(math.log(listed / time)))
    return [portfolio.entries[name] for name in portfolio.by_time[nearest]]


def _ranking(trials: list[Trial]) -> list[list[Trial]]:
    return LAS.ranked(trials, lambda trial: trial.score)  # all objectives rank scores alike


def _mean(group: list[Trial]) -> float:
    return fmean(trial.score for trial in group)
