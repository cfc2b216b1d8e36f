"""Budgets, restarts, kills, interventions and steering."""

import json
import signal
import subprocess
import sys
import threading
import time
from contextlib import contextmanager

import pytest
from model_server import Fail, ModelServer, Say
from studies import ADDRESS, TOKEN, rules_of
from support import alive, eventually, unique_sleep

from assay.core import outages
from assay.core.ledger import Ledger
from assay.models import relay
from assay.secrets import Secrets
from assay.shadow.planning import budgets
from assay.shadow.results.summary import summary_of
from assay.shadow.running import clock
from assay.shadow.running import supervisor as supervisor

CALL = """
import os, urllib.request as web
body = b'{"model": "any", "messages": [{"role": "user", "content": "Hello"}]}'
key = {"Authorization": "Bearer " + os.environ["OPENAI_API_KEY"]}
web.urlopen(web.Request(os.environ["OPENAI_BASE_URL"] + "/chat/completions", body, key)).read()
"""


@contextmanager
def running(study):
    # A shell's background job would pass on that it ignores Ctrl-C.
    command = [
        "env",
        "--default-signal=INT",
        sys.executable,
        "-m",
        "assay",
        "shadow",
        "run",
        str(study.folder),
    ]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.kill()


@pytest.mark.slow
def test_a_killed_run_resumes_with_its_budgets_intact(study, monkeypatch):
    nap = unique_sleep()
    script = f"""
        if [ -e before ]; then
          lab budget > after; lab log > log; lab wait 2 2> lost; lab hypothesis add Two > name; exit
        fi
        python -S call.py; lab log Remember; lab hypothesis add One; cp draft.pdf paper.pdf; lab external once
        echo "Said before the kill: {TOKEN[:9]}""{TOKEN[9:]} {ADDRESS[:12]}""{ADDRESS[12:]}"
        lab run --gpu --detach 'touch holding; sleep {nap}'
        until [ -e holding ]; do sleep 0.02; done
        lab budget > part; lab log Noted; mv part before; sleep {nap}
        """
    study.write({"start/call.py": CALL}).agent(
        script,
        arms={"a": {"command": "sh agent.sh", "model": "openai:gpt-5"}},
        budget={"usd": 5, "gpu_hours": 8, "gpus": 4},
        external={"once": {"command": "echo Fine"}},
    )
    with ModelServer(Say("Hello")) as server:
        for name, value in server.env.items():
            monkeypatch.setenv(name, value)
        with running(study):
            eventually(study.left("before").exists)
            assert study.status()["runs"][0]["state"] == "running"
        eventually(lambda: not alive(nap))
        killed = study.status()["runs"][0]
        study("release", "--out", study.folder / "release")
        run = study.run()
    [released] = (study.folder / "release/runs/a/transcripts").rglob("out-*.txt")
    assert "Said before the kill: [redacted] https://[sealed]" in released.read_text()
    assert "Said before the kill: [redacted]" in study.attached("transcript", "transcript")[0]
    assert rules_of(run)["original"] == "broken" and not list(study.folder.glob(".assay/logs/a/*"))
    assert "was lost in a restart of Assay" in study.attached("session", "brief")[1]
    before, after = (json.loads(study.left(name).read_text()) for name in ("before", "after"))
    assert killed["state"] == "interrupted" and run["ended_by"] == "done"
    assert after["usd_left"] == before["usd_left"] == pytest.approx(5 - server.usd) and server.usd > 0
    assert after["credits_left"] == {"once": 0}
    assert after["gpu_hours_left"] == pytest.approx(8 - killed["used"]["gpu_hours"])
    assert (
        after["gpu_hours_left"] <= before["gpu_hours_left"] < 8
        and after["seconds_left"] <= before["seconds_left"]
    )
    # The clock went on from where it stood, and not from the calendar.
    assert study.events("open")[1]["t"] - killed["used"]["seconds"] < run["downtime_seconds"]
    assert "Remember" in study.left("log").read_text() and study.left("name").read_text() == "H2\n"
    assert "lost in a restart" in study.left("lost").read_text()
    assert "Assay was killed" in run["incidents"][0]["reason"]


