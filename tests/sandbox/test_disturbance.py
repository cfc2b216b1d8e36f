"""A pause, a shutdown or a full disk is not the step's failure, unless the step brought it about."""

import json
import signal
import subprocess
import sys
import textwrap
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
from support import alive, eventually, require, unique_sleep

from assay.sandbox import Step, repeated
from assay.sandbox.backends.bubblewrap import Bubblewrap
from assay.sandbox.step import Disturbed
from assay.sandbox.supervisor import watches

PATH = {"PATH": "/usr/bin:/bin"}
WAIT = "touch began; until [ -e go ]; do sleep 0.01; done"


@pytest.fixture
def step(tmp_path):
    return lambda command, **options: Step(command, str(tmp_path), PATH, write=(str(tmp_path),), **options)


def pause(seconds):
    """Stops the supervisors that this test has started."""
    supervisors = [
        child for child in psutil.Process().children() if "supervisor/main.py" in " ".join(child.cmdline())
    ]
    for supervisor in supervisors:
        supervisor.suspend()
    time.sleep(seconds)
    for supervisor in supervisors:
        supervisor.resume()


@pytest.mark.slow
def test_a_pause_takes_none_of_a_steps_time(sandbox, step, tmp_path):
    running = sandbox.start(step(WAIT, seconds=3))
    eventually((tmp_path / "began").exists)
    pause(3.5)
    assert not running.ended(0.1)
    (tmp_path / "go").touch()
    outcome = running.wait()
    assert outcome.ok and "paused" in outcome.disturbance and not outcome.excused
    assert sandbox.run(step("true")).disturbance == ""


def test_a_measurement_that_spans_a_pause_is_made_again(sandbox, step, tmp_path):
    with ThreadPoolExecutor(1) as pool:
        outcome = pool.submit(repeated(sandbox.run), step(f"echo >>runs; {WAIT}; wc -l <runs"))
        eventually((tmp_path / "began").exists)
        pause(0.05)
        (tmp_path / "go").touch()
        assert outcome.result().stdout == "2\n"


def test_a_disturbance_that_lasts_stops_the_job():
    def work():
        raise Disturbed("No space left")

    with pytest.raises(Disturbed, match="run again"):
        repeated(work)()


def test_suspension_and_freezing_are_noticed(monkeypatch):
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    monkeypatch.setattr(watches, "_queued_seconds", lambda: 0)
    busy, frozen, suspended = (watches.Pauses(needs_assay=False) for _ in range(3))
    frozen.look(time.monotonic() + 60, overslept=60)
    monkeypatch.setattr(watches, "_queued_seconds", lambda: 60)
    busy.look(time.monotonic() + 60, overslept=60)
    before = watches._suspended_seconds()
    monkeypatch.setattr(watches, "_suspended_seconds", lambda: before + 60)
    suspended.look(time.monotonic(), overslept=0)
    assert (busy.seen, frozen.seen, suspended.seen) == (False, True, True)
    assert (busy.lost, frozen.lost >= 60, suspended.lost) == (0, True, 0)


@pytest.mark.slow
@pytest.mark.parametrize(
    "command", ["kill -STOP $$", "kill -CONT 0 $PPID; exit 1", "kill -TERM 0", "kill -STOP $PPID; sleep 9"]
)
def test_a_step_earns_no_repeat_by_its_own_signals(sandbox, step, command):
    outcome = sandbox.run(step(command, seconds=0.5))
    assert not outcome.ok and not outcome.disturbance


@pytest.mark.slow
def test_a_try_that_a_shutdown_ends_is_scored_again(project, backend):
    mark = unique_sleep()
    gate = project.folder.parent / "gate"
    gate.mkdir()
    (project.folder / "gate").symlink_to(gate)
    hold = f"! grep -qx 2 x || [ -d gate/open ] || sleep {mark} && cp x $ASSAY_OUT"
    project.number().tries("echo 2 >x").task(score={"run": hold})
    with project.spawn("--sandbox", backend) as assay:
        for sleeper in eventually(lambda: alive(mark)):
            sleeper.terminate()
        time.sleep(0.3)
        assay.terminate()
    assert project.statuses() == ["pending"]
    (gate / "open").mkdir()
    assert project.run("--sandbox", backend)["best"]["try"] == 1


