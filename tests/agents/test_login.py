"""Login mode, with made-up logins in a temporary home."""

import json
import time
from dataclasses import replace
from pathlib import Path

import pytest
from model_server import KEY, Fail, Say, Shell, shell_then_say

from assay.errors import AssayError, BadInput, Denied
from assay.sandbox import open_sandbox

CLAUDE = {"accessToken": KEY, "expiresAt": 4 * 10**12, "scopes": ["user:inference"]}
LOGINS = {
    "claude": (
        ".claude/.credentials.json",
        {"claudeAiOauth": CLAUDE, "mcpOAuth": {"mail": "not-for-agents"}},
    ),
    "codex": (".codex/auth.json", {"OPENAI_API_KEY": KEY}),
}
MODELS = {"claude": "claude-sonnet-5-5", "codex": "gpt-6.1-sol"}


class OnlyThisServer:
    """Login mode asks for the network. It gets the scripted server alone, so no provider can be reached."""

    def __init__(self, sandbox, server):
        self.sandbox = sandbox
        self.server = server

    def start(self, step):
        assert step.network
        env = {name: value for name, value in step.env.items() if not name.lower().endswith("_proxy")}
        return self.sandbox.start(replace(step, network=False, door=self.server.door, env=env))


@pytest.fixture(params=LOGINS)
def program(request, on_path, desk, monkeypatch):
    on_path(request.param)
    monkeypatch.setenv("HOME", str(desk.root / "user"))
    return request.param


def hire(desk, program, server, usd=None, **spec):
    name, login = LOGINS[program]
    file = Path.home() / name
    file.parent.mkdir(parents=True)
    file.write_text(json.dumps(login))
    file.with_name("history.jsonl").write_text("not-for-agents")
    sandbox = OnlyThisServer(desk.stack.enter_context(open_sandbox()), server)
    return desk.hire(
        sandbox, usd, agent=program, login=True, model=MODELS[program], base_url=f"{server.url}/v1", **spec
    )


def test_a_login_does_not_go_to_an_address_that_only_the_task_names(desk, program):
    server = desk.serve(Say("Done"))
    desk.monkeypatch.delenv("ANTHROPIC_BASE_URL")
    desk.monkeypatch.delenv("OPENAI_BASE_URL")
    with pytest.raises(BadInput, match=r"would send your login.*`key_env`"):
        hire(desk, program, server)
    assert not server.seen


def test_key_env_takes_the_place_of_the_login(desk, program):
    own = "unshaped0key0value"
    server = desk.serve(shell_then_say(f'cat "$HOME/{LOGINS[program][0]}" > found; true', "Done"), key=own)
    desk.monkeypatch.setenv("THEIR_SERVER", own)
    work = hire(desk, program, server, key_env="THEIR_SERVER").work(desk.assign())
    assert (work.ended, desk.read("found")) == ("done", "")
    assert not any(KEY in str(seen.headers) for seen in server.seen)
    assert desk.secrets.find(own)


def test_it_gets_its_login_alone_and_is_charged_what_it_reports(desk, program):
    command = 'grep -rl not-for-agent[s] "$HOME" > found; echo "x = 2" > x.py'
    server = desk.serve(shell_then_say(command, "Set x to 2"))
    work = hire(desk, program, server, usd=5).work(desk.assign())
    assert (work.ended, work.summary, desk.read(), desk.read("found")) == (
        "done",
        "Set x to 2",
        "x = 2\n",
        "",
    )
    assert [(call.basis, call.model) for call in desk.records] == [("reported", MODELS[program])]
    assert desk.charged == pytest.approx(server.usd) == desk.wallet.spent
    assert desk.secrets.find(f"a leak of {KEY}") == {KEY}


def test_a_spent_wallet_stops_the_next_try(desk, program):
    server = desk.serve(Say("Looked"))
    agent = hire(desk, program, server, usd=0.001)
    agent.work(desk.assign())
    assert (agent.work(desk.assign()).ended, len(server.served)) == ("budget", 1)


@pytest.mark.parametrize("program", ["claude"], indirect=True)
def test_claude_stops_itself_once_past_the_limit(desk, program):
    server = desk.serve(Shell("true"))
    assert hire(desk, program, server, usd=0.005).work(desk.assign()).ended == "budget"
    assert desk.charged == pytest.approx(server.usd)


