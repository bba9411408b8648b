"""The trainer as a Ray Tune trainable. It needs no filesystem that it shares with the driver.

Tune holds every result until its trial ends, and fails if a large one goes missing with its node. So a step's
result only names the actor, and the driver then collects the epoch from it, checkpoint and all.
"""

import gc
import os
from dataclasses import dataclass
from typing import Any

import ray
import torch
from ray import tune

from orchestration.execution.plugins import unpack_plugins
from orchestration.execution.worker import EpochResult, Job, Labeller, Resumption, Shared, Worker, worker_for
from parser.clock import clock
from parser.devices import SWITCH, choose_device, cpu_threads

ASSIGNMENT, ACTOR, UNCOUNTED = "assignment", "actor", "uncounted"  # the keys of Tune's config and result


@dataclass(frozen=True, repr=False)
class Assignment:
    """Tune repeats it in every result, so all that is large is in Ray's object store."""

    job: Job
    threads: int
    on_gpu: bool
    kernels: bool
    corpora: ray.ObjectRef
    plugins: ray.ObjectRef
    stored: ray.ObjectRef  # a `Resumption`
    seconds_left: float  # hosts need not agree on the time of day


class ParserTrainable(tune.Trainable):
    """A step is an epoch. The actor keeps the corpora and the compiled kernels from run to run."""

    def setup(self, config: dict[str, Any]) -> None:
        self.corpora: Shared = ray.get(config[ASSIGNMENT].corpora)
        self.reset_config(config)

    def reset_config(self, new_config: dict[str, Any]) -> bool:
        self.assignment: Assignment = new_config[ASSIGNMENT]
        self.allow(self.assignment.seconds_left)
        self.worker: Worker | Labeller | None = None
        self.result: EpochResult | None = None
        if torch.cuda.is_initialized():  # other runs may share the card
            gc.collect()
            torch.cuda.empty_cache()
        return True

    def step(self) -> dict[str, Any]:
        os.environ[SWITCH] = "on" if self.assignment.kernels else "off"
        try:
            with cpu_threads(self.assignment.threads):
                self.worker = self.worker or self._start()
                self.result = self.worker.next_epoch(self.deadline)
        except Exception as error:  # fails the run, and leaves the actor fit for the next
            self.worker, self.result = None, EpochResult.of_error(error)
        return {ACTOR: ray.get_runtime_context().current_actor, UNCOUNTED: clock.uncounted}

    def collect(self) -> EpochResult | None:
        result, self.result = self.result, None
        return result

    def allow(self, seconds: float) -> None:
        self.deadline = clock.now() + seconds

    def _start(self) -> Worker | Labeller:
        given = self.assignment
        unpack_plugins(ray.get(given.plugins))
        stored: Resumption = ray.get(given.stored)
        return worker_for(given.job, self.corpora, choose_device("auto" if given.on_gpu else "cpu"), stored)
