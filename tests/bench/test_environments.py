"""Each task's own environment, what is left out for lack of one, the agent's clock, and init and doctor."""

import json
import signal
import subprocess
import sys
import time
import tomllib

import pytest
from containers import image_for
from support import alive, eventually, toml, unique_sleep

from assay.bench.benchmark import open_benchmark
from assay.bench.running import environment, watching
from assay.bench.running.plan import plan_of
from assay.bench.running.watching import AgentClock

RIGHT = """echo '{"mean": 4.47}' > submission.json"""
LOCAL = {"kind": "local", "dataset_name": "readings", "data_path": ["data/x/readings.txt"]}


@pytest.fixture
def run(own, bench, tmp_path):
    def card(command=RIGHT, *options, code=0, **keys):
        own.settings(agent={"command": command}, **keys)
        return bench("run", tmp_path, "--json", *options, code=code).json

    return card


def reasons(card):
    return {absence["task"]: absence["reason"] for absence in card["left_out"]}


def test_each_task_has_its_own_setup_and_one_that_fails_can_be_mended(own, run, bench, tmp_path):
    own.add("dice", "tides")
    keys = {
        "setup": RIGHT.replace("submission", "made"),
        "task": {"tides": {"setup": "echo no compiler; exit 3"}},
    }
    command = "mv made.json submission.json"
    card = run(command, code=1, **keys)
    assert (card["score"], card["floor"], card["protocol"]["tasks"]) == (1, 1, ["dice"])
    assert "no compiler" in reasons(card)["tides"]
    keys["task"] = {"tides": {"setup": "echo {} > made.json"}}
    card = run(command, **keys)
    assert (card["score"], card["left_out"]) == (0.5, [])
    own.settings(agent={"command": command}, **keys | {"setup": "true"})
    assert "`setup` or their `image` (dice)" in bench("run", tmp_path, code=2).err


def test_a_task_without_its_data_or_its_gpu_is_left_out(own, run, write, monkeypatch):
    monkeypatch.setattr(environment, "gpus", list)
    own.add("has", "lacks", "other-file", "forced", dataset=LOCAL)
    own.add("online", dataset={"kind": "wget", "dataset_name": "sky"})
    own.add("heavy", execution_requirements={"needs_gpu": True})
    write("data/has/raw/readings.txt", "1")
    write("data/other-file/notes.txt", "1")
    card = run(data="data", task={"forced": {"force": True}}, code=1)
    assert (card["score"], card["protocol"]["tasks"]) == (1, ["forced", "has"])
    found = reasons(card)
    assert "readings.txt) is missing" in found["lacks"] and "readings.txt" in found["other-file"]
    assert "sandbox.network" in found["online"] and "needs a GPU" in found["heavy"]


def test_network_or_a_setup_can_stand_in_for_data(own, run):
    own.add("online", dataset={"kind": "wget"})
    own.add("fetched", "empty", dataset=LOCAL)
    task = {"fetched": {"setup": "mkdir data; echo 1 > data/readings.txt"}, "empty": {"setup": "mkdir data"}}
    card = run(sandbox={"network": True}, task=task, code=1)
    assert (card["protocol"]["tasks"], list(reasons(card))) == (["fetched", "online"], ["empty"])


def test_a_papers_packages_are_its_setup_unless_bench_toml_has_another(own, tmp_path):
    wanted = {"dependencies": ["scipy>=1.4", "mpl_toolkits", "corner", "a; rm b"]}
    own.add("listed", "own", "off", execution_requirements=wanted, blacklist_packages=["corner"])
    own.settings(agent={"command": "true"}, task={"own": {"setup": "make"}, "off": {"setup": ""}})
    needs = plan_of(tmp_path).needs
    assert needs["listed"].setup.endswith("-- 'scipy>=1.4' 'a; rm b'")
    assert (needs["own"].setup, needs["off"].setup) == ("make", "")
    assert plan_of(tmp_path).without_defaults().needs["listed"].setup == ""


def test_the_published_papers_say_what_they_need(shared):
    benchmark = open_benchmark("replicationbench")
    tasks = benchmark.tasks(shared / "data/replicationbench")
    needs = {name: benchmark.needs(task, None) for name, task in tasks.items()}
    assert [name for name in needs if not needs[name].datasets] == ["abacus", "gw_cosmo", "stellar_obliquity"]
    assert "emcee" in needs["gw_cosmo"].setup and needs["abacus"].gpu


def test_a_table_must_name_a_task(own, bench, tmp_path):
    own.add("dice", "tides")
    own.settings(agent={"command": "true"}, only=["dice"], task={"tides": {}, "dcie": {}})
    assert "[task.dcie] names no task" in bench("run", tmp_path, code=2).err


