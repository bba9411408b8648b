"""What each trial is given, and where."""

from dataclasses import dataclass

from parser.errors import InputError


@dataclass(frozen=True)
class Resources:
    address: str | None = None  # of a running cluster
    threads_per_trial: int = 1
    gpus_per_trial: float | None = None  # None for one where there are any
    parallel: int | None = None
    trial_bytes: int = 0  # of memory

    def __post_init__(self) -> None:
        share = self.gpus_per_trial
        if share is not None and not (share == 0 or 0.0001 <= share <= 1):  # Ray counts no finer
            raise InputError(f"--gpus-per-trial is {share}, but must be 0, or from 0.0001 to 1.")

    @property
    def is_local(self) -> bool:
        return self.address in (None, "local")
