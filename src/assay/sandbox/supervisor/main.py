"""The process that starts steps, holds them to their limits and ends whatever they leave behind.

It runs apart from Assay, on the standard library alone. So it outlives a `kill -9` for long enough to
clean up, and it is small: a step's peak memory starts from that of the process that forked it.

A request with a `script` starts in two parts: its `argv` sets up a sandbox, reports on descriptor 3 and
then reads the script from 4. So the set-up is not timed, and can be done before the request comes. It finds
its system-call filter on 5.
"""

import ctypes
import fcntl
import os
import select
import signal
import socket
import struct
import sys
import time
from contextlib import suppress

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

if TYPE_CHECKING or __package__:
    from assay.sandbox.supervisor.broker import Broker
    from assay.sandbox.supervisor.memory import Family, Gauge
    from assay.sandbox.supervisor.watches import Disks, Pauses
    from assay.sandbox.supervisor.watching import Sink, open_channel, reply, requests, sinks_of, watch
else:  # as a script, it must not load the package
    sys.path.append(os.path.dirname(__file__))
    from broker import Broker
    from memory import Family, Gauge
    from watches import Disks, Pauses
    from watching import Sink, open_channel, reply, requests, sinks_of, watch

LIBC = ctypes.CDLL(None, use_errno=True)
PR_SET_PDEATHSIG, PR_SET_SECCOMP, PR_SET_CHILD_SUBREAPER, PR_SET_NO_NEW_PRIVS = 1, 22, 36, 38
SECCOMP_MODE_FILTER, LANDLOCK_RESTRICT_SELF, CAPABILITY_VERSION_3 = 2, 446, 0x20080522
PIDFD_OPEN, MFD_CLOEXEC = 434, 1
NEW_USERS, NEW_NETWORK, NEW_HOST_NAME, NEW_IPC = 0x10000000, 0x40000000, 0x04000000, 0x08000000
SET_MODE_FILTER, NEW_LISTENER, UNINTERRUPTED = 1, 8, 32
SET_INTERFACE_FLAGS, UP = 0x8914, 1
FAMILY = Family()
QUICK_SECONDS = 1  # beside a longer step, the set-up is not worth doing ahead
CPUS = os.sched_getaffinity(0)
NOTHING = os.open(os.devnull, os.O_RDONLY)
IGNORED = (signal.SIGPIPE, signal.SIGXFSZ)  # by Python, and so by its children unless they are reset


class Filter(ctypes.Structure):
    _fields_ = (("length", ctypes.c_ushort), ("code", ctypes.c_char_p))


def checked(result: int) -> int:
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


def memory_file(name: str) -> int:
    """A Python that was built against an old C library, as conda's is, has no `os.memfd_create` or `os.pidfd_open`."""
    return checked(LIBC.memfd_create(name.encode(), MFD_CLOEXEC))


def prctl(*arguments: int) -> None:
    checked(LIBC.prctl(*map(ctypes.c_ulong, (*arguments, 0, 0, 0)[:5])))


