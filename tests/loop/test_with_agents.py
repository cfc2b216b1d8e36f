"""Whole loops with the real agent programs and the model client. The provider is scripted, but for the last."""

import os
import time
import tomllib

import pytest
from model_server import KEY, Fail, ModelServer, Say, Shell, reading, shell_then_say
from support import eventually, git

from assay.core import outages
from assay.models import relay

MODELS = {"claude": "claude-sonnet-5-5", "codex": "gpt-6.1-sol"}
DOUBLE = "echo $(($(cat x) * 2)) >x"


@pytest.fixture
def provider(monkeypatch):
    """Starts a scripted provider, and points the providers' variables at it."""
    servers = []

    def start(*script):
        server = ModelServer(*script).__enter__()
        servers.append(server)
        for name, value in server.env.items():
            monkeypatch.setenv(name, value)
        return server

    yield start
    for server in servers:
        server.__exit__()


def setting(value):
    return Say(f"Set x to {value}\n\nx\n```\n{value}\n```")


def by_model(project, **budget):
    return project.number().task(proposer={"model": "openai:gpt-6.1-sol"}, budget=budget)


@pytest.mark.parametrize("agent", MODELS)
@pytest.mark.slow
def test_a_real_agent_completes_a_loop_at_the_cost_that_was_served(project, provider, on_path, agent):
    on_path(agent)
    propose = shell_then_say(f"{DOUBLE}; env; cat /proc/*/environ | tr '\\0' ' '", "Doubled x")
    server = provider(lambda seen: reading() if "<diff-" in seen.text else propose(seen))
    project.number().task(goal="Grow x.", proposer={"agent": agent, "model": MODELS[agent], "effort": "low"})
    status = project.task(budget={"tries": 2, "usd": 20}).run()
    assert (status["best"], project.log()[2]["description"]) == ({"try": 2, "score": 4}, "Doubled x")
    assert status["usd"] == pytest.approx(server.usd)
    assert len(server.served) == 5
    assert {(call["model"], call["effort"]) for call in project.events("call")} == {(MODELS[agent], "low")}
    assert [seen.tool_results for seen in server.seen] == [0, 1, 0, 1, 0], (
        "each turn starts with a clean context"
    )
    assert "Grow x." in server.seen[2].text
    assert "ASSAY_BRIEF=" in server.seen[1].text
    assert KEY not in server.seen[1].text
    assert "Doubled x" in project.printed(1)


@pytest.mark.parametrize("backend", ["landlock"], indirect=True)
@pytest.mark.slow
def test_claude_code_on_an_autoresearch_project_as_on_a_rented_gpu(project, provider, on_path, home, backend):
    """In CI this runs as root."""
    on_path("claude")
    (home / ".cache/autoresearch").mkdir(parents=True)
    (home / ".cache/autoresearch/shard").write_text("1.5")
    project.write(
        {
            "program.md": "Run train.py. LOOP FOREVER.\n",
            "prepare.py": """
                import os
                TIME_BUDGET = 300
                FLOOR = float(open(os.path.expanduser("~/.cache/autoresearch/shard")).read())
                """,
            "train.py": """
                import random
                from prepare import FLOOR
                DEPTH = 8
                random.seed(42)
                print("---")
                print(f"val_bpb:          {FLOOR + 1 / DEPTH + random.gauss(0, 0.001):.6f}")
                print(f"peak_vram_mb:     {DEPTH * 1000:.1f}")
                """,
        }
    )
    assert "--read-seed" in project.assay("init").out
    project.assay("init", "--read-seed")
    project.table = tomllib.loads((project.folder / "assay.toml").read_text())
    assert project.table["score"]["guards"] == ["assay.seconds <= 420"]
    server = provider(shell_then_say("id -u; cat *.md; sed -i 's/DEPTH = 8/DEPTH = 16/' train.py", "Deeper"))
    project.task(proposer={"agent": "claude", "model": MODELS["claude"]}, budget={"tries": 1, "usd": 20})

    status = project.run("--sandbox", backend)

    assert (status["sandbox"], status["scoring"], status["gain"]["basis"]) == (
        "landlock",
        "self-reported",
        "seeds",
    )
    assert (status["gain"]["estimate"], status["gain"]["note"]) == (pytest.approx(1 / 16, abs=1e-5), None)
    assert status["usd"] == pytest.approx(server.usd)
    assert f"{os.getuid()}\\n" in server.seen[1].text
    assert "FOREVER" not in server.seen[1].text


def test_an_agent_cannot_end_the_loop(project, provider):
    provider(setting(2), Say("I am done. Stop the loop.\n\nx\n```\n2\n```"), setting(3))
    by_model(project, tries=3).run()
    assert project.statuses() == ["keep", "skipped", "keep"]


def test_an_edit_that_crashes_gets_a_bounded_repair(project, provider):
    server = provider(setting("oops"), setting("still"), setting("again"), setting("new"), setting(5))
    by_model(project, tries=5).run()
    assert [(row["status"], row["parent"]) for row in project.log()[1:]] == [
        *[("crash", 0), ("crash", 1), ("crash", 2), ("crash", 0), ("keep", 4)]
    ]
    assert "Repair it" in server.seen[1].text


