"""Holding a running step to its limits, and hearing Assay's requests. It needs only the standard library.

Requests and replies are JSON lines on the socket at descriptor 0. A request comes with descriptors for the step's
standard output and error and, under Landlock, for its ruleset.
"""

import json
import os
import select
import signal
import socket
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any, Protocol

    from assay.sandbox.supervisor.memory import Gauge
    from assay.sandbox.supervisor.watches import Disks, Pauses

    class Watchable(Protocol):
        began: float
        has_ended: bool

        def descriptors(self) -> list[int]:
            """Those on which something may come."""

        def attend(self, ready: list[int]) -> None: ...


MEGABYTE = 2**20
LOOK_SECONDS = 0.25  # at most, between two looks
SEGMENT = 8 * MEGABYTE  # of a log
# At a shutdown, a step may get its signal before Assay does. Its end is reported only if Assay outlasts this.
SETTLE_SECONDS = 2
SHUT_DOWN = (128 + signal.SIGTERM, 128 + signal.SIGHUP, 128 + signal.SIGKILL)


class Sink:
    """Takes one of a step's two outputs. With a log, all of it goes there, and only its end is handed back."""

    def __init__(self, descriptor: int, log: str | None, suffix: str) -> None:
        self.counted = 0  # against the limit on output
        self._descriptor = descriptor
        self._log = log
        self._suffix = suffix
        self._segments = 0
        self._end = bytearray()
        self._in_segment = 0

    def write(self, data: bytes) -> None:
        if not self._log:
            self.counted += os.write(self._descriptor, data)
            return
        self._end += data
        if len(self._end) > 2 * SEGMENT:
            del self._end[: -SEGMENT - 1]
            del self._end[: self._end.find(b"\n") + 1]
        if self._in_segment >= SEGMENT:
            # A segment ends with a line, unless that has no end in sight.
            line, end, rest = data.partition(b"\n")
            if end or self._in_segment >= 2 * SEGMENT:
                self._append(line + end)
                self._segments += 1
                self._in_segment = 0
                data = rest
        self._append(data)

    def _append(self, data: bytes) -> None:
        try:
            with open(f"{self._log}/{self._segments:06}.{self._suffix}", "ab") as segment:
                self._in_segment += segment.write(data)
        except OSError:  # a full disk, for which the step is stopped anyway
            pass

    def close(self) -> None:
        if self._end:
            os.write(self._descriptor, self._end)


def sinks_of(request: "dict[str, Any]", descriptors: list[int]) -> list[Sink]:
    return [Sink(descriptors[0], request["log"], "out"), Sink(descriptors[1], request["log"], "err")]


def watch(
    step: "Watchable",
    request: "dict[str, Any]",
    sinks: list[Sink],
    gauge: "Gauge | None",
    pauses: "Pauses",
    disks: "Disks",
) -> tuple[str, float]:
    """Returns when the step has ended or must be: why, and after how many seconds."""
    deadline = step.began + request["seconds"]
    while True:
        asleep = time.monotonic()
        look = min(LOOK_SECONDS, gauge.due - asleep) if gauge else LOOK_SECONDS
        wait = max(0, min(deadline + pauses.lost - asleep, look))
        ready = select.select([0, *step.descriptors()], [], [], wait)[0]
        now = time.monotonic()
        pauses.look(now, overslept=now - asleep - wait)
        step.attend(ready)
        if gauge and now >= gauge.due and not step.has_ended:
            gauge.look()
        reached = {
            "output": sum(sink.counted for sink in sinks) > request["output_mb"] * MEGABYTE,
            "memory": gauge is not None and gauge.peak_mb > request["memory_mb"],
            "disk": disks.are_full(),
            "exit": step.has_ended,
            "stopped": 0 in ready or request["stopped"],  # Assay asked for it, or died
            "timeout": now >= deadline + pauses.lost,
        }
        for name in reached:
            if reached[name]:
                return name, max(0, now - step.began - pauses.lost)


def reply(
    channel: socket.socket,
    request: "dict[str, Any]",
    facts: "dict[str, Any]",
    pauses: "Pauses",
    disks: "Disks",
) -> None:
    if facts["memory_mb"] > request["memory_mb"]:
        facts["ended"] = "memory"
    if facts["ended"] == "exit" and facts["code"] in SHUT_DOWN:
        select.select([0], [], [], SETTLE_SECONDS)
    channel.sendall(
        json.dumps(facts | {"paused": pauses.seen, "shortage": disks.shortage()}).encode() + b"\n"
    )


def open_channel() -> socket.socket:
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)  # if Assay's parent ignored it, every status would be lost
    for polite in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(polite, signal.default_int_handler)  # so that the step is ended first
    return socket.socket(fileno=0)


def requests(channel: socket.socket) -> "Iterator[tuple[dict[str, Any], list[int]]]":
    line = b""
    descriptors: list[int] = []
    while (received := socket.recv_fds(channel, 2**16, 3))[0]:
        # A bare newline is a request to stop a step that has ended since.
        line = (line + received[0]).lstrip()
        descriptors = descriptors + received[1]
        if b"\n" in line:
            for descriptor in descriptors:
                os.set_inheritable(descriptor, False)
            yield json.loads(line) | {"stopped": line.endswith(b"\n\n")}, descriptors
            for descriptor in descriptors:
                os.close(descriptor)
            line = b""
            descriptors = []
