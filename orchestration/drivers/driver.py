"""What a search, a confirmation and a final run have in common: runs to hand out, and epochs to store."""

import logging
import math
import time
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import nullcontext, suppress
from pathlib import Path

from orchestration.drivers.catching_up import store_run_ids
from orchestration.execution.executor import Executor
from orchestration.execution.worker import EpochResult, Resumption
from orchestration.store.about import versions
from orchestration.store.ledger import Ledger
from orchestration.store.records import Run, State
from orchestration.tracking.tracker import Tracker
from parser.checksums import is_intact_file
from parser.data.corpus import Corpus
from parser.errors import FolderGoneError
from parser.storage import remove, require_still_ours, write_atomically
from parser.tagging.jackknife import tagger_key
from parser.training.checkpoint import weights_in

MAX_LOST_WORKERS = 3  # in a row, within one epoch; by then the run itself is the likely cause
KEPT_TAGGERS = 8  # the most recently used, for each dataset

OnChange = Callable[[Run, int], None]  # gets a run that has changed, and the number of runs in all

log = logging.getLogger("arcsweep")


class Driver:
    """The only writer of its ledger, inside `ledger.driving()`. To an executor, it is a `RunSource`."""

    def __init__(self, ledger: Ledger, tracker: Tracker | None, runs: list[Run], on_change: OnChange) -> None:
        self.ledger, self.tracker, self.runs, self.on_change = ledger, tracker, runs, on_change
        self.log_file = ledger.log_file
        self.waiting: list[Run] = []  # begun, and without a worker
        self.lost_workers: Counter[int] = Counter()
        self.unlinked: dict[int, Run] = {}  # those whose record may lack the id of their MLflow run
        for run in runs:
            if run.state != "running":
                remove(ledger.checkpoint(run))

    # What each kind of driver decides

    @property
    def total(self) -> int:
        """How many runs there will be in the end, as far as is known. 0 if only the time limits them."""
        return len(self.runs)

    @property
    def ended(self) -> list[Run]:
        """Those that count towards the total."""
        return [run for run in self.runs if run.state != "running"]

    def can_begin(self) -> bool:
        return False

    def begin(self) -> Run | None:
        """A new run, or None if it turns out that there is none."""
        return None

    def should_prune(self, run: Run) -> bool:
        return False

    def after_dataset(self, run: Run) -> None:
        """While the weights of its best epoch are still there, and before its end is recorded."""

    def is_best_intact(self, run: Run) -> bool:
        """Whether what `keep_best` stored can still be used."""
        return is_intact_file(self.ledger.weights(run))

    # Working

    def work(
        self, executor: Executor, corpora: Sequence[Corpus], advice: str, deadline: float = math.inf
    ) -> None:
        """Train what is left, and leave MLflow up to date. `advice` says how to go on after a stop."""
        try:
            if self.has_work:
                for corpus in corpora:
                    corpus.tell_coverage()
                if self.tracker:
                    self.tracker.show_stored()
                with executor.session(), self.tracker.publisher if self.tracker else nullcontext():
                    for run in self.ended:
                        self.on_change(run, self.total)
                    if not executor.train(self, corpora, deadline):
                        log.info("The time budget is spent. Every epoch that was trained is stored.")
        except FolderGoneError:
            raise
        except BaseException:
            with suppress(OSError, FolderGoneError):  # the first error tells of it
                self._catch_up()
            log.warning("Stopped. %s", advice)
            raise
        self._catch_up()

    @property
    def has_work(self) -> bool:
        return bool(self.waiting) or self.can_begin()

    def next_run(self) -> Run | None:
        run = self.waiting.pop(0) if self.waiting else self.begin()
        if run is not None:
            run.versions = run.versions or versions()
            run.started = run.started or (None if run.history else time.time())
            self.record(run)
        return run

    def stored_for(self, run: Run) -> Resumption:
        checkpoint, tagger = self.ledger.checkpoint(run), self._tagger(run)
        if checkpoint.exists() and not self.is_best_intact(run):
            log.warning("The best epoch of %s is damaged, so it trains again from its seed.", run.name)
            remove(checkpoint)
        elif run.history and not checkpoint.exists():
            log.warning("%s has no checkpoint, so it trains again from its seed.", run.name.capitalize())
        if shares := run.config.tags == "predicted" and tagger.exists():
            tagger.touch()
        return Resumption(
            checkpoint.read_bytes() if checkpoint.exists() else None,
            tagger.read_bytes() if shares else None,
            len(run.history),
        )

    def receive(self, run: Run, result: EpochResult) -> None:
        """Store an epoch, and end the run if it is over.

        The checkpoint comes first, since a worker can make the other files again from it. The record
        comes last, and commits the epoch.
        """
        if result.failure is not None:
            return self.end(run, "failed", result.failure)
        del self.lost_workers[run.number]
        checkpoint = self.ledger.checkpoint(run)
        if result.damaged_checkpoint:
            log.warning("%s was damaged, so %s trains again from its seed.", checkpoint, run.name)
        if result.tagger is not None:
            self._keep_tagger(run, result.tagger)
        if result.checkpoint is not None:
            write_atomically(checkpoint, result.checkpoint)
        if result.predictions is not None:
            self.keep_best(run, result, result.checkpoint or checkpoint.read_bytes())
        finished = run.objective.is_finished(result.history, run.config)
        if len(result.history) <= len(run.history) and not finished:
            return  # the checkpoint was gone, and the run is catching up with its record
        run.history, run.parameters = result.history, result.parameters
        run.hosts = list(dict.fromkeys([*run.hosts, result.host]))
        run.speed = min(filter(None, [run.speed, result.speed]), default=None)
        if finished:
            self.after_dataset(run)
        if run.is_too_slow:
            self.end(run, "pruned")
        elif finished and run.dataset + 1 == run.datasets:
            self.end(run, "complete")
        elif self.should_prune(run):
            self.end(run, "pruned")
        elif finished:
            self._go_to_next_dataset(run)
        else:
            self.record(run)

    def set_aside(self, run: Run) -> None:
        self.waiting.append(run)

    def lose_worker(self, run: Run, reason: str) -> None:
        self.lost_workers[run.number] += 1
        if self.lost_workers[run.number] < MAX_LOST_WORKERS:
            log.warning("The worker of %s died, and another will take it up. %s", run.name, reason)
            self.set_aside(run)
        else:
            self.end(run, "failed", f"Its worker died {MAX_LOST_WORKERS} times in one epoch. {reason}")

    # Storing

    def keep_best(self, run: Run, result: EpochResult, checkpoint: bytes) -> None:
        write_atomically(self.ledger.predictions(run), result.predictions or "")
        write_atomically(self.ledger.weights(run), weights_in(checkpoint))

    def record(self, run: Run) -> None:
        self.ledger.write(run)
        if self.tracker:
            self.tracker.show(run)
            self.unlinked[run.number] = run
            for linked in store_run_ids(self.ledger, self.tracker, list(self.unlinked.values())):
                del self.unlinked[linked.number]
        self.on_change(run, self.total)

    def end(self, run: Run, state: State, failure: str | None = None) -> None:
        run.state, run.failure = state, failure
        self.record(run)
        remove(self.ledger.checkpoint(run))

    def _go_to_next_dataset(self, run: Run) -> None:
        spent = self.ledger.checkpoint(run), self.ledger.weights(run)
        run.earlier, run.history = [*run.earlier, run.history], []
        self.record(run)
        for path in spent:
            remove(path)

    def _catch_up(self) -> None:
        require_still_ours(self.ledger.folder)
        if self.tracker:
            store_run_ids(self.ledger, self.tracker, self.tracker.catch_up())

    def _tagger(self, run: Run) -> Path:
        return (
            self.ledger.taggers
            / f"{tagger_key(run.config)}{f'-{run.dataset}' * bool(run.dataset)}.safetensors"
        )

    def _keep_tagger(self, run: Run, tagger: bytes) -> None:
        write_atomically(self._tagger(run), tagger)
        by_use = sorted(self.ledger.taggers.glob("*.safetensors"), key=lambda path: path.stat().st_mtime)
        for path in by_use[: -KEPT_TAGGERS * run.datasets]:
            remove(path)
