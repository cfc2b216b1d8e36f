import time

import pytest

from assay.core import outages as module
from assay.core.clock import WorkClock
from assay.core.ledger import Ledger
from assay.core.outages import Outages, describe_wait, waiting
from assay.errors import Unavailable
from assay.progress import Progress
from assay.secrets import Secrets


class Clock:
    """Stands in for the `time` module, and passes only by sleeping."""

    localtime = staticmethod(time.localtime)
    strftime = staticmethod(time.strftime)

    def __init__(self):
        self.now = round(time.time())

    def time(self):
        return self.now

    monotonic = time

    def sleep(self, seconds):
        self.now += seconds


@pytest.fixture
def clock(monkeypatch):
    clock = Clock()
    monkeypatch.setattr(module, "time", clock)
    monkeypatch.setattr("assay.core.clock.time", clock)
    return clock


@pytest.fixture
def ledger(tmp_path):
    with Ledger(tmp_path, Secrets()) as ledger:
        yield ledger


def test_pauses_grow_to_five_minutes_and_end_after_twelve_hours(ledger, clock):
    outages = Outages(ledger, Progress())
    pauses = []
    with pytest.raises(Unavailable, match=r"Overloaded\. .*12 hours"):
        while True:
            pauses.append(outages.postpone("Overloaded") - clock.now)
            clock.sleep(pauses[-1])
    assert (pauses[0], pauses[-1]) == (3, 300) and pauses == sorted(pauses)
    assert 11.9 < sum(pauses) / 3600 <= 12
    outages.clear()
    assert outages.postpone("Overloaded") == clock.now + 3


def test_workers_that_fail_together_share_one_wait(ledger, clock):
    outages = Outages(ledger, Progress())
    assert len({outages.postpone("Overloaded") for _ in range(8)}) == ledger.count("wait") == 1


def test_a_named_time_is_followed_as_far_as_the_budget_goes(ledger, clock):
    outages = Outages(ledger, Progress(), lambda: 20 * 3600)
    assert outages.postpone("limit", clock.now + 15 * 3600) == clock.now + 15 * 3600
    assert outages.postpone("limit", clock.now - 60) == clock.now + 3
    with pytest.raises(Unavailable, match=r"weekly limit.*`time`"):
        outages.postpone("weekly limit", clock.now + 21 * 3600)


def test_status_shows_a_wait_only_while_it_lasts(tmp_path, clock):
    with Ledger(tmp_path, Secrets()) as ledger:
        outages = Outages(ledger, Progress())
        outages.wait("Overloaded")
        assert waiting(ledger) is None
        until = outages.postpone("limit", clock.now + 600)
        assert waiting(ledger) == {"reason": "limit", "until": until}
        assert time.strftime("%H:%M", time.localtime(until)) in describe_wait(waiting(ledger))
    with Ledger(tmp_path) as ledger:
        assert waiting(ledger) is None
    with Ledger(tmp_path, Secrets()) as ledger:
        ledger.add("session", {})
        assert waiting(ledger) is None


def test_a_budget_that_stands_still_bounds_one_outage(ledger, clock):
    outages = Outages(ledger, Progress(), lambda: 60)
    began = clock.now
    with pytest.raises(Unavailable):
        while True:
            outages.wait("Overloaded")
    assert 30 < clock.now - began <= 60


def test_a_work_clock_loses_overlapping_time_once_and_never_goes_back(clock):
    work = WorkClock()
    began = clock.now
    clock.sleep(10)
    assert work.seconds == 10
    work.stop("one call", began + 6)
    work.stop("another", began + 8)
    clock.sleep(100)
    work.start("one call")
    work.start("another")
    assert (work.seconds, work.seconds_lost) == (10, 104)
    clock.sleep(5)
    assert work.seconds == 11
