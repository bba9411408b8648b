"""Machines made of namespaces. Each has its own address, processes, sshd, home and /tmp.

They hang on a bridge inside the caller's own network namespace, and have no route to anywhere else.
"""

import os
import shlex
import socket
import subprocess
from pathlib import Path

from tests.support import ROOT, wait_until

USER, UID = "researcher", 2000
NETWORK = "10.77.0"
BOOT = """
set -eu
hostname {name}
mount --bind {disk}/passwd /etc/passwd
mount --bind {disk}/hosts /etc/hosts
mount -t tmpfs none /run
mount -t tmpfs none /dev/shm
mount -t tmpfs none /home
mkdir /run/sshd /run/keys /home/{user} /home/wheels
cp {disk}/host_key {disk}/sshd_config /run/keys/
mount --bind {disk}/home /home/{user}
mount --bind -o ro {wheels} /home/wheels
mount --bind {disk}/tmp /tmp
for folder in {hidden}; do [ ! -d "$folder" ] || mount -t tmpfs none "$folder"; done
cd /
echo made
read wired
ip link set lo up
ip address add {address}/24 dev eth0
ip link set eth0 up
/usr/sbin/sshd -D -e -f /run/keys/sshd_config &
wait
"""
SSHD_CONFIG = "HostKey /run/keys/host_key\nUsePAM no\nPasswordAuthentication no\n"


def ip(*arguments):
    subprocess.run(["ip", *map(str, arguments)], check=True)


def make_bridge():
    ip("link", "set", "lo", "up")
    ip("link", "add", "lan", "type", "bridge")
    ip("address", "add", f"{NETWORK}.1/24", "dev", "lan")
    ip("link", "set", "lan", "up")


def make_key(path):
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", path], check=True)
    return path


class Host:
    def __init__(self, name, number, disk: Path, key: Path, wheels: Path, hidden):
        """`hidden` are folders of the caller's that the host must not see."""
        self.name, self.address, self.key = name, f"{NETWORK}.{number}", key
        self.disk, self.home = disk, disk / "home"
        self._fill_disk()
        quoted = {"disk": shlex.quote(str(disk)), "wheels": shlex.quote(str(wheels))}
        folders = shlex.join(map(str, [ROOT, *hidden]))
        self.boot = BOOT.format(name=name, user=USER, address=self.address, hidden=folders, **quoted)
        self.boots = 0

    def _fill_disk(self):
        files = {
            "passwd": Path("/etc/passwd").read_text() + f"{USER}:*:{UID}:{UID}::/home/{USER}:/bin/bash\n",
            "hosts": f"127.0.0.1 localhost\n{self.address} {self.name}\n",
            "sshd_config": SSHD_CONFIG,
            "home/.ssh/authorized_keys": self.key.with_suffix(".pub").read_text(),
            "home/.config/pip/pip.conf": "[global]\nno-index = true\nfind-links = /home/wheels\n",
            "home/.profile": "export RAY_OVERRIDE_RESOURCES='{\"CPU\": 1}'\n",  # all share the real cores
            "home/ray_bootstrap_config.yaml": "provider: {type: local}\n",  # or Ray probes for a cloud
        }
        for name, text in files.items():
            (self.disk / name).parent.mkdir(parents=True, exist_ok=True)
            (self.disk / name).write_text(text)
        make_key(self.disk / "host_key")
        (self.disk / "tmp").mkdir(exist_ok=True)
        (self.disk / "tmp").chmod(0o1777)
        subprocess.run(["chown", "-R", f"{UID}:{UID}", self.home], check=True)

    def power_on(self):
        namespaces = ["--net", "--pid", "--mount", "--uts", "--ipc", "--fork", "--mount-proc", "--kill-child"]
        with (self.disk / "console").open("a") as console:
            self.process = subprocess.Popen(
                ["unshare", *namespaces, "bash", "-c", self.boot],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=console,
                env={"PATH": f"{os.defpath}:/usr/sbin:/sbin"},
                text=True,
            )
        assert self.process.stdout.readline() == "made\n", (self.disk / "console").read_text()
        self.boots += 1
        self.cable = f"{self.name}-{self.boots}"
        ip("link", "add", self.cable, "type", "veth", "peer", "name", "eth0", "netns", self.process.pid)
        ip("link", "set", self.cable, "master", "lan", "up")
        self.process.stdin.write("wired\n")
        self.process.stdin.flush()
        wait_until(lambda: answers(self.address, 22), self.process)

    def power_off(self):
        """The cable goes first, so that no peer is told that its connection has closed."""
        if self.process.poll() is None:
            ip("link", "delete", self.cable)
            self.process.kill()
            self.process.wait()

    def run(self, command):
        options = ["-o", "StrictHostKeyChecking=no", "-o", "UserKnownHostsFile=/dev/null", "-q"]
        ssh = ["ssh", "-i", self.key, *options, f"{USER}@{self.address}", command]
        return subprocess.run(
            ssh, capture_output=True, text=True, check=True, stdin=subprocess.DEVNULL
        ).stdout


def answers(address, port):
    with socket.socket() as probe:
        probe.settimeout(1)
        return probe.connect_ex((address, port)) == 0