def enter_own_network() -> None:
    """One with nothing but loopback, as the same user. `confine` drops the capabilities that come with it."""
    user = os.geteuid()
    group = os.getegid()
    checked(LIBC.unshare(NEW_USERS | NEW_NETWORK | NEW_HOST_NAME | NEW_IPC))
    settings = {"setgroups": "deny", "uid_map": f"{user} {user} 1", "gid_map": f"{group} {group} 1"}
    for name, value in settings.items():
        with open(f"/proc/self/{name}", "wb", buffering=0) as setting:
            setting.write(value.encode())
    socket.sethostname("localhost")
    with socket.socket() as handle:
        fcntl.ioctl(handle, SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", UP))


def confine(ruleset: int, seccomp: bytes) -> None:
    prctl(PR_SET_NO_NEW_PRIVS, 1)
    checked(LIBC.capset(struct.pack("Ii", CAPABILITY_VERSION_3, 0), bytes(24)))
    checked(LIBC.syscall(LANDLOCK_RESTRICT_SELF, ruleset, 0))
    program = Filter(len(seccomp) // 8, seccomp)
    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, ctypes.addressof(program))


def listen(request: "dict[str, Any]") -> int:
    """From now on, the calls for the broker wait on the descriptor that is returned."""
    code = bytes.fromhex(request["brokered"])
    program = ctypes.byref(Filter(len(code) // 8, code))
    call = request["calls"]["seccomp"]
    with suppress(OSError):  # from Linux 5.19
        return checked(LIBC.syscall(call, SET_MODE_FILTER, NEW_LISTENER | UNINTERRUPTED, program))
    return checked(LIBC.syscall(call, SET_MODE_FILTER, NEW_LISTENER, program))


def spawn(request: "dict[str, Any]", pipes: list[int], ruleset: list[int]) -> tuple[int, float, list[int]]:
    """Starts the step in a session of its own: its first process, when it began, and any listener for a broker.

    Only Landlock needs the slower `fork`.
    """
    os.sched_setaffinity(0, CPUS)  # an earlier step may have narrowed these, to slow its rivals
    argv = request["argv"]
    env = request["env"]
    streams = list(enumerate([NOTHING, *pipes]))
    if not ruleset:
        # The fork below meets the same fault, and reports it as output. It also serves where, as in conda's
        # Python, `posix_spawn` cannot begin a session.
        with suppress(OSError, ValueError, NotImplementedError):
            os.chdir(request["cwd"])
            moves = [(os.POSIX_SPAWN_DUP2, descriptor, number) for number, descriptor in streams]
            began = time.monotonic()
            leader = os.posix_spawn(argv[0], argv, env, file_actions=moves, setsid=True, setsigdef=IGNORED)
            return leader, began, []
    # The child tells the time once it is confined, so that this is not timed.
    heard, told = socket.socketpair()
    leader = os.fork()
    if leader:
        told.close()
        with heard:
            said, listeners, _, _ = socket.recv_fds(heard, 64, 1)
        for listener in listeners:
            os.set_inheritable(listener, False)
        return leader, float(said or time.monotonic()), listeners
    try:
        os.setsid()
        for number, descriptor in streams:
            os.dup2(descriptor, number)
        prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
        for ignored in IGNORED:
            signal.signal(ignored, signal.SIG_DFL)
        os.chdir(request["cwd"])
        if request["loopback"]:
            enter_own_network()
        if ruleset:
            confine(ruleset[0], bytes.fromhex(request["seccomp"]))
        listeners = [listen(request)] if request["brokered"] else []
        socket.send_fds(told, [str(time.monotonic()).encode()], listeners)
        os.execve(argv[0], argv, env)
    except Exception as error:
        os.write(2, f"the step could not start: {error}\n".encode())
    finally:
        os._exit(126)


def end_all(leader: int) -> tuple[int, int, int]:
    """Kill and reap the step's processes: its exit status, the peak bytes of the largest, and all page faults."""
    with suppress(ProcessLookupError):
        os.killpg(leader, signal.SIGKILL)
    code = peak = faults = 0
    patience = time.monotonic() + 0.005
    while True:
        try:
            pid, status, usage = os.wait4(-1, os.WNOHANG)
        except ChildProcessError:
            return code if code >= 0 else 128 - code, peak, faults
        if pid:
            peak = max(peak, usage.ru_maxrss * 1024)
            faults += usage.ru_minflt + usage.ru_majflt
            if pid == leader:
                code = os.waitstatus_to_exitcode(status)
            continue
        # Most are already on their way out, and the scan of /proc is the costly part.
        for straggler in Family().faults() if time.monotonic() > patience else ():
            with suppress(ProcessLookupError, PermissionError):
                os.kill(straggler, signal.SIGKILL)
        signal.sigtimedwait([signal.SIGCHLD], 0.001)


class StepProcess:
    """A step's first process, and this side's ends of its pipes."""

    def __init__(self, request: "dict[str, Any]", ruleset: list[int]) -> None:
        self.shape = request["shape"]
        self.ready = not request["script"]
        self.has_ended = False
        pipes = [os.pipe() for _ in range(3 if request["script"] else 2)]
        if request["script"]:
            pipes.append(os.pipe()[::-1])
        self.ends = [pipe[0] for pipe in pipes]
        theirs = [pipe[1] for pipe in pipes]
        if request["script"] and request["seccomp"]:
            program = memory_file("seccomp")
            theirs.append(program)
            os.pwrite(program, bytes.fromhex(request["seccomp"]), 0)
        self.leader, self.began, listeners = spawn(request, theirs, ruleset)
        self.broker = Broker(listeners[0], request["calls"], request["write"]) if listeners else None
        for descriptor in theirs:
            os.close(descriptor)

    def fits(self, request: "dict[str, Any]") -> bool:
        waiting = os.waitid(os.P_PID, self.leader, os.WEXITED | os.WNOHANG | os.WNOWAIT) is None
        return waiting and self.shape == request["shape"]

    def release(self, script: str) -> None:
        with suppress(BrokenPipeError), open(self.ends.pop(), "wb") as inlet:
            self.ready = bool(os.read(self.ends[2], 1))
            self.began = time.monotonic()
            inlet.write(os.fsencode(script))

    def connect(self, sinks: list[Sink]) -> None:
        self._sinks = dict(zip(self.ends, sinks, strict=False))
        self._finished = checked(LIBC.syscall(PIDFD_OPEN, self.leader, 0))
        self.ends.append(self._finished)

    def descriptors(self) -> list[int]:
        return [self._finished, *self._sinks, *([self.broker.listener] if self.broker else [])]

    def attend(self, ready: list[int]) -> None:
        if self.broker and self.broker.listener in ready:
            self.broker.answer()
        for pipe in self._sinks.keys() & ready:
            data = os.read(pipe, 2**16)
            self._sinks[pipe].write(data)
            if not data:
                del self._sinks[pipe]
        self.has_ended = self._finished in ready

    def drain(self) -> None:
        for pipe, sink in self._sinks.items():
            while select.select([pipe], [], [], 0)[0] and (data := os.read(pipe, 2**16)):
                sink.write(data)

    def close(self) -> None:
        for descriptor in self.ends:
            os.close(descriptor)
        if self.broker:
            self.broker.close()


def supervise(
    step: StepProcess, request: "dict[str, Any]", sinks: list[Sink], pauses: Pauses, disks: Disks
) -> "dict[str, Any]":
    gauge = Gauge(FAMILY, step.broker.files if step.broker else {})
    if request["script"]:
        step.release(request["script"])
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGCHLD])
    step.connect(sinks)
    try:
        ended, seconds = watch(step, request, sinks, gauge, pauses, disks)
    finally:
        code, high_water, faults = end_all(step.leader)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGCHLD])
    step.drain()
    step.close()
    for sink in sinks:
        sink.close()
    gauge.finish(high_water, faults)
    return {
        "ended": ended,
        "code": code,
        "seconds": seconds,
        "memory_mb": gauge.peak_mb,
        "started": step.ready,
    }


def main() -> None:
    prctl(PR_SET_CHILD_SUBREAPER, 1)
    channel = open_channel()
    ahead = None
    with suppress(ConnectionError, KeyboardInterrupt):
        for request, descriptors in requests(channel):
            if ahead and not ahead.fits(request):
                end_all(ahead.leader)
                ahead.close()
                ahead = None
            pauses = Pauses(request["door"])
            disks = Disks(request["write"])
            step = ahead or StepProcess(request, descriptors[2:])
            ahead = None
            facts = supervise(step, request, sinks_of(request, descriptors), pauses, disks)
            reply(channel, request, facts, pauses, disks)
            if request["script"] and facts["seconds"] < QUICK_SECONDS:
                ahead = StepProcess(request, [])
    if ahead:
        end_all(ahead.leader)


if __name__ == "__main__":
    main()
