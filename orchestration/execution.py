"""Getting a driver's trials trained: on a Ray cluster as it changes, or in this process."""

import logging
import math
import time

import ray
import torch
from ray._private.utils import get_num_cpus

from orchestration.capacity import Capacity
from orchestration.driver import Driver
from orchestration.plugins import pack_plugins
from orchestration.resources import Resources
from orchestration.tuning import Round
from orchestration.worker import Delivery, Worker, failure_of
from parser.data.corpus import Corpus
from parser.errors import InputError, RunError

JOIN_MINUTES = 10  # `ray up` returns before the workers have installed anything

log = logging.getLogger("arcsweep")


def wait_for_room(resources: Resources, deadline: float = math.inf) -> Capacity:
    """A cluster that can hold a trial, or can grow to. Only the hosts that it lists are waited for."""
    patience = min(deadline, time.monotonic() + 60 * JOIN_MINUTES)
    capacity = Capacity.of_cluster(resources)
    if not capacity.demand and capacity.awaited:
        log.info("No node can hold a trial yet. Waiting up to %d minutes for the others.", JOIN_MINUTES)
    while not capacity.demand and capacity.awaited and time.monotonic() < patience:
        time.sleep(1)
        capacity = Capacity.of_cluster(resources)
    if not capacity.demand:
        raise InputError(capacity.why_none_fits())
    return capacity


def run_on_ray(driver: Driver, corpus: Corpus, resources: Resources, deadline: float = math.inf) -> bool:
    """Whether the work ended before the deadline, which is on `time.monotonic`. Ray must be running."""
    shared, plugins = ray.put(corpus), pack_plugins()  # each node fetches the corpus once
    while driver.has_work:
        capacity = wait_for_room(resources, deadline)
        each = f", each on {capacity.gpus_per_trial:g} GPU" if capacity.gpus_per_trial else ""
        more = f", and {capacity.demand} as the cluster grows" if capacity.demand > capacity.slots else ""
        log.info("Trials at a time: up to %d%s%s.", capacity.slots, each, more)
        current = Round(driver, capacity, shared, plugins, deadline)
        current.run()
        if current.out_of_time:
            return not driver.has_work
        if driver.has_work and not current.closing:
            raise RunError("Ray Tune ended before the work did.")
    return True


def needs_ray(trials: int, resources: Resources, device: torch.device) -> bool:
    """Ray is not started for trials that could only run one at a time on this machine."""
    if not resources.is_local or resources.gpus_per_trial:
        return trials > 0
    cores = get_num_cpus(override_docker_cpu_warning=True)  # as Ray will count them
    at_once = min(trials, resources.parallel or trials, cores // resources.threads_per_trial)
    if device.type == "cuda":
        at_once = min(at_once, torch.cuda.device_count() if device.index is None else 1)
    try:
        pack_plugins()
    except InputError:  # they still work in this process
        return False
    return at_once > 1


def run_here(driver: Driver, corpus: Corpus, device: torch.device) -> None:
    """One trial after another, without Ray."""
    while driver.has_work and (trial := driver.next_trial()):
        worker = Worker(trial.config, trial.seed, corpus, device, *driver.stored_for(trial))
        while trial.state == "running":
            try:
                delivery = worker.next_delivery(len(trial.history))
            except RunError as error:
                delivery = Delivery(failure=failure_of(error))
            driver.receive(trial, delivery)