@pytest.mark.parametrize(
    "command", ["no-such-agent > submission.json", "no-such-agent | cat", "python3 -m no_such"]
)
def test_a_command_that_does_not_start_is_no_zero(own, run, command):
    own.add("dice")
    card = run(command, code=1)
    assert card["score"] is None and "did not start" in reasons(card)["dice"]


@pytest.mark.parametrize("command", ["echo 1 > work.txt; no-such-tool", "exit 1"])
def test_a_crash_is_the_agents_own(own, run, command):
    own.add("dice")
    assert run(command)["score"] == 0


def test_an_image_that_cannot_be_had_costs_only_its_task(own, run, backend):
    own.add("dice", "tides")
    card = run(RIGHT, "--sandbox", backend, task={"tides": {"image": "./absent"}}, code=1)
    assert card["score"] == 1 and "image" in reasons(card)["tides"]


@pytest.mark.slow
def test_a_task_runs_in_its_own_image_whose_digest_is_kept(own, run):
    own.add("boxed", "bare")
    card = run(f"test -e /etc/test-image && {RIGHT}", task={"boxed": {"image": image_for()}})
    bare, boxed = card["attempts"]
    assert (bare["score"], bare["image"], boxed["score"], boxed["image"][:7]) == (0, None, 1, "sha256:")


@pytest.mark.slow
def test_a_reproduction_has_what_the_setup_made(example, bench, judge):
    command = "mkdir submission; echo 'cat ../tool.txt' > submission/reproduce.sh"
    keys = {"agent": {"command": command}, "judge": judge.table, "solutions": None}
    bench("run", example("paperbench", setup="echo made-by-$((6 * 7)) > tool.txt", **keys))
    assert any("made-by-42" in question.material for question in judge.asked)


def test_the_clock_leaves_out_a_pause_but_not_the_time_that_it_saw_pass(monkeypatch):
    monkeypatch.setattr(watching, "PAUSE_SECONDS", 0.4)
    monkeypatch.setattr(watching, "PULSE_SECONDS", 0.01)
    clock = AgentClock()
    time.sleep(0.5)  # nothing reads it, as when the process is stopped
    assert clock.seconds == 0
    with clock.running():
        time.sleep(0.6)
        assert clock.seconds > 0.1


@pytest.mark.slow
def test_a_pause_and_a_setup_are_not_the_agents_time(own, tmp_path):
    nap = unique_sleep()
    own.add("dice")
    agent = {"command": f"sleep {nap} & sleep 1; {RIGHT}"}
    own.settings(agent=agent, setup="sleep 2")
    command = [sys.executable, "-m", "assay", "bench", "run", tmp_path, "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        eventually(lambda: alive(nap))
        process.send_signal(signal.SIGSTOP)
        time.sleep(4)
        process.send_signal(signal.SIGCONT)
        card = json.load(process.stdout)
    assert card["score"] == 1 and 0.5 < card["median_seconds"] < 3


@pytest.mark.slow
def test_the_budget_remembers_an_interrupted_attempt(own, bench, tmp_path):
    nap = unique_sleep()
    own.add("dice")
    own.settings(agent={"command": f"sleep {nap} & sleep 4; {RIGHT}"}, budget={"time": "6s"})
    with subprocess.Popen([sys.executable, "-m", "assay", "bench", "run", tmp_path]) as process:
        eventually(lambda: alive(nap))
        time.sleep(2.5)
        process.send_signal(signal.SIGINT)
    assert "`time` ran out" in reasons(bench("run", tmp_path, "--json").json)["dice"]


def test_init_writes_a_run_that_doctor_can_try(own, bench, tmp_path):
    own.add("dice")
    own.add("tides", dataset=LOCAL)
    arguments = ("init", "replicationbench", tmp_path, "--tasks", tmp_path / "tasks")
    assert "is needed for 1 task: tides" in bench(*arguments).out
    assert "exists already" in bench(*arguments, code=2).err
    file = tmp_path / "bench.toml"
    table = tomllib.loads(file.read_text())
    assert table["tasks"] == "tasks" and plan_of(tmp_path).spec.agent.timeout == 3600

    def failures(command, code, **keys):
        file.write_text(toml(table | {"agent": {"command": command}} | keys))
        checks = bench("doctor", tmp_path, "--json", code=code).json["checks"]
        return [check["text"] for check in checks if check["level"] == "failed"]

    dice, tides = failures("no-such-agent", 1)
    assert "`no-such-agent` does not start" in dice and "readings.txt" in tides
    assert failures("true", 0, only=["dice"]) == []
    assert "nothing has been run" in bench("status", tmp_path, code=2).err
