import os
import subprocess
import sys

import pytest

from parser import machine
from tests.support import ROOT


@pytest.mark.parametrize(
    ("own", "files"),
    [
        (
            "0::/slurm/job_7/step_0",
            {
                "slurm/job_7/cpu.max": "350000 100000",
                "slurm/job_7/memory.max": "4096",
                "slurm/job_7/step_0/cpu.max": "max 100000",
                "slurm/job_7/step_0/memory.max": "max",
                "slurm/job_8/memory.max": "1",
            },
        ),
        (
            "4:memory:/job_7/step_0\n3:cpu,cpuacct:/job_7\n2:pids:/job_8",
            {
                "cpu,cpuacct/cpu.cfs_quota_us": "-1",
                "cpu,cpuacct/cpu.cfs_period_us": "100000",
                "cpu,cpuacct/job_7/cpu.cfs_quota_us": "300000",
                "cpu,cpuacct/job_7/cpu.cfs_period_us": "100000",
                "memory/job_7/memory.limit_in_bytes": "4096",
            },
        ),
        ("0::/not/mounted/here", {"cpu.max": "300000 100000", "memory.max": "4096"}),
    ],
)
def test_the_limit_of_any_enclosing_control_group_counts(tmp_path, monkeypatch, own, files):
    for name, text in (files | {"own": own}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    monkeypatch.setattr(machine, "GROUPS", tmp_path)
    monkeypatch.setattr(machine, "OWN_GROUPS", tmp_path / "own")
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: range(128), raising=False)
    assert (machine.usable_cores(), machine.usable_memory()) == (3, 4096)
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: {5, 9})
    assert machine.usable_cores() == 2


def test_help_works_without_sighup_as_on_windows():
    code = "import signal; del signal.SIGHUP; from arcsweep.cli import main; main()"
    done = subprocess.run([sys.executable, "-c", code, "--help"], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0 and "sweep" in done.stdout, done.stderr
