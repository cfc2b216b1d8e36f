"""The supervisor of steps that run in containers. Like `main.py` it outlives Assay, and it needs nothing of Linux.

A request's `argv` has an engine start `FIRST_PROCESS`, which reports, and then reads the step from its standard input.
So neither the container's start nor its removal is timed. Where the container's processes can be seen from here,
their memory is measured as any step's is.
"""

import os
import select
import signal
import subprocess
import sys
import time
from contextlib import suppress

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

if TYPE_CHECKING or __package__:
    from assay.sandbox.supervisor.memory import Family, Gauge
    from assay.sandbox.supervisor.watches import Disks, Pauses
    from assay.sandbox.supervisor.watching import (
        MEGABYTE,
        Sink,
        open_channel,
        reply,
        requests,
        sinks_of,
        watch,
    )
else:  # as a script, it must not load the package
    sys.path.append(os.path.dirname(__file__))
    from memory import Family, Gauge
    from watches import Disks, Pauses
    from watching import MEGABYTE, Sink, open_channel, reply, requests, sinks_of, watch

START_SECONDS, END_SECONDS = 300, 10
KILLED = 128 + signal.SIGKILL
# As process 1 it cannot be killed from inside, and `kill -1` reaches only the container. When its input closes, as
# it does however Assay ends, a second process ends the step. $1 is what it does last.
FIRST_PROCESS = """\
[ $$ = 1 ] || { echo "the container has no processes of its own" >&2; exit 125; }
nl='
'
echo "$(readlink /proc/1/ns/pid 2>/dev/null)"
IFS= read -r script && read -r mark || exit 125
exec 3<&0 4>&2 </dev/null 2>/dev/null
(read -r _ <&3; kill -9 -1) &
(eval "$script") 2>&4 3<&- 4>&-
code=$?
kill -9 -1
peak=0
read -r peak </sys/fs/cgroup/memory.peak
printf '%s%020d' "$mark" "$peak"
eval "$1"
exit $code
"""
PEAK_DIGITS = 20


class Container:
    def __init__(self, request: "dict[str, Any]", sinks: list[Sink]) -> None:
        pipe = subprocess.PIPE
        self._client = subprocess.Popen(
            request["argv"],
            stdin=pipe,
            stdout=pipe,
            stderr=pipe,
            env=request["env"],
            bufsize=0,
            start_new_session=True,
        )
        assert self._client.stdout and self._client.stderr
        self._out = self._client.stdout.fileno()
        self._sinks = {self._out: sinks[0], self._client.stderr.fileno(): sinks[1]}
        self._remove = request["remove"]
        self._env = request["env"]
        self._mark = b"\1" + os.urandom(16).hex().encode()
        self._held = b""  # output that may be the beginning of the mark
        self.began = time.monotonic()
        self.has_ended = False
        self.started = False
        self.first_process: int | None = None  # its number here, if it can be seen
        self.peak = 0  # bytes, as the container's own kernel counts them

    def await_start(self) -> None:
        """What the engine says of a start that works is no output of the step."""
        line = b""
        said = b""
        errors = next(pipe for pipe in self._sinks if pipe != self._out)
        open_pipes = [self._out, errors]
        while open_pipes and not line.endswith(b"\n"):
            ready = select.select(open_pipes, [], [], START_SECONDS)[0]
            if not ready:
                said += b"the container did not start in time\n"
                break
            data = os.read(ready[-1], 2**16)
            if not data:
                open_pipes.remove(ready[-1])
            elif ready[-1] == errors:
                said += data
            else:
                line += data
        self.started = line.endswith(b"\n")
        if self.started:
            self.first_process = _first_process(line.decode(errors="replace").strip())
        else:
            self._sinks[errors].write(said)
            self.has_ended = True

    def release(self, script: str) -> None:
        assert self._client.stdin
        left = os.fsencode(script.replace("\n", "'\"$nl\"'")) + b"\n"  # a newline stands only inside quotes
        with suppress(BrokenPipeError):
            while left:
                left = left[self._client.stdin.write(left) :]
            self.began = time.monotonic()
            self._client.stdin.write(self._mark + b"\n")

    def descriptors(self) -> list[int]:
        return list(self._sinks)

    def attend(self, ready: list[int]) -> None:
        for pipe in self._sinks.keys() & ready:
            data = os.read(pipe, 2**16)
            if pipe == self._out and data:
                self._sinks[pipe].write(self._without_mark(data))
            elif data:
                self._sinks[pipe].write(data)
            else:
                self._sinks.pop(pipe).write(self._held if pipe == self._out else b"")
        if not self._sinks:
            self.has_ended = True

    def _without_mark(self, data: bytes) -> bytes:
        output, mark, rest = (self._held + data).partition(self._mark)
        if mark and len(rest) >= PEAK_DIGITS:
            self._held = b""
            self.peak = int(rest[:PEAK_DIGITS]) if rest[:PEAK_DIGITS].isdigit() else 0
            self.has_ended = not self._works_on()
            return output
        if mark:
            self._held = mark + rest
            return output
        start = output.rfind(b"\1", -len(self._mark))
        self._held = output[start:] if start >= 0 else b""
        return output[: len(output) - len(self._held)]

    def _works_on(self) -> bool:
        """A step that has found the mark out must not stop its own clock with it."""
        members = Family(self.first_process).faults() if self.first_process else {}
        return any(_ignores_death(pid) for pid in members)

    def end(self) -> int:
        """Returns the step's exit status, once nothing of the container is left."""
        assert self._client.stdin
        self._client.stdin.close()
        if not self.has_ended:
            for pid in Family(self.first_process).faults() if self.first_process else ():
                with suppress(OSError):
                    os.kill(pid, signal.SIGKILL)
        for _ in range(2):
            deadline = time.monotonic() + END_SECONDS
            while self._sinks and (left := deadline - time.monotonic()) > 0:
                self.attend(select.select(self.descriptors(), [], [], left)[0])
            if not self._sinks:
                break
            self._force()
        code = self._client.wait()
        return code if code >= 0 else 128 - code

    def _force(self) -> None:
        with suppress(OSError, subprocess.SubprocessError):
            if self._remove:
                subprocess.run(self._remove, env=self._env, capture_output=True, timeout=6 * END_SECONDS)
        with suppress(OSError):
            if self.first_process:
                os.kill(self.first_process, signal.SIGKILL)
        self._client.kill()


