"""How many trials a Ray cluster can hold: now, and once it has grown."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import ray
import yaml

from orchestration.execution.cards import card_memory
from orchestration.execution.resources import Resources
from parser.machine import CARD_BYTES, usable_memory

LAUNCHER_CONFIG = "~/ray_bootstrap_config.yaml"  # where `ray up` leaves the cluster's file on the head
MOST_ON_A_CARD = 16
CORES_LIKE_A_CARD = 16  # in training without an encoder, as `make gpu-check` found of an H100
FINEST_SHARE = 10_000  # parts of a GPU that Ray can count


class Machine(NamedTuple):
    cores: int
    gpus: int
    memory: float = math.inf  # the bytes that Ray hands out; unknown before a machine is up
    card_memory: float | None = None  # the bytes of each GPU, if known

    @classmethod
    def of_node(cls, node: dict[str, Any], asked: Resources) -> "Machine":
        """A GPU that torch cannot use is not counted, unless the user has asked for a share of one."""
        machine = cls.of(node["Resources"])
        if asked.is_local:
            machine = machine._replace(memory=min(machine.memory, usable_memory()))
        if machine.gpus and asked.gpus_per_trial == "auto":
            memory = card_memory(node["NodeID"], node["NodeManagerHostname"])
            machine = machine._replace(gpus=0 if memory == 0 else machine.gpus, card_memory=memory)
        return machine

    @classmethod
    def of(cls, resources: dict[str, float]) -> "Machine":
        return cls(
            int(resources.get("CPU", 0)), int(resources.get("GPU", 0)), resources.get("memory", math.inf)
        )


@dataclass(frozen=True)
class Capacity:
    resources: Resources
    up: list[Machine]
    launchable: list[Machine]  # all the workers that a cloud's autoscaler may start
    most_workers: int
    awaited: int  # listed hosts that are not up, and whose size is unknown

    @classmethod
    def of_cluster(cls, resources: Resources) -> "Capacity":
        up = [Machine.of_node(node, resources) for node in ray.nodes() if node["Alive"]]
        path = Path(LAUNCHER_CONFIG).expanduser()
        launched = not resources.is_local and path.is_file()
        return cls.given(resources, up, yaml.safe_load(path.read_bytes()) if launched else {})

    @classmethod
    def given(cls, resources: Resources, up: list[Machine], cluster: dict[str, Any]) -> "Capacity":
        hosts = cluster.get("provider", {}).get("worker_ips", [])
        most = cluster.get("max_workers", len(hosts))
        launchable = [
            Machine.of(kind.get("resources", {}))
            for kind in ({} if hosts else cluster.get("available_node_types", {})).values()
            for _ in range(min(most, kind.get("max_workers", 0)))
        ]
        return cls(resources, up, launchable, most, awaited=max(0, min(most, len(hosts)) + 1 - len(up)))

    @property
    def gpus_per_trial(self) -> float:
        if isinstance(self.resources.gpus_per_trial, float | int):
            return self.resources.gpus_per_trial
        cards = sum(machine.gpus for machine in [*self.up, *self.launchable])
        if not cards or self._cores_outrun(cards):
            return 0
        return FINEST_SHARE // self._trials_on_a_card() / FINEST_SHARE

    @property
    def trial_bytes(self) -> int:
        """It is only an estimate, so the largest machine may always try one trial."""
        memories = [machine.memory for machine in [*self.up, *self.launchable] if machine.cores]
        return int(min(self.resources.trial_bytes, max(memories, default=math.inf)))

    @property
    def slots(self) -> int:
        """How many trials the nodes that are up can hold, each with cores of its own."""
        return self._capped(map(self._fit, self.up))

    @property
    def demand(self) -> int:
        """How many trials to have out. Those beyond `slots` wait, which makes an autoscaler add nodes."""
        largest = sorted(map(self._fit, self.launchable), reverse=True)[: self.most_workers]
        return max(self.slots, self._capped(largest))

    def why_none_fits(self) -> str:
        largest = max([*self.up, *self.launchable], key=lambda machine: (machine.gpus, machine.cores))
        return (
            f"No machine can hold a trial of {self.resources.threads_per_trial} threads and "
            f"{self.gpus_per_trial:g} GPUs: the largest has {largest.cores} cores and {largest.gpus} GPUs. "
            "Lower --threads-per-trial or --gpus-per-trial."
        )

    def _cores_outrun(self, cards: int) -> bool:
        """Trials take turns on a card, so enough cores train more small networks than it does."""
        on_cores = replace(self, resources=replace(self.resources, gpus_per_trial=0))
        at_once = min(
            on_cores._capped(map(on_cores._fit, [*self.up, *self.launchable])), self.resources.most_runs
        )
        has_encoder = self.resources.card_bytes > CARD_BYTES
        return not has_encoder and at_once > CORES_LIKE_A_CARD * cards

    def _trials_on_a_card(self) -> int:
        """As many as the smallest card has memory for, and as any has cores for. Cards fill up evenly."""
        asked, known = self.resources, [machine for machine in self.up if machine.card_memory]
        if not known:
            return 1
        by_memory = min((machine.card_memory or 0) // asked.card_bytes for machine in known)
        by_cores = max(machine.cores // asked.threads_per_trial / machine.gpus for machine in known)
        by_count = min(asked.parallel or math.inf, asked.most_runs) / sum(machine.gpus for machine in known)
        return max(1, math.ceil(min(by_memory, by_cores, by_count, MOST_ON_A_CARD)))

    def _fit(self, machine: Machine) -> int:
        fit, share = machine.cores // self.resources.threads_per_trial, self.gpus_per_trial
        if self.trial_bytes:
            fit = int(min(fit, machine.memory / self.trial_bytes))
        return min(fit, machine.gpus * math.floor(1 / share)) if share else fit

    def _capped(self, fits: Iterable[int]) -> int:
        total = sum(fits)
        return min(total, self.resources.parallel or total)
