"""Which executor a command gets. Ray is imported only if it is used."""

import math
import os
from collections.abc import Sequence
from dataclasses import replace

import torch

from orchestration.execution.executor import Executor
from orchestration.execution.in_process import InProcess
from orchestration.execution.resources import Resources
from orchestration.store.records import Trial
from orchestration.store.sweep_ledger import Definition
from parser.clock import clock
from parser.config.schema import Config
from parser.devices import choose_device
from parser.errors import InputError
from parser.machine import usable_cores
from parser.model.size import bytes_with_encoder, card_bytes

SETTING = "ARCSWEEP_EXECUTOR"
RAY_PAYS_FROM = 75  # seconds that it adds on further cores. Its start takes 20, and on a busy machine 40


def executor_for(
    resources: Resources, device: torch.device | None = None, seconds: float = math.inf
) -> Executor:
    """As the setting says. Without it Ray, unless there are too few `seconds` to make up for its start."""
    further_workers = min(resources.parallel or math.inf, usable_cores() // resources.threads_per_trial) - 1
    on_cpu = resources.gpus_per_trial == 0 or not torch.cuda.is_available()
    is_short = on_cpu and seconds * max(1, further_workers) < RAY_PAYS_FROM
    name = os.environ.get(SETTING) or ("in-process" if is_short else "ray")
    if name not in ("ray", "in-process"):
        raise InputError(f"{SETTING} is {name!r}, but must be ray or in-process.")
    if name == "in-process" and resources.is_local:
        device = device or choose_device("cpu" if resources.gpus_per_trial == 0 else "auto")
        return InProcess(device, resources.threads_per_trial)
    from orchestration.execution.on_ray import OnRay

    return OnRay(resources)


def sweep_executor(resources: Resources, definition: Definition, deadline: float = math.inf) -> Executor:
    base, uses = definition.base, definition.space.values_of("pretrained_use", definition.base)
    encoders = definition.space.values_of("pretrained", base)
    configs = [base.model_copy(update={"pretrained_use": u, "pretrained": e}) for u in uses for e in encoders]
    return executor_for(sized_for(resources, configs, definition.trial_bytes), seconds=deadline - clock.now())


def executor_for_few(trials: Sequence[Trial], resources: Resources, device: torch.device) -> Executor:
    """Ray is not started for runs that could only be trained one at a time on this machine."""
    at_once = min(
        len(trials), resources.parallel or len(trials), usable_cores() // resources.threads_per_trial
    )
    if device.type == "cuda" and device.index is not None:  # Ray would choose the card
        at_once = 1
    is_asked_for = not resources.is_local or resources.gpus_per_trial not in ("auto", 0)
    if trials and (is_asked_for or (at_once > 1 and _can_send_plugins())):
        configs = [trial.config for trial in trials]
        sized = sized_for(resources, configs, max(map(bytes_with_encoder, configs)))
        return executor_for(replace(sized, most_runs=len(trials)), device)
    return InProcess(device, resources.threads_per_trial)


def sized_for(resources: Resources, configs: Sequence[Config], host_bytes: int) -> Resources:
    """With so much of the host's memory for each worker, and room on a card for the largest config."""
    resources = replace(resources, trial_bytes=host_bytes)
    if resources.gpus_per_trial != "auto" or (resources.is_local and not torch.cuda.is_available()):
        return resources
    return replace(resources, card_bytes=max(map(card_bytes, configs)))


def _can_send_plugins() -> bool:
    from orchestration.execution.plugins import pack_plugins

    try:
        return bool(pack_plugins())
    except InputError:  # they still work in this process
        return False
