"""The record of a training run, epoch by epoch."""

from collections.abc import Iterable
from typing import Any

from pydantic import BaseModel, Field

from parser.config.schema import Config

SHARE_DIGITS = 6  # enough to tell each batch of an epoch from the next


class Epoch(BaseModel, frozen=True):
    epoch: int  # from 1
    share: float = Field(1.0, exclude_if=lambda share: share == 1)  # of its batches that were trained
    skipped_dev: bool = Field(False, exclude_if=lambda skipped: not skipped)  # its scores are the last ones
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
    warming_up: bool = False  # the learning rate was still rising when it began
    attention: dict[str, float] = {}  # each layer's `NAME_entropy` and `NAME_top_weight`
    other_scores: dict[str, float] = {}  # on dev: CLAS, full LAS, and those of further heads

    @classmethod
    def scored(cls, scores: dict[str, float], **fields: Any) -> "Epoch":
        named = {name: score for name, score in scores.items() if name in cls.model_fields}
        others = {name: score for name, score in scores.items() if name not in named}
        return cls.model_validate({**named, **fields, "other_scores": others})

    def score(self, name: str) -> float:
        return self.other_scores[name] if name in self.other_scores else getattr(self, name)

    def as_shown(self) -> dict[str, Any]:
        """With no score that it did not measure."""
        unknown: dict[str, Any] = {"las": None, "uas": None, "tag_accuracy": None, "other_scores": {}}
        return self.model_dump() | (unknown if self.skipped_dev else {})

    @property
    def position(self) -> float:
        """The epochs that were trained by its end."""
        return self.epoch if self.share == 1 else round(self.epoch - 1 + self.share, SHARE_DIGITS)

    @property
    def seconds(self) -> float:
        return self.train_seconds + self.dev_seconds


def as_one_epoch(histories: list[list[Epoch]], las: float, uas: float) -> Epoch:
    """An ensemble's record: its own scores, its members' mean loss, and all the time that they spent."""
    epochs, last = [epoch for own in histories for epoch in own], [own[-1] for own in histories]
    return Epoch(
        epoch=1,
        loss=sum(epoch.loss for epoch in last) / len(last),
        las=las,
        uas=uas,
        train_seconds=sum(epoch.train_seconds for epoch in epochs),
        train_words=sum(epoch.train_words for epoch in epochs),
        dev_seconds=sum(epoch.dev_seconds for epoch in last),
        dev_words=last[0].dev_words,
        encoder_seconds=max(epoch.encoder_seconds or 0.0 for epoch in last),
        cpu_seconds=sum(epoch.cpu_seconds or 0.0 for epoch in epochs),
    )


def parsing_speed(epoch: Epoch, config: Config) -> float | None:
    """Words a second on new text. Unknown if dev was skipped, or a frozen encoder was not timed."""
    if epoch.skipped_dev or (epoch.encoder_seconds is None and config.pretrained_use == "frozen"):
        return None
    return epoch.dev_words / (epoch.dev_seconds + (epoch.encoder_seconds or 0.0))


def scored_epochs(epochs: Iterable[Epoch]) -> list[Epoch]:
    return [epoch for epoch in epochs if not epoch.skipped_dev]


def cpu_seconds(epochs: Iterable[Epoch]) -> float:
    """For an epoch without them, the seconds on the clock."""
    return sum(epoch.cpu_seconds or epoch.seconds for epoch in epochs)
