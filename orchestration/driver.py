"""What a search, a confirmation and a final run have in common: trials to hand out, and epochs to store."""

import logging
import time
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from orchestration.ledger import State, Trial
from orchestration.worker import Delivery
from parser.storage import remove, write_atomically
from parser.tagging.jackknife import tagger_key
from parser.training.history import is_finished

MAX_LOST_WORKERS = 3  # in a row, within one epoch; by then the trial itself is the likely cause
KEPT_TAGGERS = 8  # the most recently used

OnChange = Callable[[Trial, int], None]  # gets a trial that has changed, and the number of trials in all

log = logging.getLogger("arcsweep")


class Driver(ABC):
    """The only writer of its folder."""

    def __init__(self, folder: Path) -> None:
        self.taggers = folder / "taggers"
        self.waiting: list[Trial] = []  # begun, and without a worker
        self.lost_workers: Counter[int] = Counter()

    @property
    def has_work(self) -> bool:
        """Whether a free worker could be given a trial."""
        return bool(self.waiting) or self.can_begin()

    def next_trial(self) -> Trial | None:
        trial = self.waiting.pop(0) if self.waiting else self.begin()
        if trial is not None:
            trial.started = trial.started or (None if trial.history else time.time())
            self.record(trial)
        return trial

    def receive(self, trial: Trial, delivery: Delivery) -> None:
        """Store an epoch, and end the trial if it is over.

        The checkpoint comes first, since a worker can make the other files again from it. The record
        comes last, and commits the epoch.
        """
        if delivery.failure is not None:
            return self.end(trial, "failed", delivery.failure)
        del self.lost_workers[trial.number]
        if delivery.damaged_checkpoint:
            log.warning(
                "%s was damaged, so %s trains again from its seed.", self.checkpoint(trial), trial.name
            )
        if delivery.tagger is not None:
            self._keep_tagger(trial, delivery.tagger)
        if delivery.checkpoint is not None:
            write_atomically(self.checkpoint(trial), delivery.checkpoint)
        finished = is_finished(delivery.history, trial.config)
        if delivery.predictions is not None:
            self.keep_best(trial, delivery, delivery.checkpoint or self.checkpoint(trial).read_bytes())
        if len(delivery.history) <= len(trial.history) and not finished:
            return  # the checkpoint was gone, and the trial is catching up with its record
        trial.history, trial.parameters = delivery.history, delivery.parameters
        trial.hosts = list(dict.fromkeys([*trial.hosts, delivery.host]))
        if finished:
            self.end(trial, "complete")
        elif self.should_prune(trial):
            self.end(trial, "pruned")
        else:
            self.record(trial)

    def stored_for(self, trial: Trial) -> tuple[bytes | None, bytes | None]:
        """Its checkpoint, and the tagger that an earlier trial trained with the same options."""
        checkpoint, tagger = self.checkpoint(trial), self._tagger(trial)
        if checkpoint.exists() and not self.is_best_intact(trial):
            log.warning("The best epoch of %s is damaged, so it trains again from its seed.", trial.name)
            remove(checkpoint)
        elif trial.history and not checkpoint.exists():
            log.warning("%s has no checkpoint, so it trains again from its seed.", trial.name.capitalize())
        if shares := trial.config.tags == "predicted" and tagger.exists():
            tagger.touch()
        return (
            checkpoint.read_bytes() if checkpoint.exists() else None,
            tagger.read_bytes() if shares else None,
        )

    def _tagger(self, trial: Trial) -> Path:
        return self.taggers / f"{tagger_key(trial.config)}.safetensors"

    def _keep_tagger(self, trial: Trial, tagger: bytes) -> None:
        write_atomically(self._tagger(trial), tagger)
        by_use = sorted(self.taggers.glob("*.safetensors"), key=lambda path: path.stat().st_mtime)
        for path in by_use[:-KEPT_TAGGERS]:
            remove(path)

    def set_aside(self, trial: Trial) -> None:
        self.waiting.append(trial)

    def lose_worker(self, trial: Trial, reason: str) -> None:
        self.lost_workers[trial.number] += 1
        if self.lost_workers[trial.number] < MAX_LOST_WORKERS:
            log.warning("The worker of %s died, and another will take it up. %s", trial.name, reason)
            self.set_aside(trial)
        else:
            self.end(trial, "failed", f"Its worker died {MAX_LOST_WORKERS} times in one epoch. {reason}")

    def should_prune(self, trial: Trial) -> bool:
        return False

    @abstractmethod
    def can_begin(self) -> bool: ...

    @abstractmethod
    def begin(self) -> Trial | None:
        """A new trial, or None if it turns out that there is none."""

    @abstractmethod
    def checkpoint(self, trial: Trial) -> Path: ...

    @abstractmethod
    def keep_best(self, trial: Trial, delivery: Delivery, checkpoint: bytes) -> None:
        """Store what is kept of a trial's best epoch."""

    @abstractmethod
    def is_best_intact(self, trial: Trial) -> bool:
        """Whether what `keep_best` stored can still be used."""

    @abstractmethod
    def record(self, trial: Trial) -> None: ...

    @abstractmethod
    def end(self, trial: Trial, state: State, failure: str | None = None) -> None: ...
