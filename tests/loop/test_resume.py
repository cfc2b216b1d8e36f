"""Interruptions: nothing recorded is lost or counted twice."""

import json
import os
import random
import signal
import subprocess
import sys
import time

import pytest
from support import Project, alive, eventually, git, require, unique_sleep

from assay.core.ledger import Ledger
from assay.errors import BadInput
from assay.loop.record.history import History
from assay.sandbox.backends.bubblewrap import Bubblewrap

pytestmark = pytest.mark.slow

CLIMB = {"command": "echo $((ASSAY_TRY % 4 * ASSAY_TRY)) $ASSAY_TRY >x; echo step $ASSAY_TRY"}


def recorded(project):
    try:
        with Ledger(project.folder) as ledger:
            return list(ledger.events())
    except BadInput:
        return []


def wait_for(project, assay, point):
    def reached():
        facts = [event for event in recorded(project) if event.kind != "session"]
        return (project.folder / ".assay").exists() and len(facts) >= point

    eventually(lambda: assay.poll() is not None or reached())


def outcome(project):
    """All that must not depend on interruptions."""
    runs = [
        (run["purpose"], run["try"], run["seed"], run["metrics"]["score"]) for run in project.events("run")
    ]
    status = project.status()
    gain = status["gain"] | {"others": None}  # time and memory are never the same twice
    return project.statuses(), runs, gain, [status[key] for key in ("tries", "runs", "keeps", "best")]


@pytest.mark.thorough
def test_killed_at_random_points_it_ends_as_if_left_alone(project, tmp_path, capsys, cheap_runs):
    undisturbed = Project(tmp_path / "undisturbed", capsys)
    for each in (project, undisturbed):
        each.number(noise=2).task(proposer=CLIMB, budget={"tries": 25})
    undisturbed.run("--seed", 5)
    total = len(recorded(undisturbed))
    draws = random.Random(0)
    before = []
    # Spread over the whole run, from before the first fact to inside the confirmation.
    for point in [0, *sorted(draws.sample(range(1, total - 8), 6)), total - 5]:
        with project.spawn("--seed", 5) as assay:
            wait_for(project, assay, point)
            time.sleep(draws.uniform(0, 0.03))
            assay.kill()
        now = recorded(project)
        assert now[: len(before)] == before
        before = now
    project.run("--seed", 5)
    assert outcome(project) == outcome(undisturbed)
    assert project.status()["gain"]["times_confirmed"] == 1
    git(project.folder / ".assay/versions.git", "fsck")


@pytest.mark.parametrize(
    ("sign", "code"), [(signal.SIGINT, 130), (signal.SIGTERM, 130), (signal.SIGKILL, -9)]
)
def test_an_interruption_ends_the_step_and_keeps_the_proposers_work(project, tmp_path, sign, code):
    mark = unique_sleep()
    gate = tmp_path / "gate"
    gate.mkdir()
    run = f"grep -qv 2 x || [ -e {gate}/open.lock ] || sleep {mark}; cp x $ASSAY_OUT"
    project.number().task(score={"run": run}, sandbox={"read": [str(gate)]}).tries("echo 2 >x; date +%N")
    with project.spawn(stderr=subprocess.PIPE, text=True) as assay:
        eventually(lambda: alive(mark))
        assert project.status()["state"] == "running"
        assert "already running" in project.assay("run", code=1).err
        scratch = (project.folder / ".assay/scratch").read_text().split("\n")[1]
        assay.send_signal(sign)
        assert "Traceback" not in assay.communicate()[1]
    assert assay.returncode == code
    eventually(lambda: not alive(mark))
    assert project.status()["state"] == "interrupted"
    proposed = project.events("try")
    (gate / "open.lock").touch()
    assert project.run()["best"] == {"try": 1, "score": 2}
    assert project.events("try") == proposed
    assert not os.path.exists(scratch)