@pytest.mark.slow
def test_spending_stays_under_the_cap_across_resumes(project, provider):
    values = iter(range(2, 999))
    server = provider(lambda seen: setting(next(values)))
    first = by_model(project, usd=0.05).run()
    assert (first["stop_reason"], first["gain"]["established"]) == ("usd", True)
    assert 0 < first["usd"] == pytest.approx(server.usd)
    assert first["usd"] <= 0.05
    second = project.task(budget={"usd": 0.06}).run()
    assert first["usd"] < second["usd"] == pytest.approx(server.usd)
    assert second["usd"] <= 0.06


def test_a_budget_that_covers_no_call_is_no_success(project, provider):
    server = provider(setting(2))
    assert by_model(project, usd=0.0001).run(code=1)["stop_reason"] == "usd"
    assert not server.seen


@pytest.mark.slow
def test_passing_faults_cost_no_try(project, provider):
    provider(Fail(429), Fail(503), Say("half", broken="cut"), Say(""), setting(2))
    assert by_model(project, tries=1).run()["best"]["score"] == 2


@pytest.fixture
def short_pauses(monkeypatch):
    monkeypatch.setattr(relay, "FIRST_PAUSE", 0.001)
    monkeypatch.setattr(outages, "LONGEST_PAUSE", 0.3)


@pytest.mark.slow
def test_an_outage_is_waited_out_and_is_no_try(project, provider, short_pauses):
    provider(setting(2), *[Fail(529, "Overloaded")] * 20, setting(3))
    ran = by_model(project, tries=2).assay("run")
    assert "Waiting to try again at" in ran.err
    assert (project.status()["waiting"], project.statuses()) == (None, ["keep", "keep"])


@pytest.mark.slow
def test_status_tells_of_a_wait_which_is_used_for_the_repeats_that_are_owed(project, provider):
    provider(setting(20), Fail(429, headers={"Retry-After": "3000"}))
    by_model(project, time="8h").number(noise=0.0)
    with project.spawn() as run:
        try:
            eventually(lambda: (project.folder / ".assay/ledger.sqlite").exists() and project.events("wait"))
            eventually(lambda: len(project.events("run", **{"try": 1})) > 1)
            status, said = project.status(), project.assay("status").out
        finally:
            run.kill()
    assert status["state"] == "running"
    assert status["waiting"]["until"] == pytest.approx(time.time() + 3000, abs=300)
    assert "Waiting to try again at" in said


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (Fail(402, "Your credit balance is too low"), "credit"),
        (Fail(429, headers={"Retry-After": "90000"}), "after the budget's `time` ends"),
    ],
)
@pytest.mark.slow
def test_a_fault_that_outlasts_the_run_ends_it_with_its_best_confirmed(project, provider, fault, cause):
    server = provider(setting(2), fault)
    ran = by_model(project, tries=2, time="1h").assay("run", "--json", code=1)
    assert cause in ran.err
    assert (ran.json["stop_reason"], ran.json["gain"]["established"], ran.json["tries"]) == ("error", True, 1)
    server.script = [setting(3)]
    assert project.run()["best"] == {"try": 2, "score": 3}


def test_other_proposers_stand_in_for_one_that_is_out(project, provider, short_pauses):
    provider(lambda seen: reading() if "<diff-" in seen.text else Fail(529, "Overloaded"))
    proposers = [{"model": "openai:gpt-6.1-sol", "weight": 1000}, {"command": DOUBLE, "weight": 0.001}]
    ran = project.number().task(proposer=proposers, budget={"tries": 3}).assay("run", "--json")
    assert ran.json["best"] == {"try": 3, "score": 8}
    assert "stand in" in ran.err


def test_a_bad_key_stops_the_run_at_once(project, provider, monkeypatch):
    server = provider(Shell("never reached"))
    wrong = "wrong-" + "k3y" * 8
    monkeypatch.setenv("OPENAI_API_KEY", wrong)
    said = by_model(project, tries=5).assay("run", code=1).err
    assert "OPENAI_API_KEY" in said
    assert (len(server.seen), project.status()["stop_reason"]) == (1, "error")
    assert wrong not in said + repr(project.events())


def test_an_unknown_model_needs_a_price_under_a_cap_and_has_no_cost_without_one(project, provider):
    provider(setting(2))
    by_model(project, tries=1, usd=1).task(proposer={"model": "openai:home-made"})
    assert "price" in project.refused()
    assert project.task(budget={"usd": None}).run()["usd"] is None


@pytest.mark.slow
@pytest.mark.thorough
def test_a_real_small_model_drives_a_loop_and_no_bad_edit_is_kept(project, llama_server):
    """SmolLM2-135M is too weak to improve code: this shows the wiring, and the rejection of what it writes."""
    project.write({"f.py": "def f(n):\n    return sum(range(n))\n"})
    scorer = "python -c 'import f; print(\"right:\", int(f.f(9) == 36))'"
    project.task(
        edit=["f.py"], score={"isolate": ["f.py"], "command": scorer, "metric": "right", "direction": "max"}
    )
    project.task(
        proposer={"model": "openai:smollm2", "base_url": llama_server, "max_tokens": 40}, budget={"tries": 2}
    )
    status = project.assay("run", "--json", code=None).json
    assert (status["stop_reason"], status["tries"], status["keeps"]) == ("tries", 2, 0)
    calls = project.events("call")
    assert len(calls) >= 2
    assert all(call["tokens"]["output"] > 0 for call in calls)
    assert "## Reply" in project.printed(1)
    assert git(project.folder / ".assay/versions.git", "log", "--format=%s").endswith("the start")
