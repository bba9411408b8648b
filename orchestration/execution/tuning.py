"""One `Tuner` at work. Its trials are disposable attempts at runs, and `Tuner.restore` is never needed."""

import logging
import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import ray
from ray import tune
from ray.actor import ActorHandle
from ray.exceptions import RayError
from ray.tune.experiment import Trial as Attempt
from ray.tune.schedulers import FIFOScheduler
from ray.tune.search import Searcher

from orchestration.execution.capacity import Capacity
from orchestration.execution.executor import RunSource
from orchestration.execution.trainable import ACTOR, ASSIGNMENT, UNCOUNTED, Assignment, ParserTrainable
from orchestration.execution.worker import EpochResult, Job
from orchestration.scratch import scratch_folder
from parser.clock import clock
from parser.devices import kernels_are_on
from parser.training.run import Run

LOOK_SECONDS = 2  # between looks at which nodes are up
FULL_CARD = "CUDA.*out of memory|_STATUS_ALLOC_FAILED"  # as torch, CUDA, cuBLAS and cuDNN say it
BUSY_CARD = "CUDA-capable device.* busy or unavailable"  # another process has it, in exclusive-process mode
CAUSES = {  # Ray's own messages run to pages
    "low on memory|out of memory|OutOfMemory": "Out of memory: Ray killed it to save its host.",
    "node has died|ObjectLost|could not be retrieved|Failed to retrieve": "Its host went away.",
    "node died|node was terminated|preempt|heartbeat": "Its host went away.",
    "worker process has died": "The process was killed or crashed. The usual cause is a lack of memory.",
    "is unavailable": "Its host went away, or it crashed, as from a lack of memory.",
}

log = logging.getLogger("arcsweep")