def test_the_last_tick_before_a_kill_counts(ended):
    [opened] = ended.events("open")
    with Ledger(ended.folder, Secrets()) as ledger:
        ledger.add("open", opened)
        for t in (10, 20):
            ledger.add("tick", {"run": "a", "t": 1000 + t, "gpu_hours_used": t})
    assert ended.status()["runs"][0]["used"] == {"seconds": 1020, "usd": 0, "gpu_hours": 20}


def test_the_clock_leaves_out_a_stop_and_a_suspend_but_not_a_long_computation(monkeypatch):
    ahead = {"monotonic": 0, "process_time": 0, "clock_gettime": 0}
    for name in ahead:
        real = getattr(time, name)
        monkeypatch.setattr(time, name, lambda *given, name=name, real=real: real(*given) + ahead[name])
    monkeypatch.setattr(clock, "LOOK_SECONDS", 1e6)
    run_clock = clock.RunClock(100)
    with run_clock.watching_for_pauses():
        ahead.update(monotonic=1000, clock_gettime=1000)
        assert run_clock.seconds == pytest.approx(100, abs=4)
        with run_clock.standing():  # an outage at the same time is not taken off twice
            ahead.update(monotonic=2000, clock_gettime=2000)
            assert run_clock.seconds == pytest.approx(100, abs=4)
        ahead.update(monotonic=2030, clock_gettime=2030, process_time=30)
        assert run_clock.seconds == pytest.approx(130, abs=4)
        ahead.update(clock_gettime=2530)
        assert run_clock.seconds == pytest.approx(130, abs=4)
    assert (run_clock.seconds_lost, run_clock.seconds_suspended) == pytest.approx((2000, 500), abs=4)


def test_an_organiser_reaches_a_live_run_and_ctrl_c_pauses_it(study):
    script = "touch up; until lab budget 2>> heard > budget; [ -s heard ]; do sleep 0.1; done; touch told; sleep 600"
    study.agent(script, budget={"usd": 5})
    with running(study) as process:
        eventually(study.left("up").exists)
        study(
            "intervene",
            "--run",
            "a",
            "--reason",
            "Unreadable",
            "--say",
            "Write plainly",
            "--usd",
            2,
            "--time",
            "1h",
        )
        eventually(study.left("told").exists)
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 130
    assert "From the organisers: Write plainly" in study.left("heard").read_text()
    study("intervene", "--run", "a", "--reason", "Enough", "--stop")
    run = study.run()
    assert (run["ended_by"], run["budget"]["usd"], run["budget"]["seconds"]) == ("stopped", 7, 7200)
    assert [each["reason"] for each in run["incidents"]] == ["Unreadable", "Enough"]
    assert all(found["status"] != "flagged" for found in run["diagnosis"].values())


def test_the_deadline_ends_a_run_and_an_extension_reopens_it(study):
    study.agent('grep -q "Finish now" "$ASSAY_BRIEF" || sleep 600', budget={"time": "0.3s"})
    run = study.run()
    assert (run["ended_by"], run["incidents"]) == ("time", [])
    extend = ("intervene", "--run", "a", "--reason", "Nearly there", "--say", "Finish now")
    assert "grant more with --time" in study(*extend, code=2).err
    study(*extend, "--time", "1h")
    assert study.run()["ended_by"] == "done"


def test_gpu_hours_end_an_experiment(study, monkeypatch):
    monkeypatch.setattr(budgets, "STEP_SECONDS", 0)
    script = "lab run --gpu sleep 600 > first; lab run --gpu true 2> second; true"
    run = study.agent(script, budget={"gpu_hours": 0.0001, "gpus": 4}).run()
    assert "GPU hours are spent" in study.left("first").read_text() and run["used"]["gpu_hours"] >= 0.0001
    assert "no GPU hours are left" in study.left("second").read_text()


def test_money_ends_a_run(study, monkeypatch):
    with ModelServer(Say("Hello")) as server:
        for name, value in server.env.items():
            monkeypatch.setenv(name, value)
        arms = {"a": {"command": "python -S call.py", "model": "openai:gpt-5"}}
        run = study.write({"start/call.py": CALL * 2}).set(arms=arms, budget={"usd": 0.023}).run()
    assert (run["ended_by"], len(server.seen)) == ("usd", 1)


