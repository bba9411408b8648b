"""Which number ranks results, and how runs are pooled. All that ranks, prunes or confirms asks this."""

from collections.abc import Callable, Iterable, Sequence
from statistics import fmean
from typing import Literal, Protocol, TypeVar

import numpy as np
from pydantic import BaseModel

from parser.config.schema import Config
from parser.data.conllu.sentences import Sentence
from parser.evaluation.history import Epoch
from parser.evaluation.scores import right_words


class Rankable(Protocol):
    @property
    def state(self) -> str: ...

    @property
    def identity(self) -> str:
        """Equal for runs of one config."""


Ranked = TypeVar("Ranked", bound=Rankable)


class Objective(BaseModel, frozen=True):
    """More is better."""

    metric: Literal["las", "uas"] = "las"

    @property
    def label(self) -> str:
        return self.metric.upper()

    def curve(self, history: Sequence[Epoch]) -> list[float]:
        return [epoch.score(self.metric) for epoch in history]

    def best_epoch(self, history: Sequence[Epoch]) -> Epoch:
        """The earliest of equals."""
        return max(history, key=lambda epoch: epoch.score(self.metric))

    def of_run(self, history: Sequence[Epoch]) -> float | None:
        return max(self.curve(history), default=None)

    def pooled(self, scores: Iterable[float | None]) -> float:
        """One score for the runs of a config."""
        return fmean(score or 0.0 for score in scores)

    def ranked(
        self, runs: Iterable[Ranked], score_of: Callable[[Ranked], float | None]
    ) -> list[list[Ranked]]:
        """The complete runs, those of one config together, from the best down. No other's score is final."""
        groups: dict[str, list[Ranked]] = {}
        for run in runs:
            if run.state == "complete":
                groups.setdefault(run.identity, []).append(run)
        return sorted(groups.values(), key=lambda group: self.pooled(map(score_of, group)), reverse=True)

    def right_words(self, gold: Sequence[Sentence], predicted: Sequence[Sentence]) -> np.ndarray:
        """Whether each word counts."""
        return right_words(gold, predicted, labelled=self.metric == "las")

    def right_by_sentence(self, gold: Sequence[Sentence], predicted: Sequence[Sentence]) -> np.ndarray:
        sentence = np.repeat(np.arange(len(gold)), [len(tree) for tree in gold])
        return np.bincount(sentence, self.right_words(gold, predicted))

    def is_finished(self, history: Sequence[Epoch], config: Config) -> bool:
        """Whether a run has used up its epochs or its patience."""
        waited = len(history) - self.best_epoch(history).epoch if history else 0
        return len(history) >= config.epochs or (config.patience is not None and waited >= config.patience)

    def ending_text(self, history: Sequence[Epoch], config: Config) -> str:
        """Why a finished run stopped."""
        if len(history) >= config.epochs:
            return f"after epoch {len(history)}, the last that `epochs` allows"
        return (
            f"early, after epoch {len(history)} of {config.epochs}: "
            f"dev {self.label} had not improved for {config.patience} epochs (`patience`)"
        )


LAS = Objective()
