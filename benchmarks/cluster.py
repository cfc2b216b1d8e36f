"""What a step costs on a Ray cluster: its round trip, the bytes that travel, and the coordinator's CPU."""

import argparse
import os
import statistics
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import psutil

from assay.sandbox import Step, open_sandbox
from assay.sandbox.backends.ray.listing import SETTLED_NS
from assay.sandbox.site import Site
from assay.sandbox.spec import SandboxSpec

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
import loopback_cluster

MEGABYTE = 2**20
EDIT = "cp x out"


def write(folder, files, size):
    folder.mkdir(parents=True, exist_ok=True)
    for number in range(files):
        (folder / str(number)).write_bytes(os.urandom(size))
    return str(folder)


def cases(root):
    """Steps as jobs build them, with this machine's toolchains. Each changes one small file and makes another."""
    site = Site(root / "job", SandboxSpec(), root / "scratch")
    plain, copied, made = (site.desk_at(root / "scratch" / name, {}).step(EDIT, 60) for name in "abc")
    write(Path(copied.cwd, "source"), 1000, 4096)
    return {
        "One small file": plain,
        "1,000 files of 4 kB in the step's copy": copied,
        "256 MB of data in 4 files": plain.reading(write(root / "large", 4, 64 * MEGABYTE)),
        "10,000 data files of 4 kB": plain.reading(write(root / "many", 10_000, 4096)),
        "16 MB of output": replace(made, command="head -c 16M /dev/urandom >out"),
    }


def once(sandbox, step: Step):
    Path(step.cwd, "x").write_text(str(time.time_ns()))
    Path(step.cwd, "out").unlink(missing_ok=True)
    began = time.perf_counter()
    outcome = sandbox.run(step)
    assert outcome.ok, outcome
    return time.perf_counter() - began - outcome.seconds


def head_cpu():
    """Of the head's own processes, which sit on the coordinator's machine."""
    head = next(child for child in psutil.Process().children() if "--head" in child.cmdline())
    busy = (part for part in head.children() if part.name() in ("gcs_server", "raylet"))
    return sum(sum(part.cpu_times()[:2]) for part in busy)


def series(sandbox, step, repeats):
    """Milliseconds a step: the median round trip, this process's CPU, and the head's."""
    head = head_cpu()
    cpu = time.process_time()
    trips = [once(sandbox, step) for _ in range(repeats)]
    spent = (time.process_time() - cpu) / repeats, (head_cpu() - head) / repeats
    return [f"{1000 * seconds:.1f}" for seconds in (statistics.median(trips), *spent)]


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def measure(repeats):
    loopback_cluster.start(cpus=2, gpus=0)
    root = Path(tempfile.mkdtemp())
    steps = cases(root)
    time.sleep(SETTLED_NS / 10**9)
    print(f"Load average {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores\n")
    row(
        "Step",
        "First: s",
        "First: bytes sent",
        "Second: bytes sent",
        "Round trip, ms",
        "Assay's CPU, ms",
        "Ray's, ms",
    )
    print("|---" * 7 + "|")
    with open_sandbox() as here:
        row(
            "One small file, with no cluster",
            "",
            "",
            "",
            *series(here, steps["One small file"], repeats)[:2],
            "",
        )
    with open_sandbox(f"auto@{loopback_cluster.ADDRESS}", root / "job", root / "scratch") as cluster:
        for name, step in steps.items():
            sent = []
            for _ in range(2):
                before = cluster.traffic["sent"]
                sent.append((once(cluster, step), cluster.traffic["sent"] - before))
            (first, at_first), (_, again) = sent
            many = repeats if name.startswith(("One", "256")) else repeats // 10
            row(name, f"{first:.2f}", f"{at_first:,}", f"{again:,}", *series(cluster, step, many))

        site = Site(root / "job", SandboxSpec(), root / "scratch")
        desks = [site.desk_at(root / f"scratch/{worker}", {}) for worker in range(64)]
        crowd = [replace(desk.step(EDIT, 60), worker=worker) for worker, desk in enumerate(desks)]
        with ThreadPoolExecutor(len(crowd)) as pool:
            list(pool.map(lambda step: once(cluster, step), crowd))
            began = time.perf_counter()
            cpu = time.process_time()
            list(pool.map(lambda step: [once(cluster, step) for _ in range(5)], crowd))
        count = 5 * len(crowd)
        seconds = time.perf_counter() - began
        cpu = 1000 * (time.process_time() - cpu) / count
        print(
            f"\n64 workers on 4 slots: {count / seconds:.0f} steps a second, {cpu:.1f} ms of Assay's CPU a step"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=100)
    repeats = parser.parse_args().repeats
    if "LOOPBACK_CLUSTER" in os.environ:
        measure(repeats)
    else:
        with tempfile.TemporaryDirectory(dir="/tmp") as folder:
            sys.exit(loopback_cluster.contained([sys.executable, *sys.argv], folder).returncode)
