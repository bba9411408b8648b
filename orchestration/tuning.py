"""Ray Tune as the executor. Its trials are disposable attempts, and `Tuner.restore` is never needed."""

import logging
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import ray
from ray import tune
from ray.tune.experiment import Trial as Attempt
from ray.tune.schedulers import FIFOScheduler
from ray.tune.search import Searcher

from orchestration.capacity import Capacity
from orchestration.driver import Driver
from orchestration.ledger import Trial
from orchestration.scratch import scratch_folder
from orchestration.trainable import ASSIGNMENT, DELIVERY, Assignment, ParserTrainable
from orchestration.tune_repairs import repaired_tune
from orchestration.worker import Delivery

LOOK_SECONDS = 2  # between looks at which nodes are up
CAUSES = {  # Ray's own messages run to pages
    "low on memory|out of memory|OutOfMemory": "Out of memory: Ray killed it to save its host.",
    "node has died|node died|node was terminated|preempt|heartbeat": "Its host went away.",
    "worker process has died": "The process was killed or crashed. The usual cause is a lack of memory.",
    "is unavailable": "Its host went away, or it crashed, as from a lack of memory.",
}

log = logging.getLogger("arcsweep")


class Round:
    """One `Tuner`, whose attempts all need the same resources.

    It closes when time runs out, or when the cluster changes so that trials need other resources.
    Its trials are then set aside at the ends of their epochs, so nothing is lost.
    """

    def __init__(
        self, driver: Driver, capacity: Capacity, corpus: ray.ObjectRef, plugins: bytes, deadline: float
    ) -> None:
        self.driver, self.capacity, self.deadline = driver, capacity, deadline
        self.corpus, self.plugins, self.gpus = corpus, plugins, capacity.gpus_per_trial
        self.trials: dict[str, Trial] = {}  # by attempt
        self.taggers: dict[int, ray.ObjectRef] = {}
        self.started: set[str] = set()
        self.closing = self.out_of_time = self.warned = False
        self.looked_at = time.monotonic()
        self.error: Exception | None = None

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return object, ()  # Tune pickles its searcher into snapshots, which nothing reads

    def run(self) -> None:
        needs = {"cpu": self.capacity.resources.threads_per_trial, "gpu": self.gpus}
        with scratch_folder() as scratch, repaired_tune():
            tune.Tuner(
                tune.with_resources(ParserTrainable, needs),
                tune_config=tune.TuneConfig(
                    search_alg=RoundSearcher(self),
                    scheduler=RoundScheduler(self),
                    num_samples=-1,
                    reuse_actors=True,
                    trial_dirname_creator=lambda attempt: attempt.trial_id,
                ),
                run_config=tune.RunConfig(
                    storage_path=str(scratch),
                    verbose=0,
                    stop=RoundStopper(self),
                    callbacks=[RoundCallback(self)],
                    checkpoint_config=tune.CheckpointConfig(checkpoint_at_end=False),
                ),
            ).fit()
        if self.error:
            raise self.error
        for trial in self.trials.values():  # those that never got a worker
            self.driver.set_aside(trial)

    @contextmanager
    def keeping_errors(self) -> Iterator[None]:
        """Tune would turn the driver's error, such as a full disk, into a traceback of its own."""
        try:
            yield
        except Exception as error:
            self.error = self.error or error

    def is_over(self) -> bool:
        if time.monotonic() >= self.deadline:
            self.closing = self.out_of_time = True
        if time.monotonic() > self.looked_at + LOOK_SECONDS:
            before, self.capacity = self.capacity, Capacity.of_cluster(self.capacity.resources)
            self.looked_at = time.monotonic()
            self.closing |= self.capacity.gpus_per_trial != self.gpus or not self.capacity.demand
            if self.capacity.slots != before.slots and not self.closing:
                log.info("The cluster has changed. Trials at a time: up to %d.", self.capacity.slots)
        idle = not self.trials and not self.driver.has_work
        return bool(self.error) or idle or (self.closing and not self.started)

    def assign(self, attempt: str) -> Assignment | None:
        """A trial is drawn only when it can start, so that the sampler knows as much as it can."""
        if self.error or self.closing or len(self.trials) >= self.capacity.demand or not self.driver.has_work:
            return None
        if (trial := self.driver.next_trial()) is None:
            return None
        self.trials[attempt] = trial
        checkpoint, tagger = self.driver.stored_for(trial)
        if trial.config.tags == "predicted" and tagger is None and checkpoint is None:
            log.info("%s trains its tagger first.", trial.name)
        if tagger is not None and (key := hash(tagger)) not in self.taggers:
            self.taggers[key] = ray.put(tagger)
        return Assignment(
            config=trial.config,
            seed=trial.seed,
            threads=self.capacity.resources.threads_per_trial,
            on_gpu=self.gpus > 0,
            corpus=self.corpus,
            plugins=self.plugins,
            checkpoint=None if checkpoint is None else ray.put(checkpoint),
            tagger=None if tagger is None else self.taggers[key],
            recorded_epochs=len(trial.history),
        )

    def receive(self, attempt: str, delivery: Delivery) -> bool:
        """Whether the attempt should train another epoch."""
        trial = self.trials[attempt]
        self.driver.receive(trial, delivery)
        if self.gpus and delivery.history and not delivery.on_gpu and not self.warned:
            log.warning("Torch cannot use the GPU of %s, so its trials run on the CPU.", delivery.host)
            self.warned = True
        if trial.state == "running":
            last = delivery.history[-1]
            if time.monotonic() + last.seconds > self.deadline:
                self.out_of_time = self.closing = True
            elif not self.closing or self.out_of_time:
                return True
            self.driver.set_aside(trial)
        self.release(attempt)
        return False

    def release(self, attempt: str) -> Trial | None:
        self.started.discard(attempt)
        return self.trials.pop(attempt, None)


