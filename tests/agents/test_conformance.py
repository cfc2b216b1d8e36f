"""What every agent that calls a model must do. The programs are real; the provider is scripted."""

import shlex
import subprocess
import sys
from dataclasses import asdict, replace

import pytest
from model_server import GEMINI_PRICE, KEY, Fail, Say, Shell, shell_then_say

from assay.errors import AssayError, BadInput
from assay.models import relay
from assay.text.transcript import read_transcript

pytestmark = pytest.mark.slow

# The least that a user's own agent might be: it runs what the model says.
OWN_AGENT = """
import json, os, subprocess, urllib.request
text = open(os.environ["ASSAY_BRIEF"]).read()
body = json.dumps({"model": "any", "messages": [{"role": "user", "content": text}]}).encode()
headers = {"Authorization": "Bearer " + os.environ["OPENAI_API_KEY"]}
request = urllib.request.Request(os.environ["OPENAI_BASE_URL"] + "/chat/completions", body, headers)
subprocess.run(json.load(urllib.request.urlopen(request))["choices"][0]["message"]["content"], shell=True)
"""
AGENTS = {
    "claude": {"agent": "claude", "model": "claude-sonnet-5-5"},
    "codex": {"agent": "codex", "model": "openai:gpt-6.1-sol"},
    "gemini": {"agent": "gemini", "model": "gemini-2.5-pro", "price": GEMINI_PRICE},
    "opencode": {"agent": "opencode", "model": "anthropic:claude-sonnet-5-5"},
    "pi": {"agent": "pi", "model": "openai:gpt-6.1-sol"},
    "command": {"command": shlex.join([sys.executable, "-c", OWN_AGENT]), "model": "openai:gpt-6.1-sol"},
    "anthropic": {"model": "anthropic:claude-sonnet-5-5"},
    "openai": {"model": "openai:gpt-6.1-sol"},
}
MORE_PROGRAMS = [pytest.param(name, marks=pytest.mark.thorough) for name in ("gemini", "opencode", "pi")]
PROGRAMS = ["claude", "codex", *MORE_PROGRAMS]
SANDBOXED = [*PROGRAMS, "command"]
EDIT, SUMMARY = "echo 'x = 2' > x.py", "Set x to 2"


@pytest.fixture(params=[*SANDBOXED, "anthropic", "openai"])
def spec(request, on_path):
    program = AGENTS[request.param].get("agent")
    if program:
        on_path(program)
    return AGENTS[request.param]


def doing(spec, command=EDIT):
    """The replies that have this agent make the edit."""
    if "agent" in spec:
        return shell_then_say(command, f"All done.\n{SUMMARY}")
    if "command" in spec:
        return Say(f"{command}; echo {SUMMARY}")
    return Say(f"{SUMMARY}\nx.py\n<<<<<<< SEARCH\nx = 1\n=======\nx = 2\n>>>>>>> REPLACE")


def test_it_edits_despite_passing_failures_and_is_charged_what_was_served(desk, spec):
    server = desk.serve(Fail(429), Fail(503), doing(spec))
    brief = "--help 'Raise' $(touch made) `x`."
    work = desk.hire(**spec, usd=5, effort="high").work(desk.assign(brief=brief))
    assert (work.ended, work.summary, desk.read()) == ("done", SUMMARY, "x = 2\n"), work
    assert SUMMARY in work.transcript
    if "agent" in spec:
        turns = [turn for turn in read_transcript(work.transcript) if turn.kind in ("call", "said")]
        assert [turn.kind for turn in turns] == ["call", "said"]
        assert "x.py" in turns[0].text and SUMMARY in turns[1].text
    assert brief in server.seen[0].text and not (desk.folder / "made").exists()
    assert desk.charged == pytest.approx(server.usd) == desk.wallet.spent
    assert server.usd > 0 and (
        '"high"' in server.seen[-1].text or '"thinkingBudget": 24576' in server.seen[-1].text
    )
    assert [call.status for call in desk.settled[:3]] == ["failed", "failed", "ok"]
    assert {(call.model, call.effort) for call in desk.records} == {(spec["model"].split(":")[-1], "high")}


@pytest.mark.parametrize("spec", SANDBOXED, indirect=True)
def test_its_commands_cannot_read_the_key(desk, spec, sandbox):
    # It stands for Assay started with the key, which a variable set during a test does not show.
    holder = desk.stack.enter_context(subprocess.Popen(["cat"], stdin=subprocess.PIPE, env={"KEY": KEY}))
    look = f'env > seen; cat /proc/{holder.pid}/environ >> seen; grep -rl scripted-k3[y] ~ "$TMPDIR" > files'
    server = desk.serve(doing(spec, f"{look}; {EDIT}"))
    work = desk.hire(sandbox, **spec).work(desk.assign())
    assert (work.ended, desk.read()) == ("done", "x = 2\n"), work
    seen = (desk.folder / "seen").read_bytes()
    assert b"ASSAY_TRY=1" in seen and KEY.encode() not in seen
    assert desk.read("files") == ""
    assert desk.charged == pytest.approx(server.usd)


def test_an_empty_wallet_ends_the_work_before_any_call(desk, spec):
    server = desk.serve(doing(spec))
    work = desk.hire(**spec, usd=0.001).work(desk.assign())
    assert (work.ended, server.seen, desk.records) == ("budget", [], [])
    assert "$0.0010 of `usd` is left" in work.reason


