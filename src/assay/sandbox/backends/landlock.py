"""The Landlock back end: the kernel refuses what a step was not granted. It needs no namespaces.

It needs Linux 5.13 or later, on x86-64 or, untested, on arm64. Assay adds a system-call filter and drops all
capabilities. `/tmp` is closed, so programs must honour `TMPDIR`. A scoring step has its own loopback only
where user namespaces are allowed, and a step that calls a model never has. Without one, `torchrun` fails
after a minute or two; it then needs bubblewrap, or `sandbox.network = true`. System V shared memory,
semaphores and message queues exist only in a step that has such a loopback.

The machine's `/dev/shm` is closed too. Assay answers the calls by which a scoring step makes shared memory
there (`shm_open`, `sem_open`, `mkstemp`) with files that end with the step, so `multiprocessing` and
`DataLoader` workers need no namespaces. It does not serve as an ordinary folder. In the same way, Assay lets
a step change the modes, times and lengths of its own files alone, and choose cores for its own processes
alone. This needs the right to read a child's memory: with `kernel.yama.ptrace_scope` at 2 or more, there is
no shared memory, and results list the rest as not enforced.

CUDA writes thread names under `/proc`. Landlock allows that for an ordinary user, and for root where
`/proc/sys` is read-only, as in a container. GPU access has been tested with a stand-in device and a stand-in
`nvidia-modprobe` only.
"""

import ctypes
import os
import platform
import stat
import struct
from collections.abc import Iterator
from contextlib import suppress

from assay.sandbox import access
from assay.sandbox.backend import HERE, Placement
from assay.sandbox.backends import seccomp
from assay.sandbox.backends.local import Launch, LocalSandbox
from assay.sandbox.step import Step

LIBC = ctypes.CDLL(None, use_errno=True)
CREATE_RULESET, ADD_RULE, ASK_VERSION, PATH_RULE, PORT_RULE = 444, 445, 1, 1, 2

EXECUTE, WRITE_FILE, READ_FILE, READ_DIR = (1 << bit for bit in range(4))
REFER, TRUNCATE, IOCTL_DEV, RESOLVE_UNIX = (1 << bit for bit in range(13, 17))
READ, EVERYTHING = EXECUTE | READ_FILE | READ_DIR, (1 << 17) - 1
FOR_FILES = EXECUTE | WRITE_FILE | READ_FILE | TRUNCATE | IOCTL_DEV | RESOLVE_UNIX
BIND_TCP, CONNECT_TCP, SIGNALS_AND_ABSTRACT_SOCKETS = 1, 2, 3

# The ABI version that brought each right.
SINCE = {REFER: 2, TRUNCATE: 3, IOCTL_DEV: 5, RESOLVE_UNIX: 9}
PORTS_SINCE, SCOPES_SINCE = 4, 6
DEVICES = ("/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom")


