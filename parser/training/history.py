"""The record of a training run, epoch by epoch."""

from collections.abc import Sequence

from pydantic import BaseModel

from parser.config.schema import Config


class Epoch(BaseModel, frozen=True):
    epoch: int  # from 1
    loss: float  # per training word
    las: float  # on dev
    uas: float
    tag_accuracy: float | None = None  # with predicted tags
    train_seconds: float
    train_words: int
    dev_seconds: float
    dev_words: int
    cpu_seconds: float | None = None  # of the process, while it trained and scored dev
    attention: dict[str, float] = {}  # each layer's `NAME_entropy` and `NAME_top_weight`


def best_epoch(history: Sequence[Epoch]) -> Epoch:
    """The epoch with the best dev LAS; the earliest of equals."""
    return max(history, key=lambda epoch: epoch.las)


def is_finished(history: Sequence[Epoch], config: Config) -> bool:
    if len(history) >= config.epochs:
        return True
    return bool(history and config.patience and len(history) - best_epoch(history).epoch >= config.patience)