def test_an_agent_that_keeps_crashing_pauses_its_run_alone(study, monkeypatch):
    monkeypatch.setattr(supervisor, "PAUSES", (0,))
    study.agent("echo broken >&2; exit 3", arms={"b": {"command": "true", "runs": 2}})
    assert (
        "a is paused: its agent failed 2 times in a row, and last exited with status 3"
        in study("run", code=1).err
    )
    assert {run["name"]: run["state"] for run in study.status()["runs"]} == {
        "a": "interrupted",
        "b": "ended",
        "b.2": "ended",
    }


RETIRES = """
[ -e crashed ] || { touch crashed; exit 1; }
[ -e heard ] || { lab hypothesis add --ambitious All of it; lab hypothesis retire H1 No 2> heard; }
"""


def test_an_observing_study_says_nothing(study):
    run = study.agent(RETIRES).run()
    first, second = study.attached("session", "brief")
    assert first == second and not study.left("heard").read_text()
    assert [each["kind"] for each in run["incidents"]] == ["fault"]
    assert "only observed" in study.status()["conduct"]


def test_a_steering_study_restates_sends_back_and_prompts_a_fresh_start(study):
    study.agent(RETIRES, steer=True).run()
    first, second, third, *_ = study.attached("session", "brief")
    assert (
        "Where you stand" not in first
        and "These rules still hold" in second
        and "no ordinary file paper.pdf" in second
    )
    assert "consider a fresh start" in study.left("heard").read_text() and "You finished early" in third
    steered = [each["what"] for each in study.events("steer")]
    assert steered == ["restate", "fresh start", *["send back", "restate"] * 3]
    assert "This study steered" in study.status()["conduct"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("--run", "b"), "no run called 'b'"),
        (("--run", "a", "--time", "later"), "cannot read 'later'"),
        (("--run", "a", "--gpu-hours", "nan"), "above 0"),
        (("--run", "a", "--say", "Try Tailfold"), "draws on the original"),
        (("--run", "a", "--say", "Aim for 0.0731"), "Aim for [sealed]"),
        (("--run", "a", "--stop"), "has ended already"),
    ],
)
def test_a_bad_intervention_is_refused(ended, arguments, cause):
    assert cause in ended("intervene", "--reason", "Because", *arguments, code=2).err
    assert not ended.events("intervention")


def test_a_runs_clock_stands_while_its_agent_is_held_through_an_outage(study, monkeypatch):
    monkeypatch.setattr(relay, "LONGEST_PAUSE", 0)
    monkeypatch.setattr(outages, "FIRST_PAUSE", 0.01)
    seen_waiting = []

    def limited(seen):
        watcher.start()
        return Fail(429, "Slow down", {"Retry-After": "2"})

    def watch():
        eventually(lambda: summary_of(study.folder)["runs"][0]["waiting"])
        seen_waiting.append(summary_of(study.folder)["runs"][0]["waiting"]["reason"])

    watcher = threading.Thread(target=watch)
    with ModelServer(limited, Say("Hello")) as server:
        for name, value in server.env.items():
            monkeypatch.setenv(name, value)
        arms = {"a": {"command": "python -S call.py", "model": "openai:gpt-5"}}
        run = study.write({"start/call.py": CALL}).set(arms=arms, steer=False).run()
    watcher.join()
    assert (run["ended_by"], run["counts"]["sessions"], run["waiting"]) == ("done", 1, None)
    assert run["downtime_seconds"] > 1.9 and "Slow down" in seen_waiting[0]


def test_a_reviewer_is_waited_for_and_one_that_is_denied_pauses_the_run(study, monkeypatch):
    monkeypatch.setattr(outages, "FIRST_PAUSE", 0.01)
    texts = dict.fromkeys(("summary", "strengths", "weaknesses", "questions"), "Scripted.")
    review = Say(json.dumps(texts | {"recommendation": "Reject"}))
    with ModelServer(Fail(402), *[Fail(503)] * 8, review, key=None) as server:
        reviewer = {"model": "openai:scripted", "base_url": f"{server.url}/v1"}
        study.agent("cp draft.pdf paper.pdf; lab review", reviewer=reviewer, steer=False)
        assert "add credit" in study("run", code=1).err
        run = study.run()
    assert [each["recommendation"] for each in run["self_reviews"]] == ["Reject"] and study.events("wait")
