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
    encoder_seconds: float | None = None  # that a frozen encoder would add to dev, whose vectors are kept
    cpu_seconds: float | None = None  # of the process, while it trained and scored dev
    attention: dict[str, float] = {}  # each layer's `NAME_entropy` and `NAME_top_weight`

    @property
    def seconds(self) -> float:
        return self.train_seconds + self.dev_seconds


def parsing_speed(epoch: Epoch, config: Config) -> float | None:
    """Words a second on new text. Unknown for a frozen encoder under a release that did not time it."""
    if epoch.encoder_seconds is None and config.pretrained_use == "frozen":
        return None
    return epoch.dev_words / (epoch.dev_seconds + (epoch.encoder_seconds or 0.0))


def best_epoch(history: Sequence[Epoch]) -> Epoch:
    """The epoch with the best dev LAS; the earliest of equals."""
    return max(history, key=lambda epoch: epoch.las)


def is_finished(history: Sequence[Epoch], config: Config) -> bool:
    if len(history) >= config.epochs:
        return True
    return bool(history and config.patience and len(history) - best_epoch(history).epoch >= config.patience)


def ending_text(history: Sequence[Epoch], config: Config) -> str:
    """Why a finished run stopped."""
    if len(history) >= config.epochs:
        return f"after epoch {len(history)}, the last that `epochs` allows"
    return (
        f"early, after epoch {len(history)} of {config.epochs}: "
        f"dev LAS had not improved for {config.patience} epochs (`patience`)"
    )
