"""The cores and memory that this process may use, which a scheduler or a container may have limited."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

import psutil

CARD_BYTES = 2 * 2**30  # on a GPU: CUDA itself, a network of ours, and a batch. `default` took 0.9 GiB
GROUPS, OWN_GROUPS = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")


def usable_cores() -> int:
    limits: list[float] = [
        len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    ]
    with suppress(KeyError, ValueError):  # not every site binds a job to its cores
        limits.append(int(os.environ["SLURM_CPUS_ON_NODE"]))
    for group in _groups("cpu"):
        for files in (["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]):
            with suppress(OSError, ValueError):
                quota, period = (int(word) for name in files for word in (group / name).read_bytes().split())
                limits.append(quota / period if quota > 0 else math.inf)
    return max(1, int(min(limits)))


def usable_memory() -> int:
    """In bytes."""
    limits: list[int] = [psutil.virtual_memory().total]
    for group in _groups("memory"):
        for name in ("memory.max", "memory.limit_in_bytes"):
            with suppress(OSError, ValueError):
                limits.append(int((group / name).read_bytes()))
    return min(limits)


def _groups(controller: str) -> Iterator[Path]:
    """This process's control groups and all above them, in either version. Slurm limits one in the middle."""
    with suppress(OSError):
        for line in os.fsdecode(OWN_GROUPS.read_bytes()).splitlines():
            _, controllers, name = line.split(":", 2)
            if not controllers or controller in controllers.split(","):
                own = PurePosixPath(name.lstrip("/"))
                yield from (GROUPS / controllers / group for group in (own, *own.parents))
