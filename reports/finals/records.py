"""What a report knows of `final` runs."""

from dataclasses import dataclass, field

import numpy as np

from parser.evaluation.scores import RelationCounts


@dataclass(frozen=True)
class Counts:
    """Behind the LAS of every seed."""

    words: np.ndarray  # [sentences]
    right: np.ndarray  # [seeds, sentences]
    relations: list[dict[str, RelationCounts]]  # for each seed


@dataclass(frozen=True)
class Result:
    """One system on one test set."""

    system: str
    folder: str
    scores: dict[str, list[float]]  # by metric, for each seed
    counts: Counts | None  # None if the folder lacks them
    training_data: str = ""  # a checksum
    identity: str = ""  # of its config
    cpu_seconds: float = 0.0  # of all seeds
    data_notes: str = ""  # what it was trained on, in sentences, if that is not simply the treebank
    search: str = ""  # how its config was found, in sentences

    @property
    def seeds(self) -> int:
        return len(self.scores["las"])


@dataclass(frozen=True)
class Column:
    """A test set, with the systems that were scored on it."""

    treebank: str
    results: list[Result]
    release: str | None = None  # of UD
    configs_scored: int | None = None  # on it in all, if that is known
    versions: list[str] = field(default_factory=list)  # of arcsweep