class OfRound:
    def __init__(self, of: Round) -> None:
        super().__init__()
        self.round = of


class RoundSearcher(OfRound, Searcher):
    def suggest(self, trial_id: str) -> Any:
        with self.round.keeping_errors():
            if assignment := self.round.assign(trial_id):
                return {ASSIGNMENT: assignment}
        return Searcher.FINISHED if self.round.is_over() else None

    def on_trial_complete(self, trial_id: str, result: dict | None = None, error: bool = False) -> None:
        pass


class RoundScheduler(OfRound, FIFOScheduler):
    def on_trial_result(self, tune_controller: Any, trial: Attempt, result: dict[str, Any]) -> str:
        with self.round.keeping_errors():
            if self.round.receive(trial.trial_id, result[DELIVERY]):
                return self.CONTINUE
        return self.STOP

    def choose_trial_to_run(self, tune_controller: Any) -> None:
        """None has priority, so Tune starts them in their order, without a look at every ended one."""


class RoundStopper(OfRound, tune.Stopper):
    def __call__(self, trial_id: str, result: dict[str, Any]) -> bool:
        return False

    def stop_all(self) -> bool:
        return self.round.is_over()


class RoundCallback(OfRound, tune.Callback):
    def on_trial_start(self, iteration: int, trials: list[Attempt], trial: Attempt, **info: Any) -> None:
        self.round.started.add(trial.trial_id)

    def on_trial_result(
        self, iteration: int, trials: list[Attempt], trial: Attempt, result: dict, **info: Any
    ) -> None:
        del result[DELIVERY]  # or Tune would keep every trial's last checkpoint in memory

    def on_trial_error(self, iteration: int, trials: list[Attempt], trial: Attempt, **info: Any) -> None:
        if ours := self.round.release(trial.trial_id):
            with self.round.keeping_errors():
                said = Path(trial.error_file).read_text(encoding="utf-8", errors="replace")
                self.round.driver.lose_worker(ours, cause_of(said))


def cause_of(message: str) -> str:
    known = (cause for pattern, cause in CAUSES.items() if re.search(pattern, message))
    return next(known, message.strip().rpartition("\n")[2])
