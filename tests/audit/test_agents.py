"""What an audit's agents see, and what is made of what they leave."""

import shlex
import signal
import subprocess
import sys

import pytest
from audits import CLAIMS, answers, experiment
from model_server import Fail, ModelServer, Say, shell_then_say
from support import eventually, toml

from assay.core import outages
from assay.core.ledger import Ledger


def writing(registration):
    return f"printf %s {shlex.quote(toml(registration))} > claim.toml"


REASONED = experiment(1, tolerance_reason="Sampling error.")
REGISTERS = Say(f"A test.\nclaim.toml\n```\n{toml(REASONED)}```")


def and_reads(work):
    """The same server answers the reader's turn."""

    def reply(seen):
        if "You did not write it" in seen.text:
            return answers(seen)
        return work(seen) if callable(work) else work

    return reply


def transcripts(audit):
    with Ledger(audit.folder) as ledger:
        return [ledger.attachment(turn.id, "transcript").decode() for turn in ledger.events("turn")]


@pytest.fixture
def one(audit):
    return audit.write("claims.txt", CLAIMS[0])


def test_an_agent_is_told_why_it_failed_and_may_try_again(one):
    script = f'if grep -q "no such tool" $ASSAY_BRIEF; then {writing(experiment(1))}; '
    script += f"else {writing(experiment(1, 'echo no such tool; exit 4'))}; fi"
    claim = (
        one.write("agent/work.sh", script).set(agent={"command": "sh agent/work.sh"}).run().read().claim(1)
    )
    assert (claim["verdict"], claim["registrations"]) == ("verified", 2)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("command", "turns", "reason"),
    [
        ("echo It needs a cluster.", 1, "It needs a cluster"),
        ("echo 'verdict = \"verified\"' > claim.toml", 2, "unknown key `verdict`"),
        ("ln -s /etc/passwd claim.toml", 2, "not a plain file"),
        ("mkfifo claim.toml", 2, "not a plain file"),
        (f"{writing(experiment(1))}; truncate -s 1G big", 2, "past the limit"),
        (f"{writing(experiment(1))}; echo hf_{'a1' * 20} > key.txt", 2, "holds a key"),
        (writing(experiment(2)), 2, "the list has 1"),
    ],
)
def test_what_cannot_be_registered_is_recorded_with_its_cause(one, command, turns, reason):
    claim = one.set(agent={"command": command}).run().run().claim(1)
    assert claim["verdict"] == "inconclusive" and reason in claim["reason"]
    assert len(transcripts(one)) == turns


def test_the_clean_room_has_the_paper_and_claims_but_no_earlier_work(audit, backend):
    look = f"cat $ASSAY_BRIEF paper/source.txt; ls -R . {audit.folder}/ours {audit.folder}/.assay; true"
    audit.register("ours", experiment(2, setting="A telltale.")).write("ours/script.py", "")
    audit.set(cleanroom={"command": look.replace(" . ", " ./ ")}, sandbox={"read": ["."]}).run(
        "--sandbox", backend
    )
    (seen,) = transcripts(audit)
    assert all(claim in seen for claim in CLAIMS) and "We define the risk" in seen
    assert not any(word in seen for word in ("telltale", "script.py", "ledger.sqlite", "0.33"))


@pytest.mark.parametrize("keys", [{"check": "no-such-tool"}, {"agent": {"command": "no-such-tool --work"}}])
def test_a_missing_tool_shows_before_anything_is_spent(one, keys):
    refusal = one.set(**{"agent": {"command": "true"}} | keys).assay("run", code=2).err
    assert "in the agent's sandbox" in refusal and "no-such-tool" in refusal and not transcripts(one)


def test_more_claims_than_a_logbook_holds_are_refused_before_the_agent_works(audit):
    audit.write("claims.txt", "\n".join(f"{'x' * 9000} {letter}" for letter in "abcdefghijklmn"))
    assert "fewer claims" in audit.set(agent={"command": "true"}).assay("run", code=1).err
    assert not transcripts(audit)


