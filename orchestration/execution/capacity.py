"""How many trials a Ray cluster can hold: now, and once it has grown."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import ray
import yaml

from orchestration.execution.resources import Resources

LAUNCHER_CONFIG = "~/ray_bootstrap_config.yaml"  # where `ray up` leaves the cluster's file on the head


class Machine(NamedTuple):
    cores: int
    gpus: int
    memory: float = math.inf  # the bytes that Ray hands out; unknown before a machine is up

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
        up = [Machine.of(node["Resources"]) for node in ray.nodes() if node["Alive"]]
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
        if self.resources.gpus_per_trial is not None:
            return self.resources.gpus_per_trial
        return 1 if any(machine.gpus for machine in [*self.up, *self.launchable]) else 0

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

    def _fit(self, machine: Machine) -> int:
        fit, share = machine.cores // self.resources.threads_per_trial, self.gpus_per_trial
        if self.trial_bytes:
            fit = int(min(fit, machine.memory / self.trial_bytes))
        return min(fit, machine.gpus * math.floor(1 / share)) if share else fit

    def _capped(self, fits: Iterable[int]) -> int:
        total = sum(fits)
        return min(total, self.resources.parallel or total)