class Landlock(LocalSandbox):
    name = "landlock"

    def __init__(self, placement: Placement = HERE) -> None:
        super().__init__(placement)
        self.abi: int = LIBC.syscall(CREATE_RULESET, None, ctypes.c_size_t(0), ASK_VERSION)
        self.loopback = False  # whether a step can have a network of its own; `fault` finds out
        self.brokered = False  # likewise, whether the supervisor can answer a step's system calls

    def fault(self) -> str | None:
        if platform.machine() not in seccomp.ARCHITECTURES:
            return f"Assay has no system-call filter for {platform.machine()}"
        if self.abi <= 0:
            return "this kernel does not offer Landlock (Linux 5.13 or later does)"
        self.brokered = True
        self.brokered = self.start(Step(": <>/dev/shm/trial", "/", computes=True)).wait().ok
        self.loopback = True
        self.loopback = self.start(Step("true", "/", computes=True)).wait().ok
        return None

    def unenforced(self, door: bool = False) -> list[str]:
        gaps = {
            "file metadata: a step can see the sizes and times of hidden files": True,
            "file metadata: a step can change the modes and times of this user's files": not self.brokered,
            "processes: a step can list other processes, and read their command lines": True,
            "processes: a step can choose the cores of other processes": not self.brokered,
            "truncation: a step can empty files that it cannot read": (
                self.abi < SINCE[TRUNCATE] and not self.brokered
            ),
            "signals: a step can kill this user's other processes": self.abi < SCOPES_SINCE,
            "unix sockets: a step can reach local services, such as Docker": self.abi < SINCE[RESOLVE_UNIX],
            "network: an agent can open TCP connections": door and self.abi < PORTS_SINCE,
            "network: an agent can reach other hosts on the gateway's port, and accept connections": (
                door and self.abi >= PORTS_SINCE
            ),
        }
        return [gap for gap, present in gaps.items() if present]

    def launch(self, step: Step) -> Launch:
        handled = EVERYTHING - sum(right for right, abi in SINCE.items() if self.abi < abi)
        network = self._network(step)
        ports = BIND_TCP | CONNECT_TCP if self.abi >= PORTS_SINCE and network in ("none", "door") else 0
        scopes = SIGNALS_AND_ABSTRACT_SOCKETS if self.abi >= SCOPES_SINCE else 0
        ruleset = _call(CREATE_RULESET, struct.pack("QQQ", handled, ports, scopes), ctypes.c_size_t(24), 0)
        for path, rights in _grants(step):
            _grant(ruleset, path, rights & handled)
        if step.door and ports:
            _call(ADD_RULE, ruleset, PORT_RULE, struct.pack("QQ", CONNECT_TCP, step.door.port), 0)
        argv = [access.SHELL, "-c", step.command]
        program = seccomp.for_landlock(network, signals_confined=bool(scopes))
        brokered = b""
        if self.brokered:
            brokered = seccomp.for_broker(step.devices or step.computes, lengths=self.abi < SINCE[TRUNCATE])
        return Launch(
            argv,
            step.env,
            ruleset,
            program,
            loopback=network == "loopback",
            brokered=brokered,
            calls=seccomp.numbers(),
        )

    def _network(self, step: Step) -> seccomp.Network:
        if step.network:
            return "all"
        if step.door:
            return "door"
        if self.loopback and (step.devices or step.computes):
            return "loopback"
        return "none"


def _call(number: int, *arguments: object) -> int:
    result = int(LIBC.syscall(number, *arguments))
    if result < 0:
        raise OSError(ctypes.get_errno(), f"Landlock: {os.strerror(ctypes.get_errno())}")
    return result


def _grant(ruleset: int, path: str, rights: int) -> None:
    try:
        target = os.open(path, os.O_PATH | os.O_NOFOLLOW)
    except (FileNotFoundError, PermissionError):
        return
    try:
        rights &= EVERYTHING if stat.S_ISDIR(os.fstat(target).st_mode) else FOR_FILES
        _call(ADD_RULE, ruleset, PATH_RULE, struct.pack("=Qi", rights, target), 0)
    finally:
        os.close(target)


def _grants(step: Step) -> Iterator[tuple[str, int]]:
    gpus = access.gpus() if step.devices else []
    for device in (*DEVICES, *gpus):
        yield from _around(device, EVERYTHING, dict.fromkeys(step.hide, "hide"))
    yield "/proc", READ
    # CUDA names its threads through /proc. Root may write there only where the kernel's settings are
    # mounted read-only, as they are in a container.
    if gpus and (os.getuid() or os.statvfs("/proc/sys").f_flag & os.ST_RDONLY):
        yield "/proc", WRITE_FILE | TRUNCATE
    rules = access.rules(step)
    for path, kind in rules.items():
        if kind != "hide":
            yield from _around(path, READ if kind == "read" else EVERYTHING, rules)


def _around(path: str, rights: int, rules: dict[str, access.Access]) -> Iterator[tuple[str, int]]:
    """Landlock can only allow, so a folder with a rule further down is granted entry by entry."""
    prefix = path.rstrip("/") + "/"
    below = {inner: kind for inner, kind in rules.items() if inner.startswith(prefix)}
    if not below:
        yield path, rights
        return
    if not any(kind == "hide" and os.path.isdir(inner) for inner, kind in below.items()):
        yield path, READ_DIR  # this reaches all the way down, and a hidden folder's names are hidden too
    branches = {prefix + inner.removeprefix(prefix).partition("/")[0] for inner in below}
    with suppress(PermissionError), os.scandir(path) as entries:
        for entry in entries:
            if entry.path in below or entry.is_symlink():
                continue
            yield from (
                _around(entry.path, rights, below) if entry.path in branches else [(entry.path, rights)]
            )