def _first_process(namespace: str) -> int | None:
    """Process 1 of the container, if that runs on this kernel."""
    names = os.listdir("/proc") if namespace and sys.platform == "linux" else []
    for pid in sorted(map(int, filter(str.isdigit, names)), reverse=True):
        with suppress(OSError), open(f"/proc/{pid}/status") as status:
            numbers = next((line.split()[1:] for line in status if line.startswith("NSpid:")), [])
            if len(numbers) > 1 and numbers[-1] == "1" and os.readlink(f"/proc/{pid}/ns/pid") == namespace:
                return pid
    return None


def _ignores_death(pid: int) -> bool:
    """Whether it is neither dead nor about to be."""
    with suppress(OSError), open(f"/proc/{pid}/status") as file:
        status = dict(line.split(":\t", 1) for line in file if ":\t" in line)
        pending = int(status["ShdPnd"], 16) | int(status["SigPnd"], 16)
        return "VmRSS" in status and not pending & 1 << signal.SIGKILL - 1
    return False


def supervise(request: "dict[str, Any]", sinks: list[Sink], disks: Disks) -> "tuple[dict[str, Any], Pauses]":
    container = Container(request, sinks)
    gauge = None
    try:
        container.await_start()
        pauses = Pauses(request["door"])
        if container.first_process:
            gauge = Gauge(Family(container.first_process), {})
        if container.started:
            container.release(request["script"])
        ended, seconds = watch(container, request, sinks, gauge, pauses, disks)
    finally:
        code = container.end()
    for sink in sinks:
        sink.close()
    if gauge:
        gauge.finish()
    peak = gauge.peak_mb if gauge else container.peak / MEGABYTE
    if not gauge and ended == "exit" and code == KILLED and peak >= 0.99 * request["memory_mb"]:
        ended = "memory"  # by the engine's own limit
    facts = {
        "ended": ended,
        "code": code,
        "seconds": seconds,
        "memory_mb": peak,
        "started": container.started,
    }
    return facts, pauses


def main() -> None:
    channel = open_channel()
    with suppress(ConnectionError, KeyboardInterrupt):
        for request, descriptors in requests(channel):
            disks = Disks(request["write"])
            facts, pauses = supervise(request, sinks_of(request, descriptors), disks)
            reply(channel, request, facts, pauses, disks)


if __name__ == "__main__":
    main()
