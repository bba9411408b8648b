"""The commands of docs/guides/cluster.md, against a head and two workers. Run: make test-cluster"""

import json
import os
import shutil
import subprocess
import sys
import time
import urllib.request
from pathlib import Path

import pytest

import arcsweep
from tests.cluster.hosts import USER, Host, answers, make_bridge, make_key
from tests.support import ROOT, mlflow_runs, run

WHEELS = ROOT / "build" / "wheels"
TRIALS, EPOCHS = 6, 3


class Lab:
    def __init__(self, folder, hidden):
        make_bridge()
        self.home = folder / "laptop"
        key = make_key(self.home / "key")
        names = ["head", "worker1", "worker2"]
        self.hosts = [Host(name, 10 + n, folder / name, key, WHEELS, hidden) for n, name in enumerate(names)]
        self.head, *self.workers = self.hosts
        (self.home / "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
        text = (ROOT / "cluster.yaml").read_text()
        edits = {f"WORKER_ADDRESS_{n}": host.address for n, host in enumerate(self.workers, 1)}
        edits |= {"HEAD_ADDRESS": self.head.address, "YOUR_USER": USER, "~/.ssh/id_ed25519": str(key)}
        for placeholder, value in edits.items():
            text = text.replace(placeholder, value)
        self.file = self.home / "cluster.yaml"
        self.file.write_text(text)
        self.environment = os.environ | {"HOME": str(self.home), "RAY_TMPDIR": str(self.home)}

    def start_ray(self, verb, *arguments, **options):
        command = [Path(sys.executable).with_name("ray"), verb, self.file, *arguments]
        return subprocess.Popen(command, cwd=ROOT, env=self.environment, stdin=subprocess.DEVNULL, **options)

    def ray(self, verb, *arguments):
        process = self.start_ray(
            verb, *arguments, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        )
        said = process.communicate(timeout=1200)[0]
        assert process.returncode == 0, said
        return said

    def nodes(self):
        """The addresses of the nodes that are up."""
        code = "import ray; ray.init('auto'); print(*(n['NodeName'] for n in ray.nodes() if n['Alive']))"
        return set(self.head.run(f'.arcsweep/venv/bin/python -c "{code}"').split())

    def status(self, name="wolof"):
        found = self.head.run(f".arcsweep/bin/arcsweep status runs/{name} --json || true")
        return json.loads(found) if found else {"trials": [], "active": True}


def eventually(condition, minutes):
    deadline = time.monotonic() + 60 * minutes
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(2)
    return found


@pytest.fixture(scope="module")
def lab(tmp_path_factory, treebanks):
    # `ray up` and `ray down` stop processes by name, and the bridge needs a network of its own
    assert os.getpid() == 1, "run this through `make test-cluster`, which makes the namespaces"
    folder = tmp_path_factory.mktemp("lab")
    lab = Lab(folder, hidden=[treebanks])
    try:
        for host in lab.hosts:
            host.power_on()
        lab.ray("up", "--yes", "--no-config-cache")
        eventually(lambda: len(lab.nodes()) == 3, minutes=20)
        yield lab
    finally:
        for host in lab.hosts:
            host.power_off()
            shutil.rmtree(host.home / ".arcsweep", ignore_errors=True)  # gigabytes


@pytest.fixture(scope="module")
def finished(lab, treebanks):
    """The status of a sweep that lost a worker, and the trial that was on that worker as it last was."""
    lab.ray("rsync-up", f"{treebanks}/ud-2.16/UD_Wolof-WTB/", "~/UD_Wolof-WTB/")
    size = f"--trials {TRIALS} --epochs {EPOCHS}"
    sweep = f"arcsweep sweep --treebank UD_Wolof-WTB --name wolof --address auto {size}"
    lab.ray("exec", f"nohup setsid -f {sweep} > wolof.log 2>&1")

    def victim():
        trials = lab.status()["trials"]
        if any("worker1" in trial["hosts"] for trial in trials):
            return next(
                (
                    t
                    for t in trials
                    if t["state"] == "running" and t["hosts"] == ["worker2"] and t["epochs"] == 1
                ),
                None,
            )

    struck = eventually(victim, minutes=15)
    lab.workers[1].power_off()
    eventually(lambda: not lab.status()["active"], minutes=20)
    return lab.status(), struck


def test_the_sweep_uses_both_workers_and_outlives_one(lab, finished):
    status, struck = finished
    trials, log = status["trials"], (lab.head.home / "wolof.log").read_text()
    assert len(trials) == TRIALS and {trial["state"] for trial in trials} <= {"complete", "paused"}, log
    assert {host for trial in trials for host in trial["hosts"]} == {"head", "worker1", "worker2"}
    moved = trials[struck["number"]]
    assert moved["hosts"][0] == "worker2" and len(moved["hosts"]) == 2
    assert f"The worker of trial {struck['number']} died" in log and "Its host went away" in log
    assert "Traceback" not in log and "raylet" not in log
    assert f"{TRIALS} of {TRIALS} trials have ended" in lab.ray("exec", "arcsweep status runs/wolof")
    assert not any(list(host.home.glob("**/*.conllu")) for host in lab.workers)


def test_a_killed_driver_frees_the_cluster_for_the_next(lab, finished):
    sweep = "arcsweep sweep --treebank demo --name killed --address auto --trials 2 --epochs 6"
    lab.ray("exec", f"nohup setsid -f sh -c 'echo $$ > driver.pid; exec {sweep}' > killed.log 2>&1")
    eventually(lambda: any(trial["epochs"] for trial in lab.status("killed")["trials"]), minutes=5)
    lab.head.run("kill -9 $(cat driver.pid)")
    assert "running" in [trial["state"] for trial in lab.status("killed")["trials"]]
    assert "2 of 2 trials have ended" in lab.ray("exec", "arcsweep resume runs/killed --address auto")
    said = lab.ray("exec", "arcsweep confirm runs/killed --address auto --top 1 --seeds 2")
    assert "on 2 fresh seeds" in said


def test_the_heads_mlflow_opens_through_a_tunnel_and_on_no_other_address(lab, finished):
    tunnel = lab.start_ray(
        "exec", "--port-forward", "5000", "arcsweep ui --no-browser", start_new_session=True
    )

    def experiments():
        try:
            address = "http://127.0.0.1:5000/api/2.0/mlflow/experiments/search?max_results=9"
            return json.load(urllib.request.urlopen(address, timeout=10))["experiments"]
        except OSError:
            return None

    try:
        assert "wolof" in [experiment["name"] for experiment in eventually(experiments, minutes=3)]
        assert not answers(lab.head.address, 5000) and not answers(lab.head.address, 8265)
    finally:
        os.killpg(tunnel.pid, 15)
        tunnel.wait()


def test_the_cluster_wants_its_token(lab):
    ask = f"RAY_AUTH_TOKEN={'0' * 64} .arcsweep/bin/ray status --address {lab.head.address}:6379 2>&1 || true"
    assert "AuthenticationError" in lab.workers[0].run(ask)


def test_the_folder_comes_home_and_opens(lab, finished, treebanks):
    sweep = lab.home / "runs" / "wolof"
    sweep.parent.mkdir()
    lab.ray("rsync-down", "~/runs/wolof/", f"{sweep}/")
    assert run("report", sweep, "--out", lab.home / "report.html").code == 0
    client, runs = mlflow_runs(sweep.parent, "wolof")
    for there, here in zip(finished[0]["trials"], arcsweep.status(sweep)["trials"], strict=True):
        assert here["score"] == there["score"] == runs[here["mlflow_run_id"]].data.metrics["best_las"]
        assert "config.yaml" in [file.path for file in client.list_artifacts(here["mlflow_run_id"])]

    moved = arcsweep.status(sweep)["trials"][finished[1]["number"]]
    arcsweep.export(sweep, out=lab.home / "moved.yaml", trial=moved["number"])
    wolof = treebanks / "ud-2.16" / "UD_Wolof-WTB"
    unbroken = arcsweep.train(lab.home / "moved.yaml", treebank=wolof, out=lab.home / "model", device="cpu")
    logged = client.get_metric_history(moved["mlflow_run_id"], "dev_las")
    assert [metric.value for metric in logged] == [e["las"] for e in unbroken["epochs"][: moved["epochs"]]]


def test_a_worker_that_comes_back_rejoins_and_taking_down_leaves_nothing_running(lab, finished):
    lab.workers[1].power_on()
    eventually(lambda: len(lab.nodes()) == 3, minutes=10)
    lab.ray("down", "--yes")
    for worker in lab.workers:
        worker.run(".arcsweep/bin/ray stop")
    ray_programs = "ps -e -o args= | grep '[s]ite-packages/ray/\\|^ray::' || true"
    eventually(lambda: not any(host.run(ray_programs) for host in lab.hosts), minutes=4)
