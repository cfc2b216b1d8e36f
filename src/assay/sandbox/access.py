"""What a step may touch, as the rules that every back end enforces."""

import functools
import glob
import os
import shutil
import stat
import subprocess
from collections.abc import Iterable
from contextlib import suppress
from typing import Literal

from assay.sandbox.step import Step

Access = Literal["read", "write", "hide"]

SYSTEM: tuple[str, ...] = ("/usr", "/etc", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store")
SYSTEM += ("/var/lib/texmf",)  # where Debian and Fedora keep what LaTeX cannot start without
HARDWARE = ("/sys",)
GPUS = ("/dev/nvidia*", "/dev/dri", "/dev/kfd", "/dev/dxg")
UNIFIED_MEMORY = "/dev/nvidia-uvm"
WAKE_SECONDS = 60
SHELL = "/bin/sh"


def within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip("/") + "/")


def gpus() -> list[str]:
    """The devices that there are now: a driver may add some while a job runs."""
    _wake_nvidia()
    return [device for pattern in GPUS for device in sorted(glob.glob(pattern))]


@functools.cache
def _wake_nvidia() -> None:
    """CUDA has a setuid program load its driver and make its devices at first use, which no step may do."""
    if os.path.exists(UNIFIED_MEMORY) or not shutil.which("nvidia-modprobe"):
        return
    for command in (["nvidia-smi", "-L"], ["nvidia-modprobe", "-u", "-c=0"]):
        with suppress(OSError, subprocess.TimeoutExpired):
            subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=WAKE_SECONDS)


@functools.cache
def _system() -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The system's folders, and its secrets: what this user can read in /etc and others cannot."""
    folders = {os.path.realpath(folder) for folder in SYSTEM if os.path.isdir(folder)}
    entries = (path for depth in ("*", "*/*") for path in glob.glob(f"/etc/{depth}"))
    secrets = (
        path
        for path in entries
        if os.path.realpath(path) == path
        and os.access(path, os.R_OK)
        and not os.stat(path).st_mode & stat.S_IROTH
        and (os.listdir(path) if os.path.isdir(path) else os.path.getsize(path))  # each rule costs time
    )
    return tuple(folders), tuple(secrets)


def source(step: Step, path: str) -> str:
    """Where the file that the step knows by this path lies."""
    root = max((root for root in step.copies if within(path, root)), key=len, default=None)
    return step.copies[root] + path.removeprefix(root) if root else path


def rules(step: Step) -> dict[str, Access]:
    """Each path at which access changes, parents first. All else is hidden."""
    system, secrets = _system()
    resolver = (os.path.realpath("/etc/resolv.conf"),) if step.network else ()
    read = (*system, *resolver, *(HARDWARE if step.devices or step.computes else ()), *step.read)
    return nested(step, read, secrets)


def nested(step: Step, read: Iterable[str], secrets: Iterable[str]) -> dict[str, Access]:
    """The same, with these in place of the step's `read`."""
    inside_sealed = tuple(f"{path}/" for path in step.sealed)
    asked: dict[str, Access] = {path: "read" for path in read if not path.startswith(inside_sealed)}
    asked |= dict.fromkeys(step.write, "write")
    asked |= dict.fromkeys((*secrets, *step.hide, *step.sealed), "hide")
    found: dict[str, Access] = {}
    above: list[str] = []
    for path in sorted(asked, key=lambda path: path.split("/")):
        while above and not within(path, above[-1]):
            above.pop()
        differs = asked[path] != (found[above[-1]] if above else "hide") or path in step.copies
        if differs and os.path.exists(source(step, path)):
            found[path] = asked[path]
            above.append(path)
    return found
