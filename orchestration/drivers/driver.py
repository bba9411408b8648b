"""What a search, a confirmation and `final` have in common: runs to hand out, and epochs to store."""

import logging
import math
import time
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import nullcontext, suppress
from pathlib import Path

from orchestration.drivers.catching_up import store_run_ids
from orchestration.execution.executor import Executor
from orchestration.execution.worker import EpochResult, Job, Resumption
from orchestration.store.about import versions
from orchestration.store.ledger import Ledger
from orchestration.store.records import State, Trial
from orchestration.tracking.tracker import Tracker
from parser.checksums import is_intact_file
from parser.data.dataset import Dataset
from parser.errors import FolderGoneError
from parser.storage import remove, require_still_ours, write_atomically
from parser.tagging.jackknife import tagger_key
from parser.training.checkpoint import weights_in

MAX_LOST_WORKERS = 3  # in a row, within one epoch; by then the run itself is the likely cause
KEPT_TAGGERS = 8  # the most recently used, for each dataset

OnChange = Callable[[Trial, int], None]  # gets a trial that has changed, and the number of trials in all

log = logging.getLogger("arcsweep")


class Driver:
    """The only writer of its ledger, inside `ledger.driving()`. To an executor, it is a `RunSource`."""

    def __init__(
        self,
        ledger: Ledger,
        tracker: Tracker | None,
        trials: list[Trial],
        datasets: Sequence[Dataset],
        on_change: OnChange,
    ) -> None:
        self.ledger, self.tracker, self.trials, self.on_change = ledger, tracker, trials, on_change
        self.datasets, self.corpora = datasets, [dataset.corpus for dataset in datasets]
        self.handed_out: dict[int, Trial] = {}  # by number
        self.log_file = ledger.log_file
        self.waiting: list[Trial] = []  # begun, and without a worker
        self.lost_workers: Counter[int] = Counter()
        self.unlinked: dict[int, Trial] = {}  # those whose record may lack the id of their MLflow run
        for trial in trials:
            if trial.has_ended:
                remove(ledger.checkpoint(trial))

    # What each kind of driver decides

    @property
    def total(self) -> int:
        """How many trials there will be in the end, as far as is known. 0 if only the time limits them."""
        return len(self.trials)

    @property
    def ended(self) -> list[Trial]:
        """Those that count towards the total."""
        return [trial for trial in self.trials if trial.state != "running"]

    def can_begin(self) -> bool:
        return False

    def begin(self) -> Trial | None:
        """A new trial, or None if it turns out that there is none."""
        return None

    def choose(self) -> Trial | None:
        """For a free worker."""
        return self.waiting.pop(0) if self.waiting else self.begin()

    def after_training(self) -> None:
        """When the work is done, or the time is up."""

    def should_prune(self, trial: Trial) -> bool:
        return False

    def after_dataset(self, trial: Trial) -> None:
        """While the weights of its best epoch are still there, and before its end is recorded."""

    def is_best_intact(self, trial: Trial) -> bool:
        """Whether what `keep_best` stored can still be used."""
        return is_intact_file(self.ledger.weights(trial))

    # Working

    def work(self, executor: Executor, advice: str, deadline: float = math.inf) -> None:
        """Train what is left, and leave MLflow up to date. `advice` says how to go on after a stop."""
        try:
            if self.has_work:
                for corpus in self.corpora:
                    corpus.tell_coverage()
                if self.tracker:
                    self.tracker.show_stored()
                with executor.session(), self.tracker.publisher if self.tracker else nullcontext():
                    for trial in self.ended:
                        self.on_change(trial, self.total)
                    if not executor.train(self, self.corpora, deadline):
                        log.info("The time budget is spent. Every epoch that was trained is stored.")
                    self.after_training()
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

    def next_job(self) -> Job | None:
        if (trial := self.choose()) is None:
            return None
        trial.versions = trial.versions or versions()
        trial.started = trial.started or (None if trial.history else time.time())
        self.record(trial)
        self.handed_out[trial.number] = trial
        run = trial.run_on(self.corpora[trial.dataset].id)
        needs_speed = bool(trial.objective.min_speed) and trial.repeats is None
        return Job(trial.number, trial.name, run, needs_speed)

    def stored_for(self, job: Job) -> Resumption:
        trial = self.handed_out[job.trial]
        checkpoint, tagger = self.ledger.checkpoint(trial), self._tagger(trial)
        if checkpoint.exists() and not self.is_best_intact(trial.model_copy(update={"cut": None})):
            log.warning("The best epoch of %s is damaged, so it trains again from its seed.", trial.name)
            remove(checkpoint)
        elif trial.history and not checkpoint.exists():
            log.warning("%s has no checkpoint, so it trains again from its seed.", trial.name.capitalize())
        if shares := trial.config.tags == "predicted" and tagger.exists():
            tagger.touch()
        return Resumption(
            checkpoint.read_bytes() if checkpoint.exists() else None,
            tagger.read_bytes() if shares else None,
            len(trial.history),
        )

    def receive(self, job: Job, result: EpochResult) -> bool:
        trial = self.handed_out[job.trial]
        dataset = trial.dataset
        if result.is_cut:
            self._store_cut(trial, result)
            return False
        self.store(trial, result)
        return trial.state == "running" and trial.dataset == dataset

    def pause(self, job: Job) -> None:
        self.waiting.append(self.handed_out[job.trial])

    def lose_worker(self, job: Job, reason: str) -> None:
        self.lost_workers[job.trial] += 1
        if self.lost_workers[job.trial] < MAX_LOST_WORKERS:
            log.warning("The worker of %s died, and another will take it up. %s", job.name, reason)
            return self.pause(job)
        failure = f"Its worker died {MAX_LOST_WORKERS} times in one epoch. {reason}"
        self.end(self.handed_out[job.trial], "failed", failure)

    def has_ended(self, job: Job) -> bool:
        return self.handed_out[job.trial].state != "running"

    # Storing

    def store(self, trial: Trial, result: EpochResult) -> None:
        """Store an epoch, and end the trial if it is over.

        The checkpoint comes first, since a worker can make the other files again from it. The record
        comes last, and commits the epoch.
        """
        if result.failure is not None:
            return self.end(trial, "failed", result.failure)
        del self.lost_workers[trial.number]
        checkpoint = self.ledger.checkpoint(trial)
        if result.damaged_checkpoint:
            log.warning("%s was damaged, so %s trains again from its seed.", checkpoint, trial.name)
        if result.tagger is not None:
            self._keep_tagger(trial, result.tagger)
        if result.checkpoint is not None:
            write_atomically(checkpoint, result.checkpoint)
        trial.cut = None
        if result.predictions is not None:
            self.keep_best(trial, result, result.checkpoint or checkpoint.read_bytes())
        finished = trial.is_finished(result.history)
        if len(result.history) <= len(trial.history) and not finished:
            return  # the checkpoint was gone, and the run is catching up with its record
        trial.history = result.history
        self._note_worker(trial, result)
        if finished:
            self.after_dataset(trial)
        if trial.is_too_slow:
            self.end(trial, "pruned")
        elif finished and trial.dataset + 1 == trial.datasets:
            self.end(trial, "complete")
        elif self.should_prune(trial):
            self.end(trial, "pruned")
        elif finished:
            self._go_to_next_dataset(trial)
        else:
            self.record(trial)
        self.ledger.discard_earlier_cuts(trial)

    def keep_best(self, trial: Trial, result: EpochResult, checkpoint: bytes) -> None:
        write_atomically(self.ledger.predictions(trial), result.predictions or "")
        write_atomically(self.ledger.weights(trial), weights_in(checkpoint))

    def record(self, trial: Trial) -> None:
        self.ledger.write(trial)
        if self.tracker:
            self.tracker.show(trial)
            self.unlinked[trial.number] = trial
            for linked in store_run_ids(self.ledger, self.tracker, list(self.unlinked.values())):
                del self.unlinked[linked.number]
        self.on_change(trial, self.total)

    def end(self, trial: Trial, state: State, failure: str | None = None) -> None:
        trial.state, trial.failure = state, failure
        self.record(trial)
        if trial.has_ended:
            remove(self.ledger.checkpoint(trial))

    def _store_cut(self, trial: Trial, result: EpochResult) -> None:
        """Beside the whole epochs' files, so that the run can go on as if it had never stopped."""
        cut, is_next = result.history[-1], len(result.history) == len(trial.history) + 1
        if result.tagger is not None:
            self._keep_tagger(trial, result.tagger)
        is_best = trial.score is None or cut.score(trial.objective.metric) > trial.score
        if is_next and is_best and trial.datasets == 1:
            assert result.checkpoint
            self.keep_best(trial.model_copy(update={"cut": cut}), result, result.checkpoint)
            trial.cut = cut
            self._note_worker(trial, result)
            self.record(trial)
            self.ledger.discard_earlier_cuts(trial)
        if trial.is_too_slow:
            return self.end(trial, "pruned")
        self.waiting.append(trial)

    def _note_worker(self, trial: Trial, result: EpochResult) -> None:
        trial.parameters, trial.hosts = result.parameters, list(dict.fromkeys([*trial.hosts, result.host]))
        trial.bytes = result.model_bytes
        trial.speed = min(filter(None, [trial.speed, result.speed]), default=None)

    def _go_to_next_dataset(self, trial: Trial) -> None:
        spent = self.ledger.checkpoint(trial), self.ledger.weights(trial)
        trial.earlier, trial.history = [*trial.earlier, trial.history], []
        self.record(trial)
        self.waiting.insert(0, trial)
        for path in spent:
            remove(path)

    def _catch_up(self) -> None:
        require_still_ours(self.ledger.folder)
        if self.tracker:
            store_run_ids(self.ledger, self.tracker, self.tracker.catch_up())

    def _tagger(self, trial: Trial) -> Path:
        return (
            self.ledger.taggers
            / f"{tagger_key(trial.config)}{f'-{trial.dataset}' * bool(trial.dataset)}.safetensors"
        )

    def _keep_tagger(self, trial: Trial, tagger: bytes) -> None:
        write_atomically(self._tagger(trial), tagger)
        by_use = sorted(self.ledger.taggers.glob("*.safetensors"), key=lambda path: path.stat().st_mtime)
        for path in by_use[: -KEPT_TAGGERS * trial.datasets]:
            remove(path)
