"""A real Ray cluster on this machine, for tests and benchmarks: a head without CPUs, and nodes that take steps.

All of it runs in a network namespace with nothing but loopback, since Ray asks for its outside address and for
cloud metadata as it starts. The nodes cannot see the folder `jobs`, and each has its own temporary folder.
"""

import fcntl
import json
import os
import socket
import struct
import subprocess
import sys
import time
from pathlib import Path

ADDRESS = "127.0.0.2:6379"  # Ray would swap 127.0.0.1 for an outside address
# When its first process ends, so does every process in the namespace.
APART = ["unshare", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc"]
CONTAINED = [*APART, "--user", "--map-root-user", "--net"]
SET_FLAGS, UP = 0x8914, 1
# A node that refuses connections counts as dead within a second, where Ray's default is about twenty.
QUICK = {
    "health_check_initial_delay_ms": 0,
    "health_check_period_ms": 200,
    "health_check_failure_threshold": 3,
}


def contained(command, root, **options):
    """Runs a command that may call `start`. Socket paths are short, so `root` must be too."""
    for name in ("home", "jobs", "ray"):
        (Path(root) / name).mkdir()
    env = {name: os.environ[name] for name in ("CI", "LANG", "PYTHONPATH") if name in os.environ}
    env |= {"PATH": f"{os.path.dirname(sys.executable)}:/usr/bin:/bin", "LOOPBACK_CLUSTER": str(root)}
    env |= {"HOME": f"{root}/home", "TMPDIR": f"{root}/jobs", "RAY_TMPDIR": f"{root}/ray"}
    env |= {"RAY_USAGE_STATS_ENABLED": "0", "RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": os.urandom(16).hex()}
    return subprocess.run([*CONTAINED, *command], env=env, **options)


class Node:
    def __init__(self, root, number, cpus, gpus):
        self.address = f"127.0.0.{number}"
        self.folder = root / f"node{number}"
        self.tmp, self.bin = self.folder / "tmp", self.folder / "bin"
        self.tmp.mkdir(parents=True)
        self.bin.mkdir()
        env = os.environ | {"TMPDIR": str(self.tmp), "PATH": f"{self.bin}:{os.environ['PATH']}"}
        blind = ["sh", "-c", 'mount -t tmpfs none "$0" && exec "$@"', str(root / "jobs")]
        options = [f"--address={ADDRESS}", f"--num-cpus={cpus}", f"--num-gpus={gpus}"]
        self.process = _ray_start([*APART, *blind], number, options, root, env)

    def kill(self):
        """Every process of the node at once, as when its power fails."""
        self.process.kill()
        self.process.wait()


def _ray_start(prefix, number, options, root, env):
    ports = f"--min-worker-port={number}0000", f"--max-worker-port={number}0999"
    common = [f"--node-ip-address=127.0.0.{number}", "--object-store-memory=100000000", *ports]
    common.append(f"--temp-dir={root}/ray/{number}")  # in one folder, the nodes would race for names
    command = [*prefix, "ray", "start", "--block", "--disable-usage-stats", *common, *options]
    with open(root / f"ray{number}.log", "w") as log:
        return subprocess.Popen(command, env=env, cwd="/", stdin=subprocess.DEVNULL, stdout=log, stderr=log)


def start(cpus, gpus):
    """Two nodes, once they have joined. They end with this process."""
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "start it through `contained`"
    with socket.socket() as handle:
        fcntl.ioctl(handle, SET_FLAGS, struct.pack("16sH22x", b"lo", UP))
    root = Path(os.environ["LOOPBACK_CLUSTER"])
    head = ["--head", "--port=6379", "--num-cpus=0", "--num-gpus=0", "--include-dashboard=false"]
    process = _ray_start([], 2, [*head, f"--system-config={json.dumps(QUICK)}"], root, os.environ)
    _await(process, root / "ray2.log", _head_listens)
    nodes = [Node(root, number, cpus, gpus) for number in (3, 4)]
    for number, started in enumerate([process, *(node.process for node in nodes)], 2):
        log = root / f"ray{number}.log"
        _await(started, log, lambda log=log: "Ray runtime started" in log.read_text())
    return nodes


def _head_listens():
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.2", 6379)) == 0


def _await(process, log, condition):
    deadline = time.monotonic() + 300
    while not condition():
        assert process.poll() is None and time.monotonic() < deadline, log.read_text()
        time.sleep(0.1)
