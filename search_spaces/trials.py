"""What a study knows of its trials."""

from dataclasses import dataclass, field

from search_spaces.space import Params


@dataclass(frozen=True)
class Draw:
    params: Params  # the values of the parameters that have an effect in the trial
    seed: int
    way: str = field(default="", compare=False)  # in which it was come to, such as `random`


@dataclass
class Trial:
    draw: Draw
    score: float | None = None  # its best so far; None before its first epoch, and if it has failed
    lead: float | None = None  # of a probe, over the base after the same work