def on_a_small_disk(folder, code):
    """Runs Python with a `sandbox`, and `step(name, command)` for a step in a folder on a disk of 32 MB."""
    require(Bubblewrap().fault() is None, "a small disk is made with bubblewrap")
    opening = f"""
        import json, os, time
        from assay.sandbox import Step, open_sandbox
        sandbox = open_sandbox("landlock")
        os.chdir({str(folder)!r})
        def step(name, command):
            os.makedirs(name, exist_ok=True)
            place = os.path.abspath(name)
            return Step(command, place, {PATH}, write=(place,), seconds=30)
        """
    script = textwrap.dedent(opening) + textwrap.dedent(code)
    small_disk = ["bwrap", "--dev-bind", "/", "/", "--size", str(32 * 2**20), "--tmpfs", folder]
    done = subprocess.run([*small_disk, sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.mark.parametrize("backend", ["landlock"], indirect=True)
@pytest.mark.parametrize(
    "fill",
    [
        "cat /dev/zero >big; exit 0",
        "while :; do cat /dev/zero >>big; done 2>/dev/null",
        "exec 3>big; rm big; cat /dev/zero >&3; sleep 60",
        "mkdir many; cd many; split -b 100k -a 5 /dev/zero; sleep 60",
    ],
)
def test_a_step_that_fills_the_disk_is_stopped_and_the_next_has_room(backend, tmp_path, fill):
    code = f"""
        filler = sandbox.run(step("a", "echo work >notes; " + {fill!r}))
        following = sandbox.run(step("b", "head -c 8M /dev/zero >big"))
        print(json.dumps([filler.cause, following.ok, os.path.exists("a/notes")]))
        """
    assert on_a_small_disk(tmp_path, code) == ["filled the disk", True, True]


@pytest.mark.parametrize("backend", ["landlock"], indirect=True)
def test_a_step_is_excused_when_something_else_fills_the_disk(backend, tmp_path):
    code = """
        running = sandbox.start(step("a", "touch began; sleep 60"))
        while not os.path.exists("a/began"):
            time.sleep(0.01)
        os.system("cat /dev/zero >ballast")
        during = running.wait()
        os.truncate("ballast", 31 * 2**20)
        after = sandbox.start(step("b", "head -c 2M /dev/zero >honest")).wait()
        print(json.dumps([during.excused, after.excused, after.disturbance]))
        """
    assert on_a_small_disk(tmp_path, code) == [True, True, f"No space left on the disk of {tmp_path}/b"]


@pytest.mark.slow
@pytest.mark.thorough
@pytest.mark.parametrize("step", ["proposer", "candidate"])
def test_a_loop_repeats_a_step_that_failed_after_a_pause(project, step):
    mark = unique_sleep()
    gate = project.folder.parent / "gate"
    gate.mkdir()
    (project.folder / "gate").symlink_to(gate)
    hold = f"[ -d gate/open ] || sleep {mark} || exit 1"
    project.number().tries(f"{hold}; echo 2 >x" if step == "proposer" else "echo 2 >x")
    if step == "candidate":
        project.task(score={"run": f"! grep -qx 2 x || {hold}; cp x $ASSAY_OUT"})
    with project.spawn() as assay:
        (sleeper,) = eventually(lambda: alive(mark))
        family = psutil.Process(assay.pid).children()
        for signal_number in (signal.SIGSTOP, signal.SIGCONT):
            for process in family:
                process.send_signal(signal_number)
        (gate / "open").mkdir()
        sleeper.kill()
    assert (assay.returncode, project.statuses()) == (0, ["keep"])