def test_claude_code_checks_and_registers_a_test_and_a_fresh_turn_reads_it(one, on_path, monkeypatch, home):
    on_path("claude")
    work = shell_then_say(f"{writing(REASONED)}; assay audit check", "Registered.")
    with ModelServer(and_reads(work)) as server:
        for name, value in server.env.items():
            monkeypatch.setenv(name, value)
        one.set(agent={"agent": "claude", "model": "claude-sonnet-5-5"}, budget={"usd": 5}).run()
    assert one.claim(1)["verdict"] == "verified" and one.status()["usd"] == pytest.approx(server.usd)
    assert "read by claude" in one.claim(1)["reason"] and one.claim(1)["trial_runs"] == 10
    assert "Registered." not in server.seen[-1].text and "This trial" not in server.seen[-1].text
    shown = one.assay("transcript", "--claim", 1).out
    assert "[Bash]\nprintf" in shown and "[result]\nclaim.toml, on claim 1" in shown and '"type"' not in shown


def test_a_bare_model_is_shown_the_paper_and_stays_within_its_budget(one):
    with ModelServer(and_reads(REGISTERS), key=None) as server:
        agent = {"model": "openai:m", "base_url": f"{server.url}/v1", "price": {"input": 1, "output": 1}}
        assert one.set(agent=agent, budget={"usd": 1e-7}).run().status()["stop_reason"] == "usd"
        assert not server.seen
        assert one.set(budget={"usd": 1}).run().claim(1)["verdict"] == "verified"
    assert "We define the risk" in server.seen[0].text


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"paper": "2505.12942"}, "pin the version"),
        ({"paper": ["paper.tex", "paper.tex"]}, "two copies of one kind"),
        ({"data": "."}, "holds the audit itself"),
        ({"data": ["claims.txt", "../other/claims.txt"]}, "already get a claims.txt"),
        ({"code": "missing"}, "does not exist"),
        ({"claims": None}, "name a file of `claims`"),
    ],
)
def test_a_faulty_audit_file_is_refused_with_its_cause(audit, keys, cause):
    assert cause in audit.write("../other/claims.txt", "").set(**keys).assay("run", code=2).err


def test_another_copy_of_the_paper_is_another_audit(audit):
    audit.run().write("paper.tex", (audit.folder / "paper.tex").read_text().replace("0.90", "0.33"))
    assert "not the copy that this audit began with" in audit.assay("run", code=2).err


def test_an_outage_is_waited_through_and_takes_no_try(one, monkeypatch):
    monkeypatch.setattr(outages, "FIRST_PAUSE", 0.01)
    with ModelServer(Fail(402), *[Fail(529, "Overloaded")] * 20, and_reads(REGISTERS), key=None) as server:
        one.set(agent={"model": "openai:m", "base_url": f"{server.url}/v1"}, budget={"tries": 1})
        assert "add credit" in one.assay("run", code=1).err
        assert "Waiting to try again" in one.assay("run").err
    status = one.status()
    assert (status["claims"][0]["verdict"], status["flags"], status["waiting"]) == ("verified", [], None)


@pytest.mark.slow
def test_status_shows_the_wait_and_ctrl_c_ends_it(one):
    with ModelServer(Fail(429, "Slow down", {"Retry-After": "3600"}), key=None) as server:
        one.set(agent={"model": "openai:m", "base_url": f"{server.url}/v1"})
        with subprocess.Popen(
            ["env", "--default-signal=INT", sys.executable, "-m", "assay", "audit", "run", one.folder]
        ) as run:
            try:
                eventually(lambda: one.status()["waiting"])
                assert "Slow down" in one.assay("status", "--json").json["waiting"]["reason"]
                assert "Waiting to try again" in one.assay("status").out
                run.send_signal(signal.SIGINT)
                assert run.wait(30) == 130
            finally:
                run.kill()
    assert one.status()["waiting"] is None