class Round:
    """One `Tuner`, whose attempts all need the same resources.

    It ends when time runs out. It closes when runs need other resources, as after a change in the cluster.
    Its runs are then paused at the ends of their epochs, so nothing is lost.
    """

    def __init__(
        self,
        source: RunSource,
        capacity: Capacity,
        look: Callable[[], Capacity],
        corpora: ray.ObjectRef,
        plugins: ray.ObjectRef,
        deadline: float,
    ) -> None:
        self.source, self.capacity, self.look, self.deadline = source, capacity, look, deadline
        self.corpora, self.plugins, self.gpus = corpora, plugins, capacity.gpus_per_trial
        self.jobs: dict[str, Job] = {}  # by attempt
        self.lost: dict[str, str] = {}  # why an attempt's epoch could not be collected
        self.crowded: list[Job] = []  # to be tried again on a whole card
        self.started: set[str] = set()
        self.closing = self.warned = self.found_exclusive = False
        self.uncounted = 0.0  # the most seconds that any worker has spent off the clock
        self.looked_at = time.monotonic()
        self.error: Exception | None = None

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return object, ()  # Tune pickles its searcher into snapshots, which nothing reads

    def run(self) -> None:
        needs = {"cpu": self.capacity.resources.threads_per_trial, "gpu": self.gpus}
        needs["memory"] = self.capacity.trial_bytes
        with scratch_folder() as scratch:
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
        for job in self.jobs.values():  # those that never got a worker
            self.source.pause(job)

    @contextmanager
    def keeping_errors(self) -> Iterator[None]:
        """Tune would turn the driver's error, such as a full disk, into a traceback of its own."""
        try:
            yield
        except Exception as error:
            self.error = self.error or error

    @property
    def is_ending(self) -> bool:
        return self.closing or clock.now() >= self.deadline

    def leave_uncounted(self, seconds: float) -> None:
        """Workers compile side by side, so the clock stands still for the slowest alone."""
        clock.uncounted += max(0, seconds - self.uncounted)
        self.uncounted = max(seconds, self.uncounted)

    def is_over(self) -> bool:
        if time.monotonic() > self.looked_at + LOOK_SECONDS:
            before, self.capacity = self.capacity, self.look()
            self.looked_at = time.monotonic()
            self.closing |= self.capacity.gpus_per_trial != self.gpus or not self.capacity.demand
            if self.capacity.slots != before.slots and not self.closing:
                log.info("The cluster has changed. Trials at a time: up to %d.", self.capacity.slots)
        idle = not self.jobs and not self.source.has_work
        return bool(self.error) or idle or (self.is_ending and not self.started)

    def assign(self, attempt: str) -> Assignment | None:
        """A run is drawn only when it can start, so that the sampler knows as much as it can."""
        if self.error or self.is_ending or len(self.jobs) >= self.capacity.demand or not self.source.has_work:
            return None
        if (job := self.source.next_job()) is None:
            return None
        self.jobs[attempt], stored = job, self.source.stored_for(job)
        has_tagger = isinstance(job.run, Run) and job.run.config.tags == "predicted"
        if has_tagger and stored.tagger is None and stored.checkpoint is None:
            log.info("%s trains its tagger first.", job.name)
        return Assignment(
            job=job,
            threads=self.capacity.resources.threads_per_trial,
            on_gpu=self.gpus > 0,
            kernels=kernels_are_on(),
            corpora=self.corpora,
            plugins=self.plugins,
            stored=ray.put(stored),
            seconds_left=self.deadline - clock.now(),
        )

    def receive(self, attempt: str, actor: ActorHandle) -> bool:
        """Collect the actor's epoch, and say whether the attempt should take another step."""
        job = self.jobs[attempt]
        try:
            reference: ray.ObjectRef = actor.collect.remote()
            result: EpochResult = ray.get(reference)
        except RayError as error:
            self.lost[attempt] = str(error)
            ray.kill(actor)  # so that its next step fails, and Tune gives it up as any lost worker
            return True
        if self.gpus and self._is_put_off(job, result):
            self.release(attempt)
            return False
        goes_on = self.source.receive(job, result)
        if self.gpus and result.history and not result.on_gpu and not self.warned:
            log.warning("Torch cannot use the GPU of %s, so its trials run on the CPU.", result.host)
            self.warned = True
        if goes_on:
            if not self.is_ending:
                actor.allow.remote(self.deadline - clock.now())
                return True
            self.source.pause(job)
        self.release(attempt)
        return False

    def _is_put_off(self, job: Job, result: EpochResult) -> bool:
        """A failure that comes of sharing a card is not the run's."""
        is_busy, is_full = (re.search(pattern, result.failure or "") for pattern in (BUSY_CARD, FULL_CARD))
        if is_busy and self.gpus == 1:  # the last worker on it may not have ended yet
            self.source.lose_worker(job, f"Another process holds its GPU on {result.host}.")
            self.closing = True  # CUDA stays broken in a process where it failed to start
            return True
        if self.gpus == 1 or not (is_busy or is_full):
            return False
        if is_full:
            log.warning("A shared GPU had too little memory for %s, which will get a whole one.", job.name)
            self.crowded.append(job)
        elif not self.found_exclusive:
            log.warning("A GPU of %s takes only one process, so each trial gets a whole one.", result.host)
            self.found_exclusive = True
        self.closing = True
        self.source.pause(job)
        return True

    def release(self, attempt: str) -> Job | None:
        self.started.discard(attempt)
        return self.jobs.pop(attempt, None)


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
            self.round.leave_uncounted(result[UNCOUNTED])
            if self.round.receive(trial.trial_id, result[ACTOR]):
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
        del result[ACTOR]  # or Tune would keep the handle, and store it in its snapshots

    def on_trial_error(self, iteration: int, trials: list[Attempt], trial: Attempt, **info: Any) -> None:
        if ours := self.round.release(trial.trial_id):
            with self.round.keeping_errors():
                said = Path(trial.error_file).read_text(encoding="utf-8", errors="replace")
                said = self.round.lost.pop(trial.trial_id, said)
                self.round.source.lose_worker(ours, cause_of(said))


def cause_of(message: str) -> str:
    known = (cause for pattern, cause in CAUSES.items() if re.search(pattern, message))
    return next(known, message.strip().rpartition("\n")[2])
