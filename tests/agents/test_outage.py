"""A command that calls a model is not blamed for its provider, and is not excused by it either."""

import json
import shlex
import sys
from dataclasses import replace

import pytest
from model_server import Fail, Say

from assay.agents import AgentSpec
from assay.agents.claude import Claude

CALL = """
import contextlib, os, urllib.request
headers = {"x-api-key": os.environ["OPENAI_API_KEY"]}
request = urllib.request.Request(os.environ["OPENAI_BASE_URL"] + "/chat/completions", b'{"stream": true}', headers)
with contextlib.suppress(Exception):
    urllib.request.urlopen(request).read()
"""
CUT = Say("half", broken="cut", delay=0.05)


def hire(desk, then):
    return desk.hire(
        command=f"{shlex.join([sys.executable, '-c', CALL])}; {then}", model="openai:gpt-6.1-sol"
    )


@pytest.mark.parametrize(
    ("reply", "then", "ended"),
    [
        (CUT, "touch log.txt", "unavailable"),
        (CUT, "false", "unavailable"),
        (CUT, "echo 'x = 2' > x.py", "done"),
        (Say("ok"), "false", "crash"),
    ],
)
def test_a_failure_that_a_command_ignores(desk, reply, then, ended):
    desk.serve(reply)
    assert hire(desk, then).work(desk.assign()).ended == ended


@pytest.mark.parametrize(
    ("limit", "resets"),
    [
        ({"status": "rejected", "overageStatus": "rejected"}, True),
        ({"status": "allowed", "overageStatus": "rejected"}, False),
        ({"status": "rejected", "overageStatus": "allowed"}, False),
    ],
)
def test_only_a_limit_that_stops_claude_is_waited_for(on_path, limit, resets):
    on_path("claude")
    event = {"type": "rate_limit_event", "rate_limit_info": limit | {"resetsAt": 1778565600}}
    fault = Claude(AgentSpec(agent="claude")).report(json.dumps(event)).fault
    assert (fault and fault.retry_at) == (1778565600 if resets else None)


def test_a_held_command_still_times_out_on_its_own_clock(desk):
    desk.serve(Fail(503), Say("ok"))
    work = hire(desk, "sleep 60").work(replace(desk.assign(seconds=1.5), outages=desk.outages()))
    assert (work.ended, work.reason) == ("timeout", "timed out after 1.5 s")


def test_a_command_is_held_no_longer_than_its_job_can_wait(desk):
    desk.serve(Fail(429, headers={"Retry-After": "7200"}))
    work = hire(desk, "true").work(replace(desk.assign(), outages=desk.outages()))
    assert work.ended == "unavailable" and "`time`" in work.reason and work.retry_at
