"""Requests that take long. Each outlives the agent that made it, and its result is kept in the ledger."""

import threading
from collections.abc import Callable, Iterator
from typing import NamedTuple

from msgspec import structs

from assay.agents.tool.request_socket import ToolRefused, ToolReply
from assay.shadow.events import Answered, Collected, Requested
from assay.shadow.running.run import OpenRun

AT_ONCE = 8


class BackgroundRequest(NamedTuple):
    number: int
    event: int
    called_off: Callable[[], bool]


Work = Callable[[BackgroundRequest], ToolReply]


class BackgroundRequests:
    def __init__(self, run: OpenRun) -> None:
        self._run = run
        self._going = run.under_way
        self._stopped: set[int] = set()

    def start(self, request: Requested, work: Work) -> int:
        with self._run.host.lock:
            if self._run.over():
                raise ToolRefused("the run is over")
            if len(self._going) >= AT_ONCE:
                raise ToolRefused(
                    f"{AT_ONCE} requests are under way; `lab wait` for one of {list(self._going)}"
                )
            number = len(self._run.course.all(Requested)) + 1
            event = self._run.add(structs.replace(request, number=number))
            self._going[number] = threading.Thread(target=self._see_to, args=(number, event.event_id, work))
            self._going[number].start()
        return number

    def _see_to(self, number: int, event: int, work: Work) -> None:
        with self._run.minding():
            try:
                reply = work(
                    BackgroundRequest(number, event, lambda: self._run.over() or number in self._stopped)
                )
            except ToolRefused as refusal:
                reply = ToolReply(f"lab: {refusal}", 2, aside=True)
            self._run.add(Answered(number, not reply.status, reply.aside), {"reply": reply.text})
        with self._run.host.lock:
            del self._going[number]

    def stop(self, number: int) -> None:
        if number not in self._going or self._run.course.all(Requested)[number - 1].tool not in (
            "run",
            "helper",
        ):
            raise ToolRefused(f"request {number} is no experiment or helper that is under way")
        self._stopped.add(number)
        self._run.add(Collected([number]))

    def wait(self, number: int, called_off: Callable[[], bool]) -> Iterator[ToolReply]:
        course = self._run.course
        ledger = self._run.host.job.ledger
        while thread := self._going.get(number):
            thread.join(0.1)
            if called_off():
                return
        result = next((each for each in reversed(course.all(Answered)) if each.number == number), None)
        if not 0 < number <= len(course.all(Requested)):
            raise ToolRefused(f"there is no request {number}")
        self._run.add(Collected([number]))
        if result is None:
            raise ToolRefused(f"request {number} was lost in a restart")
        with ledger.together():
            text = ledger.attachment(result.event_id, "reply").decode()
        yield ToolReply(text, 0 if result.ok else 1, result.aside)

    def join(self) -> None:
        """Call it once the run is over."""
        with self._run.host.lock:
            threads = list(self._going.values())
        for thread in threads:
            thread.join()
