"""What a study knows of its trials."""

from dataclasses import dataclass
from typing import NamedTuple

from search_spaces.space import Params


class Draw(NamedTuple):
    params: Params  # the values of the parameters that have an effect in the trial
    seed: int


@dataclass
class Trial:
    draw: Draw
    score: float | None = None  # its best so far; None before its first epoch, and if it has failed
