"""cluster/slurm.sbatch on a real Slurm. Run: make test-slurm

Two nodes share the files, and each has its own address, processes and /tmp.
"""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from tests.cluster.hosts import NETWORK, ip, make_bridge
from tests.cluster.test_ray_up import eventually
from tests.support import ROOT, assert_as_if_unbroken, assert_mlflow_agrees, mlflow_runs, trials_of

NODES = {"node1": f"{NETWORK}.11", "node2": f"{NETWORK}.12"}
SETTINGS = """
ClusterName=test
SlurmctldHost=login({network}.1)
SlurmUser=root
AuthType=auth/none
CredType=cred/none
AuthInfo=cred_expire=5
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SlurmdParameters=config_overrides
SchedulerParameters=sched_interval=2,bf_interval=2
StateSaveLocation={folder}/state
SlurmdSpoolDir=/tmp/spool
SlurmdPidFile=/tmp/slurmd.pid
SlurmctldPidFile={folder}/slurmctld.pid
MailProg=/bin/true
{nodes}
PartitionName=all Nodes=ALL Default=YES
"""
BOOT = """
set -eu
hostname "$0"
for folder in /tmp /dev/shm; do mount -t tmpfs none $folder; done
echo made
read wired
ip link set lo up
ip address add "$1/24" dev eth0
ip link set eth0 up
ip route add default dev eth0  # Ray finds its own address by a route. The bridge leads nowhere
slurmd -D >&2 &
wait
"""


class Slurm:
    def __init__(self, folder):
        self.folder, self.processes = folder, []
        nodes = [f"NodeName={name} NodeAddr={at} CPUs=2 RealMemory=8000" for name, at in NODES.items()]
        (folder / "slurm.conf").write_text(
            SETTINGS.format(network=NETWORK, folder=folder, nodes="\n".join(nodes))
        )
        (folder / "hosts").write_text(
            "".join(
                f"{at} {name}\n"
                for name, at in {"localhost": "127.0.0.1", "login": f"{NETWORK}.1", **NODES}.items()
            )
        )
        unset = ("RAY_", "LOOPBACK_ONLY")  # the script must set what it needs
        self.environment = {key: value for key, value in os.environ.items() if not key.startswith(unset)} | {
            "SLURM_CONF": str(folder / "slurm.conf"),
            "PATH": f"{Path(sys.executable).parent}:{os.defpath}:/usr/sbin:/sbin",
        }

    def boot(self):
        make_bridge()
        self.run("hostname", "login")
        self.run("mount", "--bind", self.folder / "hosts", "/etc/hosts")
        self._start("slurmctld", "-D")
        for name, address in NODES.items():
            namespaces = [
                "--net",
                "--pid",
                "--mount",
                "--uts",
                "--ipc",
                "--fork",
                "--mount-proc",
                "--kill-child",
            ]
            node = self._start("unshare", *namespaces, "bash", "-c", BOOT, name, address)
            assert node.stdout.readline() == "made\n"
            ip("link", "add", name, "type", "veth", "peer", "name", "eth0", "netns", node.pid)
            ip("link", "set", name, "master", "lan", "up")
            print("wired", file=node.stdin, flush=True)
        eventually(lambda: self.run("sinfo", "--noheader", "--format=%D %T").strip() == "2 idle", minutes=2)

    def _start(self, *command):
        with (self.folder / "console").open("a") as console:
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": console, "text": True}
            self.processes.append(subprocess.Popen(command, env=self.environment, **pipes))
        return self.processes[-1]

    def run(self, *command):
        return subprocess.check_output(
            list(map(str, command)), env=self.environment, cwd=self.folder, text=True
        )

    def submit(self, options, *command):
        script = ROOT / "cluster" / "slurm.sbatch"
        return self.run("sbatch", "--parsable", "--cpus-per-task=1", *options, script, *command).strip()

    def end_of(self, job):
        """What Slurm says of the job once it has ended, and its output."""
        eventually(lambda: not self.run("squeue", "--noheader", "--job", job), minutes=30)
        facts = dict(re.findall(r"(\w+)=(\S+)", self.run("scontrol", "show", "job", job)))
        return facts, (self.folder / f"slurm-{job}.out").read_text()


@pytest.fixture(scope="module")
def slurm():
    assert os.getpid() == 1, "run this through `make test-slurm`, which makes the namespaces"
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:  # the nodes do not share /tmp
        slurm = Slurm(Path(folder))
        try:
            slurm.boot()
            yield slurm
        finally:
            for process in slurm.processes:
                process.kill()


def test_a_sweep_on_two_nodes_outlives_its_time_limit_and_a_job_beside_it(slurm, treebanks):
    wolof, sweep = treebanks / "ud-2.16" / "UD_Wolof-WTB", slurm.folder / "my runs" / "wolof"
    start = ["sweep", "--treebank", wolof, "--name=wolof", "--workspace", "my runs", "--base", "basic"]
    job = slurm.submit(
        ["--nodes=2", "--mem=3G", "--time=3", "--signal=B:USR1@45"], *start, "--trials", 4, "--epochs", 10
    )
    small = ["sweep", "--treebank", "demo", "--train-fraction", 0.05, "--trials", 1, "--epochs", 1]
    beside = slurm.submit(["--nodes=2", "--mem-per-cpu=2G"], *small, "--name", "beside")
    facts, said = slurm.end_of(beside)
    assert facts["JobState"] == "COMPLETED" and "1 of 1 trials have ended" in said, said

    facts, said = slurm.end_of(job)
    print(said)
    assert facts["JobState"] == "COMPLETED" and int(facts["Restarts"]) >= 1
    assert "died" not in said and "Traceback" not in said and "again from its seed" not in said
    trials = trials_of(sweep)
    assert len(trials) == 4 and {trial.state for trial in trials} <= {"complete", "paused"}
    assert {host for trial in trials for host in trial.hosts} == NODES.keys()
    assert sorted(re.findall(r"trial (\d+) (?:complete|paused)", said)) == list("0123")  # each ended once
    before, after = (set(re.findall(r"trial (\d+) ", part)) for part in said.split("is requeued", 1))
    assert_as_if_unbroken(sweep, trials[int(max(before & after))])
    assert_mlflow_agrees(*mlflow_runs(sweep.parent, "wolof"), sweep)
    for node in NODES:
        left = slurm.run("srun", "--nodelist", node, "--mem=100", "sh", "-c", "ps -e -o args=; ls /tmp")
        assert "raylet" not in left and "gcs_server" not in left and "arcsweep-job" not in left


def test_a_job_on_one_node_trains_on_its_own_cores_alone(slurm):
    small = ["sweep", "--treebank", "demo", "--train-fraction", 0.05, "--trials", 1, "--epochs", 1]
    facts, said = slurm.end_of(slurm.submit([], *small, "--name", "one"))
    assert facts["JobState"] == "COMPLETED" and "Trials at a time: up to 1." in said, said
    timed = ["sweep", "--treebank", "demo", "--name", "timed", "--time-budget", "10m"]
    facts, said = slurm.end_of(slurm.submit(["--time=2", "--signal=B:USR1@60"], *timed))
    assert (facts["ExitCode"], facts["Restarts"]) == ("143:0", "0"), said
    facts, said = slurm.end_of(slurm.submit([], *small))
    assert facts["ExitCode"] == "2:0" and "--name" in said
