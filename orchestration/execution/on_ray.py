"""Training on a Ray cluster, as its nodes come and go."""

import logging
import math
import time
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import partial

import ray

from orchestration.execution.capacity import Capacity
from orchestration.execution.executor import Executor, RunSource
from orchestration.execution.plugins import pack_plugins
from orchestration.execution.ray_session import logging_to, ray_session
from orchestration.execution.resources import Resources
from orchestration.execution.tuning import Round
from orchestration.execution.worker import Job, Shared
from parser.clock import clock
from parser.errors import InputError, RunError

JOIN_MINUTES = 10  # `ray up` returns before the workers have installed anything

log = logging.getLogger("arcsweep")


class OnRay(Executor):
    def __init__(self, resources: Resources) -> None:
        self.resources = resources
        self.crowded: list[Job] = []  # those that ran out of memory on a card that they shared

    def session(self) -> AbstractContextManager[None]:
        return ray_session(self.resources)

    def require_room(self, deadline: float = math.inf) -> None:
        self._wait_for_room(deadline)

    def train(self, source: RunSource, corpora: Shared, deadline: float = math.inf) -> bool:
        shared, plugins = ray.put(corpora), ray.put(pack_plugins())  # each node fetches them once
        while source.has_work:
            capacity = self._wait_for_room(deadline, source)
            each = f", each on {capacity.gpus_per_trial:g} GPU" if capacity.gpus_per_trial else ""
            more = f", and {capacity.demand} as the cluster grows" if capacity.demand > capacity.slots else ""
            log.info("Trials at a time: up to %d%s%s.", capacity.slots, each, more)
            current = Round(source, capacity, partial(self._capacity, source), shared, plugins, deadline)
            with logging_to(source.log_file):
                current.run()
            self.crowded += current.crowded
            if current.found_exclusive:
                self.resources = replace(self.resources, gpus_per_trial=1)
            if clock.now() >= deadline:
                return not source.has_work
            if source.has_work and not current.closing:
                raise RunError(f"Ray Tune ended before the work did. Its log is {source.log_file}.")
        return True

    def _capacity(self, source: RunSource | None) -> Capacity:
        """No card is shared until each run that was crowded out has ended."""
        alone = source is not None and not all(map(source.has_ended, self.crowded))
        return Capacity.of_cluster(replace(self.resources, gpus_per_trial=1) if alone else self.resources)

    def _wait_for_room(self, deadline: float, source: RunSource | None = None) -> Capacity:
        """A cluster that can hold a run, or can grow to. Only the hosts that it lists are waited for."""
        patience = min(deadline, clock.now() + 60 * JOIN_MINUTES)
        capacity = self._capacity(source)
        if not capacity.demand and capacity.awaited:
            log.info("No node can hold a trial yet. Waiting up to %d minutes for the others.", JOIN_MINUTES)
        while not capacity.demand and capacity.awaited and clock.now() < patience:
            time.sleep(1)
            capacity = self._capacity(source)
        if not capacity.demand:
            raise InputError(capacity.why_none_fits())
        return capacity