@pytest.mark.parametrize("backend", ["landlock"], indirect=True)
def test_a_full_disk_stops_the_run_and_it_resumes(project, backend):
    require(Bubblewrap().fault() is None, "a small disk is made with bubblewrap")
    project.number().task(
        score={"run": "cut -d' ' -f1 x >$ASSAY_OUT/x"}, proposer=CLIMB, budget={"tries": 30}
    )
    state = project.folder / ".assay"
    assay = f"{sys.executable} -m assay"
    script = f"""
        head -c 15500000 /dev/zero >{state}/ballast
        {assay} run --sandbox landlock --json; echo $?
        rm {state}/ballast
        {assay} status --json
        {assay} run --sandbox landlock --json
        """
    small_disk = ["bwrap", "--dev-bind", "/", "/", "--size", "16000000", "--tmpfs", state]
    done = subprocess.run(
        [*small_disk, "sh", "-c", script], cwd=project.folder, capture_output=True, text=True
    )
    code, stopped, resumed = map(json.loads, done.stdout.splitlines())
    assert (code, stopped["state"]) == (1, "interrupted")
    assert "disk is full" in done.stderr or "No space left" in done.stderr
    assert "Traceback" not in done.stderr
    assert 0 < stopped["tries"] < resumed["tries"] == 30
    assert resumed["best"] == {"try": 27, "score": 81}


@pytest.mark.parametrize("backend", ["landlock"], indirect=True)
def test_a_candidate_that_fills_the_scratch_disk_is_to_blame_and_no_other(project, backend, tmp_path):
    require(Bubblewrap().fault() is None, "a small disk is made with bubblewrap")
    project.number().write({"x": "echo 1\n"}).task(score={"run": "sh x >$ASSAY_OUT/x"})
    project.tries("echo 'cat /dev/zero >big' >x", "echo 'head -c 5000000 /dev/zero >big && echo 2' >x")
    scratch = tmp_path / "scratch"
    scratch.mkdir()

    def run(megabytes):
        small_disk = ["bwrap", "--dev-bind", "/", "/", "--size", str(megabytes * 2**20), "--tmpfs", scratch]
        command = [sys.executable, "-m", "assay", "run", project.folder, "--json", "--sandbox", backend]
        return subprocess.run(
            [*small_disk, "--setenv", "TMPDIR", scratch, *command], capture_output=True, text=True
        )

    project.task(budget={"tries": 1})
    run(20)
    project.task(budget={"tries": 2})
    assert "No space left" in run(3).stderr
    assert project.statuses() == ["crash", "pending"]
    assert json.loads(run(20).stdout)["best"] == {"try": 2, "score": 2}


def test_a_stopped_run_stays_as_it_is(project):
    first = project.number(noise=1).task(proposer=CLIMB, budget={"tries": 8}).run()
    assert first["gain"]["established"]
    assert project.run() == first


def test_a_raised_budget_goes_on_and_a_second_confirmation_is_stricter(project):
    project.number(noise=0.1).task(proposer=CLIMB, budget={"tries": 3}).run()
    unmoved = project.task(budget={"tries": 5}).run()
    assert (unmoved["tries"], unmoved["best"]["try"], unmoved["gain"]["times_confirmed"]) == (5, 3, 1)
    moved = project.task(budget={"tries": 8}).run()
    assert (moved["best"]["try"], moved["gain"]["times_confirmed"]) == (7, 2)
    assert moved["gain"]["level"] > 0.95
    seeds = [(run["purpose"], run["seed"]) for run in project.events("run", purpose="confirm", **{"try": 0})]
    searched = {run["seed"] for run in project.events("run", purpose="search")}
    assert len(set(seeds)) == len(seeds)
    assert not searched & {seed for _, seed in seeds}


def test_time_spent_carries_over_and_time_away_does_not(project):
    project.number().tries("sleep 0.5; echo 2 >x", "echo 3 >x").task(budget={"tries": 1})
    began = time.monotonic()
    project.run()
    time.sleep(1)
    project.run()
    with Ledger(project.folder) as ledger:
        assert 0.5 < History.of(ledger).seconds < time.monotonic() - began - 0.99
    status = project.task(budget={"tries": 2, "time": "0.5s"}).run()
    assert (status["tries"], status["stop_reason"]) == (1, "time")