@pytest.mark.parametrize("program", ["codex"], indirect=True)
def test_a_renewed_login_serves_later_tries_but_the_users_file_is_untouched(desk, program):
    renewed = json.dumps({"OPENAI_API_KEY": "renewed-login-1"})
    server = desk.serve(Shell(f"echo '{renewed}' > ~/.codex/auth.json"), Say("Done"), key=None)
    agent = hire(desk, program, server)
    agent.work(desk.assign())
    agent.work(desk.assign())
    assert server.seen[-1].headers["Authorization"] == "Bearer renewed-login-1"
    assert KEY in (Path.home() / ".codex/auth.json").read_text()
    assert desk.secrets.find("renewed-login-1")


def test_a_rejected_login_is_an_error(desk, program):
    server = desk.serve(Fail(401, "expired", {"x-should-retry": "false"}))
    with pytest.raises(AssayError, match="could not use its login"):
        hire(desk, program, server).work(desk.assign())


def test_a_missing_login_says_how_to_get_one(desk, program):
    with pytest.raises(BadInput, match=f"no login there; run `{program} .*login`"):
        desk.hire(agent=program, login=True)


RESET = int(time.time()) + 7200
FINAL = {"x-should-retry": "false"}  # spares Claude Code's minutes of retries
SUBSCRIPTION = {
    "anthropic-ratelimit-unified-status": "rejected",
    "anthropic-ratelimit-unified-reset": str(RESET),
    "anthropic-ratelimit-unified-representative-claim": "five_hour",
}


def failed_stream(code):
    return Say("", broken="refused", error={"code": code, "message": "Sorry."})


@pytest.mark.slow
@pytest.mark.parametrize(
    ("program", "reply", "words", "resets"),
    [
        ("claude", Fail(429, "Limited", SUBSCRIPTION, {"type": "rate_limit_error"}), "limit", True),
        ("claude", Fail(500, "Internal server error", FINAL), "500", False),
        ("codex", Fail(429, fields={"type": "usage_limit_reached", "resets_at": RESET}), "usage limit", True),
        ("codex", failed_stream("server_is_overloaded"), "at capacity", False),
        ("codex", Say("half", broken="cut"), "stream", False),
    ],
    indirect=["program"],
)
def test_a_fault_that_passes_is_no_crash(desk, program, reply, words, resets):
    work = hire(desk, program, desk.serve(reply)).work(desk.assign())
    assert work.ended == "unavailable" and words in work.reason, work
    assert work.retry_at == (pytest.approx(RESET, abs=60) if resets else None)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("program", "reply", "fix"),
    [
        ("claude", Fail(400, "Your credit balance is too low to access the Anthropic API."), "add credit"),
        ("claude", Fail(400, "You have reached your specified API usage limits."), "spend limit"),
        ("claude", Fail(404, "model: x", fields={"type": "not_found_error"}), "check `model`"),
        ("codex", failed_stream("insufficient_quota"), "add credit"),
        ("codex", Fail(400, "The 'x' model is not supported with a ChatGPT account."), "check `model`"),
    ],
    indirect=["program"],
)
def test_a_fault_that_lasts_is_named_with_its_fix(desk, program, reply, fix):
    with pytest.raises(Denied, match=fix):
        hire(desk, program, desk.serve(reply)).work(desk.assign())


@pytest.mark.slow
def test_a_request_that_is_at_fault_is_a_crash(desk, program):
    server = desk.serve(Fail(400, "messages: field required", fields={"type": "invalid_request_error"}))
    assert hire(desk, program, server).work(desk.assign()).ended == "crash"


@pytest.mark.slow
@pytest.mark.thorough
@pytest.mark.parametrize("program", ["claude"], indirect=True)
def test_time_that_runs_out_in_its_own_retries_is_no_timeout(desk, program):
    server = desk.serve(Fail(529, "Overloaded", {"Retry-After": "30"}))
    assignment = desk.assign(seconds=8)
    assert hire(desk, program, server).work(assignment).ended == "unavailable"
    assert assignment.clock.seconds_lost > 0


@pytest.mark.parametrize("program", ["codex"], indirect=True)
def test_it_can_read_a_certificate_under_the_home_folder(desk, program, monkeypatch):
    server = desk.serve(shell_then_say('cat "$NODE_EXTRA_CA_CERTS" > seen', "Done"))
    agent = hire(desk, program, server)
    (Path.home() / "company.pem").write_text("an authority")
    monkeypatch.setenv("NODE_EXTRA_CA_CERTS", str(Path.home() / "company.pem"))
    agent.work(desk.assign())
    assert desk.read("seen") == "an authority"