def test_a_bad_key_is_an_error_at_once(desk, spec):
    server = desk.serve(doing(spec), key="another-key")
    with pytest.raises(AssayError, match=r"401: Incorrect API key.*check the key in \w+_API_KEY") as error:
        desk.hire(**spec).work(desk.assign())
    assert len(server.seen) == 1 and desk.charged == 0
    assert KEY not in f"{error.value}{[asdict(call) for call in desk.records]}"


@pytest.mark.slow
@pytest.mark.thorough
def test_a_provider_that_keeps_failing_is_unavailable(desk, spec):
    server = desk.serve(Fail(500))
    work = desk.hire(**spec, usd=5).work(desk.assign())
    assert (work.ended, len(server.seen), desk.charged) == ("unavailable", 6, 0)
    assert "status 500" in work.reason


def test_a_cut_reply_is_asked_for_again_and_charged_about_what_it_used(desk, spec):
    server = desk.serve(Say("half", broken="cut"), doing(spec))
    agent = desk.hire(**spec, usd=50)
    work = agent.work(desk.assign())
    if spec.get("agent") == "gemini":  # it does not ask again by itself, so the job does
        assert work.ended == "unavailable"
        work = agent.work(desk.assign())
    assert (work.ended, desk.read()) == ("done", "x = 2\n"), work
    cut = desk.settled[0]
    assert (cut.status, cut.basis) == ("cut", "estimate") and 0 < cut.usd < 0.1
    assert desk.charged == pytest.approx(server.usd + cut.usd)


def test_a_refusal_inside_a_stream_is_retried_unseen_and_costs_nothing(desk, spec):
    refused = Say("", broken="refused")
    server = desk.serve(*[refused] * 5, doing(spec))
    work = desk.hire(**spec, usd=5).work(desk.assign())
    assert (work.ended, desk.charged) == ("done", pytest.approx(server.usd)), work


@pytest.mark.thorough
def test_time_that_runs_out_during_retries_is_no_timeout(desk, spec):
    desk.serve(Fail(529, "Overloaded", {"Retry-After": "15"}))
    work = desk.hire(**spec).work(desk.assign(seconds=6 if "agent" in spec else 2))
    assert work.ended == "unavailable" and "Overloaded" in work.reason


@pytest.mark.thorough
@pytest.mark.parametrize("spec", SANDBOXED, indirect=True)
def test_a_program_is_held_through_an_outage_that_outlasts_its_time(desk, spec):
    server = desk.serve(Fail(429, headers={"Retry-After": "9"}), doing(spec))
    assignment = replace(desk.assign(seconds=8), outages=desk.outages())
    desk.monkeypatch.setattr(relay, "LONGEST_PAUSE", 1)
    work = desk.hire(**spec).work(assignment)
    assert (work.ended, desk.read(), desk.ledger.count("wait")) == ("done", "x = 2\n", 1), work
    assert assignment.clock.seconds_lost > 8 and server.seen[0].body == server.seen[1].body


def test_it_is_stopped_at_its_time_limit(desk, spec):
    desk.serve(Say("late", delay=60))
    work = desk.hire(**spec).work(desk.assign(seconds=0.3))
    assert work.ended == "timeout" and "timed out" in work.reason


def test_a_limit_needs_a_price(desk, spec):
    desk.serve(doing(spec))
    provider = {"claude": "anthropic", "gemini": "google"}.get(spec["model"].split(":")[-1][:6], "openai")
    with pytest.raises(BadInput, match=r"price of 'home-made'.*price = "):
        desk.hire(**spec | {"model": f"{provider}:home-made", "price": None}, usd=5)


def test_a_provider_needs_its_key(desk, spec):
    with pytest.raises(BadInput, match="_API_KEY is not set"):
        desk.hire(**spec)


@pytest.mark.parametrize("spec", PROGRAMS, indirect=True)
def test_an_agent_that_never_stops_is_stopped_under_the_cap_with_its_edits(desk, spec):
    server = desk.serve(lambda seen: Shell(f"{EDIT} # {seen.tool_results}", output=None))
    work = desk.hire(**spec, usd=0.25).work(desk.assign())
    assert (work.ended, desk.read()) == ("budget", "x = 2\n"), work
    assert len(server.served) > 1 and 0.1 < desk.charged <= 0.25


@pytest.mark.parametrize("spec", ["claude", "codex"], indirect=True)
def test_a_program_may_choose_its_own_model_under_a_limit(desk, spec):
    server = desk.serve(doing(spec))
    work = desk.hire(agent=spec["agent"], usd=50).work(desk.assign())
    assert (work.ended, desk.read()) == ("done", "x = 2\n"), work
    assert [call.model for call in desk.settled] == [model for model, _, _ in server.served]


def test_claude_resolves_its_own_aliases(desk, on_path):
    on_path("claude")
    desk.serve(Say("Nothing to do"))
    assert desk.hire(agent="claude", model="haiku").work(desk.assign()).ended == "done"
    assert desk.settled[0].model.startswith("claude-haiku-")


@pytest.mark.parametrize("program", ["claude", "codex"])
def test_a_missing_program_says_how_to_install_it(desk, program, sandbox, monkeypatch):
    monkeypatch.setenv("PATH", str(desk.root))
    with pytest.raises(BadInput, match=f"no `{program}` on PATH.*npm install"):
        desk.hire(sandbox, agent=program)
