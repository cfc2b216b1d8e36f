"""Login mode, with made-up logins in a temporary home."""

import json
from dataclasses import replace
from pathlib import Path

import pytest
from model_server import KEY, Fail, Say, Shell, shell_then_say

from assay.errors import AssayError, BadInput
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
        self.sandbox, self.server = sandbox, server

    def start(self, step):
        assert step.network
        env = {name: value for name, value in step.env.items() if not name.lower().endswith("_proxy")}
        return self.sandbox.start(replace(step, network=False, door=self.server.door, env=env))


@pytest.fixture(params=LOGINS)
def program(request, on_path, desk, monkeypatch):
    on_path(request.param)
    monkeypatch.setenv("HOME", str(desk.root / "user"))
    return request.param


def hire(desk, program, server, usd=None):
    name, login = LOGINS[program]
    file = Path.home() / name
    file.parent.mkdir(parents=True)
    file.write_text(json.dumps(login))
    file.with_name("history.jsonl").write_text("not-for-agents")
    sandbox = OnlyThisServer(desk.stack.enter_context(open_sandbox()), server)
    return desk.hire(
        sandbox, usd, agent=program, login=True, model=MODELS[program], base_url=f"{server.url}/v1"
    )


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
