"""What each trial is given, and where."""

import math
from dataclasses import dataclass
from typing import Literal

from parser.errors import InputError
from parser.machine import CARD_BYTES

GpuShare = float | Literal["auto"]


@dataclass(frozen=True)
class Resources:
    address: str | None = None  # of a running cluster
    threads_per_trial: int = 1
    gpus_per_trial: GpuShare = "auto"
    parallel: int | None = None
    trial_bytes: int = 0  # of memory
    card_bytes: int = CARD_BYTES  # of a GPU's memory, by which `auto` packs trials
    most_runs: float = math.inf  # so that a few are spread over the cards

    def __post_init__(self) -> None:
        share = self.gpus_per_trial
        if share not in ("auto", 0) and not (isinstance(share, float | int) and 0.0001 <= share <= 1):
            raise InputError(  # Ray counts no finer
                f"--gpus-per-trial is {share}, but must be auto, 0, or from 0.0001 to 1."
            )

    @property
    def is_local(self) -> bool:
        return self.address in (None, "local")
