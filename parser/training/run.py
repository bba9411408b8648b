"""The unit of training. A trial's folds, an ensemble's members and the seeds of `final` are each one run."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from parser.config.schema import Config
from parser.evaluation.objective import LAS, Objective

if TYPE_CHECKING:
    from parser.training.continuing import Start


@dataclass(frozen=True)
class Run:
    """These decide every weight. So a run can pause after any epoch, and go on at any worker."""

    config: Config
    dataset: str  # the id of its corpus
    seed: int
    objective: Objective = LAS  # which picks the best epoch
    last_epoch: float | None = None  # if it is to stop early; 2.5 is halfway through the third
    start: "Start | None" = None  # the model whose weights it starts from
