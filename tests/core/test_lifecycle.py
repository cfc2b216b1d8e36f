"""What a kill, a pause, a second process, a budget and an outage mean. It is the same for all four jobs."""

import json
import resource
import shutil
import signal
import subprocess
import sys
import tomllib

import psutil
import pytest
from audits import Audit
from model_server import Fail, ModelServer, Say
from studies import Study
from support import ROOT, Project, alive, eventually, toml, unique_sleep

from assay.core.events import Waited
from assay.core.inbox import StopAsked
from assay.core.ledger import Ledger

pytestmark = pytest.mark.slow


def loop(folder, agent, time):
    Project(folder, None).number().task(proposer=agent, budget={"tries": 1, "runs": 20, "time": time})
    return ["run"], lambda status: status["tries"] == 1 and status["stop_reason"] == "tries"


def audit(folder, agent, time):
    Audit(folder, None).write("claims.txt", "A uniform draw has mean 0.50 (Theorem 1).").set(
        agent=agent, budget={"time": time}
    )
    return ["audit", "run"], lambda status: not status["audits"][0]["work_left"]


def bench(folder, agent, time):
    shutil.copytree(ROOT / "examples/bench/core-bench", folder, ignore=shutil.ignore_patterns(".assay"))
    table = tomllib.loads((folder / "bench.toml").read_text())
    table |= {"solutions": None, "files": None, "agent": agent, "budget": {"time": time}}
    (folder / "bench.toml").write_text(toml(table))
    return ["bench", "run"], lambda status: status["attempts"] and not status["left_out"]


def study(folder, agent, time):
    (folder / "study.toml").write_text(
        toml(Study(folder).table | {"arms": {"a": agent}, "budget": {"time": time}})
    )
    return ["shadow", "run"], lambda status: [run["ended_by"] for run in status["runs"]] == ["done"]


class Job:
    """Its agent waits until the gate is opened."""

    def __init__(self, make, root, time="1h", agent=None):
        self.folder, self.mark, self.gate = root / "job", unique_sleep(), root / "gate"
        self.gate.write_text("shut")
        hold = f"cat $ASSAY_BRIEF; grep -q open {self.gate} || sleep {self.mark}; [ ! -e x ] || echo 2 >x"
        if make is study:
            self.folder.mkdir()
        self.verb, self.is_whole = make(self.folder, agent or {"command": hold}, time)

    def spawn(self, verb=None):
        command = [sys.executable, "-m", "assay", *(verb or self.verb), self.folder]
        return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)

    def at_work(self):
        process = self.spawn()
        eventually(lambda: alive(self.mark) or process.poll() is not None)
        assert process.poll() is None, process.communicate()
        return process

    def let_go(self):
        self.gate.write_text("open")
        for sleeper in alive(self.mark):
            sleeper.kill()

    def status(self):
        return json.loads(self.spawn(["status", "--json"]).communicate()[0])

    def finish(self):
        self.let_go()
        assert ended(self.spawn())[0] == 0
        assert self.is_whole(self.status())


def ended(process):
    said = process.communicate(timeout=120)[1]
    assert "Traceback" not in said
    return process.returncode, said


@pytest.fixture(params=[loop, audit, bench, study])
def make(request):
    return request.param


@pytest.mark.parametrize(
    ("sent", "code"), [(signal.SIGKILL, -9), (signal.SIGINT, 130), (signal.SIGTERM, 130)]
)
def test_a_signal_ends_its_steps_and_it_resumes(make, tmp_path, sent, code):
    job = Job(make, tmp_path)
    process = job.at_work()
    process.send_signal(sent)
    assert ended(process)[0] == code
    eventually(lambda: not alive(job.mark))
    assert not job.is_whole(job.status())
    job.finish()


def test_it_goes_on_after_a_pause_and_turns_a_second_process_away(make, tmp_path):
    job = Job(make, tmp_path)
    process = job.at_work()
    code, said = ended(job.spawn())
    assert (code, "already running" in said) == (1, True)
    family = [psutil.Process(process.pid), *psutil.Process(process.pid).children(recursive=True)]
    for sent in (signal.SIGSTOP, signal.SIGCONT):
        for each in family:
            each.send_signal(sent)
    job.let_go()
    assert ended(process)[0] == 0
    assert job.is_whole(job.status())


def test_a_ledger_that_cannot_grow_stops_it_and_loses_nothing(make, tmp_path):
    job = Job(make, tmp_path)
    process = job.at_work()
    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (4096, 4096))
    job.let_go()
    assert ended(process)[0] == 1
    job.finish()


@pytest.mark.thorough
def test_it_ends_when_its_time_is_spent(make, tmp_path):
    job = Job(make, tmp_path, time="4s")
    assert ended(job.spawn())[0] in (0, 1)
    assert not alive(job.mark)
    assert not job.is_whole(job.status()) or make is loop


def test_it_waits_through_an_outage(make, tmp_path, monkeypatch):
    with ModelServer(*[Fail(529, "Overloaded")] * 6, Say("Done\n\nx\n```\n2\n```")) as server:
        for name, value in server.env.items():
            monkeypatch.setenv(name, value)
        ask = """curl -sf $OPENAI_BASE_URL/chat/completions -H "Authorization: Bearer $OPENAI_API_KEY" -d '{}'"""
        body = json.dumps({"model": "gpt-5", "messages": [{"role": "user", "content": "Hello"}]})
        command = f"{ask.format(body)} && {{ [ ! -e x ] || echo 2 >x; }}"
        job = Job(make, tmp_path, agent={"command": command, "model": "openai:gpt-5"})
        job.finish()
    with Ledger(job.folder) as ledger:
        assert "Overloaded" in ledger.newest(Waited).reason


def test_a_stop_ends_it_in_good_order_and_it_resumes(make, tmp_path):
    job = Job(make, tmp_path)
    process = job.at_work()
    stopping = job.spawn(["stop"])
    eventually(lambda: Ledger(job.folder).newest(StopAsked))
    if make in (audit, bench):  # these finish the turn that is under way
        job.let_go()
    assert (ended(stopping)[0], ended(process)[0]) == (0, 0)
    job.finish()


@pytest.mark.parametrize("make", [loop, audit, study])
def test_what_is_told_reaches_a_later_brief(make, tmp_path):
    job = Job(make, tmp_path)
    process = job.at_work()
    assert ended(job.spawn(["tell", "-m", "Mind the gap."]))[0] == 0
    process.kill()
    ended(process)
    job.finish()
    with Ledger(job.folder) as ledger:
        attached = [text for event in ledger.events() for text in ledger.attachments(event.id).values()]
    assert any(b"- Mind the gap." in text for text in attached)
