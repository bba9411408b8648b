"""What a study knows of its trials, and how trials of different lengths are compared."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from search_spaces.space import Params, Pruning

LIKE_COST = 1.25  # a trial is compared with those that cost up to so many times as much


class Draw(NamedTuple):
    params: Params  # the values of the parameters that have an effect in the trial
    seed: int


class Allowance(NamedTuple):
    """The time that the next trial may take."""

    seconds: float
    base_epoch: float  # the seconds of an epoch of the base config

    @property
    def base_epochs(self) -> float:
        return self.seconds / self.base_epoch


@dataclass
class Trial:
    draw: Draw
    identity: str  # of its config
    epochs: int  # that its schedule spans
    state: str = "running"
    best_so_far: list[float] = field(default_factory=list)  # its dev score, by epoch
    epoch_seconds: float | None = None

    @property
    def score(self) -> float:
        return self.best_so_far[-1]

    @property
    def cost(self) -> float:
        """In seconds, were it trained to the end."""
        return self.epochs * (self.epoch_seconds or math.inf)

    def score_at(self, share: float) -> float:
        """After this share of its schedule."""
        done = np.arange(1, len(self.best_so_far) + 1) / self.epochs
        return float(np.interp(share, done, self.best_so_far))


def is_behind(trial: Trial, others: Sequence[Trial], pruning: Pruning) -> bool:
    """Whether trials that cost no more were mostly ahead of it, at the same share of their schedules.

    Scores rise as the learning rate falls, so at the same epoch a short trial looks better than it is.
    """
    share = len(trial.best_so_far) / trial.epochs
    scores = [
        other.score_at(share)
        for other in others
        if other.state == "complete" and other.cost <= LIKE_COST * trial.cost
    ]
    return len(scores) >= pruning.after_trials and trial.score < float(np.quantile(scores, 1 - pruning.keep))
