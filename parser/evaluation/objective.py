"""Which number ranks results, and how runs are pooled. All that ranks, schedules or confirms asks this."""

import math
from collections.abc import Callable, Iterable, Sequence
from statistics import fmean
from typing import Literal, Protocol, TypeVar

import numpy as np
from pydantic import BaseModel, Field

from parser.config.schema import Config
from parser.data.conllu.sentences import Sentence
from parser.evaluation.history import Epoch
from parser.evaluation.scores import content_words, right_words


class Rankable(Protocol):
    @property
    def is_ranked(self) -> bool: ...

    @property
    def identity(self) -> str:
        """Equal for runs of one config."""


Ranked = TypeVar("Ranked", bound=Rankable)
Metric = Literal["las", "uas", "clas", "full_las"]
STARTED_LAS, FALLEN_LOSS = 30, 0.95  # of a slow starter: its best LAS, and its loss over its first epoch's
SLOWEST_START = 60  # epochs, for a run that has no limit on them
LEVEL_GAIN = 0.02  # points an epoch
# The least length of the two spans that are compared. Shorter ones let a flat stretch end a run at a
# third of its length, and a point too low.
LEVEL_EPOCHS, LEVEL_WORDS = (4, 18), 400_000


class Objective(BaseModel, frozen=True):
    """More is better."""

    metric: Metric = "las"
    min_speed: float | None = Field(None, exclude_if=lambda speed: speed is None)  # words a CPU-second

    @property
    def label(self) -> str:
        return self.metric.upper().replace("_", " ")

    @property
    def by_word(self) -> "Objective":
        """One under which each word is right or wrong. CLAS, an F1, is not so."""
        return LAS if self.metric == "clas" else self

    def curve(self, history: Sequence[Epoch]) -> list[float]:
        return [epoch.score(self.metric) for epoch in history]

    def best_epoch(self, history: Sequence[Epoch]) -> Epoch:
        """The earliest of equals."""
        return max(history, key=lambda epoch: epoch.score(self.metric))

    def of_datasets(self, histories: Sequence[Sequence[Epoch]]) -> float | None:
        """The mean of each one's best epoch."""
        return fmean(max(self.curve(history)) for history in histories) if histories else None

    def pooled(self, scores: Iterable[float | None]) -> float:
        """One score for the runs of a config."""
        return fmean(score or 0.0 for score in scores)

    def ranked(
        self, runs: Iterable[Ranked], score_of: Callable[[Ranked], float | None]
    ) -> list[list[Ranked]]:
        """The runs whose scores count, those of one config together, from the best down."""
        groups: dict[str, list[Ranked]] = {}
        for run in runs:
            if run.is_ranked:
                groups.setdefault(run.identity, []).append(run)
        return sorted(groups.values(), key=lambda group: self.pooled(map(score_of, group)), reverse=True)

    def words_by_sentence(self, gold: Sequence[Sentence]) -> np.ndarray:
        """How many count towards the score."""
        return _by_sentence(gold, content_words(gold) if self.metric == "clas" else None)

    def right_by_sentence(self, gold: Sequence[Sentence], predicted: Sequence[Sentence]) -> np.ndarray:
        """Their sum over that of `words_by_sentence` is the score, and each sentence moves it as it should.

        The divisor of an F1 depends on the predictions too. So for CLAS, a sentence's count is corrected for
        the content words that are predicted in it, to first order.
        """
        right = right_words(gold, predicted, self.by_word.metric)
        if self.metric != "clas":
            return _by_sentence(gold, right)
        words, found = self.words_by_sentence(gold), _by_sentence(gold, right & content_words(gold))
        both = words + _by_sentence(gold, content_words(predicted))
        f1 = 2 * found.sum() / both.sum()
        return f1 * words + (2 * found - f1 * both) * words.sum() / both.sum()

    def is_finished(self, history: Sequence[Epoch], config: Config, last_epoch: float | None = None) -> bool:
        """Whether a run has used up its epochs or its patience, or has levelled off.

        A slow starter's dev score can stay flat for long. So patience counts only after the warm-up, and does
        not end a run that has hardly begun to parse while its loss has fallen.
        """
        if len(history) >= most_epochs(config, last_epoch):
            return True
        if not history or history[-1].skipped_dev:
            return False
        has_started = max(epoch.las for epoch in history) >= STARTED_LAS
        may_start = not has_started and history[-1].loss <= FALLEN_LOSS * history[0].loss
        if config.epochs is None:
            return self._is_level(history) and not (may_start and len(history) < SLOWEST_START)
        waited = [epoch for epoch in history[self.best_epoch(history).epoch :] if not epoch.warming_up]
        return config.patience is not None and len(waited) >= config.patience and not may_start

    def ending_text(self, history: Sequence[Epoch], config: Config) -> str:
        """Why a finished run stopped."""
        if len(history) >= most_epochs(config):
            return f"after epoch {len(history)}, the last that `epochs` allows"
        if not self.is_finished(history, config):
            return f"after epoch {history[-1].position:g}, as its recipe says"
        if config.epochs is None:
            return f"after epoch {len(history)}: dev {self.label} had levelled off"
        return (
            f"early, after epoch {len(history)} of {config.epochs}: "
            f"dev {self.label} had not improved for {config.patience} epochs (`patience`)"
        )

    def _is_level(self, history: Sequence[Epoch]) -> bool:
        """Whether its last third gained next to nothing on the third before. Small treebanks wait longer.

        It compares means. Best scores would let one lucky epoch end a run that is still learning.
        """
        curve, (least, most) = self.curve([e for e in history if not e.warming_up]), LEVEL_EPOCHS
        span = max(len(curve) // 3, least, min(most, LEVEL_WORDS // history[0].train_words))
        if len(curve) < 2 * span:
            return False
        return fmean(curve[-span:]) - fmean(curve[-2 * span : -span]) < LEVEL_GAIN * span


def most_epochs(config: Config, last_epoch: float | None = None) -> float:
    return min(config.epochs or math.inf, last_epoch or math.inf)


def _by_sentence(trees: Sequence[Sentence], words: np.ndarray | None) -> np.ndarray:
    return np.bincount(np.repeat(np.arange(len(trees)), [len(tree) for tree in trees]), words)


LAS = Objective()
