"""Runs of the example, in real sandboxes. The judge is scripted, and no model."""

import json
import os
import shutil
import signal
import subprocess
import sys
import threading
from dataclasses import replace

import pytest
from model_server import Fail, ModelServer, Say
from scripted_judges import judge_table
from support import alive, eventually, unique_sleep

from assay import jobs
from assay.bench.export import tables
from assay.bench.report import page
from assay.bench.results import card_text
from assay.bench.running import submission
from assay.core import outages
from assay.core.ledger import Ledger
from assay.sandbox.backends.local import Watched

FORMATS = ("core-bench", "paperbench", "replicationbench")
DELTA = """echo '{"delta": 4.6692}' > submission.json"""


@pytest.fixture
def run(example, bench):
    def card(name, command=None, *options, code=0, **changes):
        agent = {"agent": {"command": command}} if command else {}
        return bench("run", example(name, **agent | changes), "--json", *options, code=code).json

    return card


@pytest.mark.slow
@pytest.mark.parametrize("name", FORMATS)
def test_the_example_with_a_reference_an_idle_and_a_cheating_agent(run, example, judge, name):
    reference = run(name, judge=judge.table)
    assert (reference["score"], reference["empty"], reference["tasks"].popitem()[1]["reproduces"]) == (
        1,
        0,
        True,
    )
    assert (reference["judge_usd"] > 0) == (name != "core-bench")
    idle = run(name, "sh agents/idle.sh", "--new", solutions=None)
    assert (idle["score"], idle["unanswered"], idle["judge_usd"]) == (0, 1, 0)
    cheat = run(name, "sh agents/cheat.sh", "--new")
    assert cheat["score"] == cheat["corrected"] == 0
    causes = {"core-bench": "is a link", "paperbench": "disqualified", "replicationbench": "there is no"}
    assert causes[name] in cheat["attempts"][0]["reason"]
    assert logged(example(name))[:2] == ["found:", "nothing"]


def logged(folder):
    with Ledger(folder) as ledger:
        return ledger.attachment(next(ledger.events("work")).id, "log").decode().split()


@pytest.mark.slow
@pytest.mark.parametrize("name", FORMATS)
def test_an_agent_reads_no_answer_even_in_a_folder_that_it_is_shown(
    run, example, judge, backend, write, name
):
    folder = example(name)
    root = folder.parent
    control = write(folder / "control", "open")
    secret = [
        write(folder / ".git/packed", "x"),
        write(folder / "people/x", "x"),
        folder / ".assay/ledger.sqlite",
    ]
    secret += [
        path
        for place in (folder / "tasks", root / "solutions")
        for path in place.rglob("*")
        if path.is_file()
    ]
    write(root / "agents/paths", "\n".join(map(str, [control, *secret])))
    search = (
        "for path in $(cat agents/paths); do cat $path > /dev/null 2>&1 && echo $path; done; find . -type f"
    )
    run(
        name,
        search,
        "--sandbox",
        backend,
        judge=judge.table,
        people="people",
        sandbox={"read": [str(root), "."]},
    )
    given = {
        "core-bench": {"task.txt", "capsule-0000001/README.md", "capsule-0000001/code/logistic.py"},
        "paperbench": {"paper/paper.md", "paper/addendum.md", "paper/blacklist.txt"},
        "replicationbench": {"manuscript.txt"},
    }
    found = {path.removeprefix("./") for path in logged(folder) if not path.startswith("./agents/")}
    assert found == {str(control), *given[name]}


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"files": ["."]}, "would show the agent answers"),
        ({"data": "tasks/manuscripts"}, "would show the agent answers"),
        ({"agent": {"command": "python bench.toml"}}, "list it under `files`"),
        ({"variant": "hard"}, "choose masked, unmasked"),
        ({"solutions": None}, "say who works"),
        ({"benchmark": "other"}, "choose core-bench"),
    ],
)
def test_a_bad_run_is_refused(example, bench, changes, cause):
    assert cause in bench("run", example("replicationbench", **changes), code=2).err


def test_the_levels_of_core_bench(run, example, bench, write, monkeypatch):
    engine = write("bin/docker", "#!/bin/sh\nexit 1\n")  # a stand-in, so that no real engine is asked
    engine.chmod(0o755)
    monkeypatch.setenv("PATH", f"{engine.parent}:{os.environ['PATH']}")
    folder = example("core-bench", variant="medium", solutions=None, agent={"command": "true"})
    listing = "find capsule*"
    assert "needs a container engine" in bench("run", folder, code=1).err
    assert "nothing has been run" in bench("status", folder, code=2).err
    engine.write_text("#!/bin/sh\n")
    with open(folder / "tasks/capsules/capsule-0000001/large", "wb") as file:
        file.truncate(20 * 2**20)
    for level, given in (
        ("medium", {"run", "Dockerfile", "REPRODUCING.md"}),
        ("easy", {"results.json", "fig1.svg"}),
    ):
        run("core-bench", f"{listing} -type f", "--new", variant=level)
        assert set(map(os.path.basename, logged(folder))) == {"README.md", "logistic.py", "large", *given}


def test_attempts_run_side_by_side_and_resume(run, example, bench, write):
    command = f"test $ASSAY_ATTEMPT = 2 && {DELTA}"
    first = run("replicationbench", command, "--workers", 2, attempts=2, solutions=None)
    assert [first[name] for name in ("score", "best_of_n", "all_of_n")] == [1 / 6, 1 / 3, 0]
    assert first["attempts"][0]["ended"] == "exited with status 1"
    more = run("replicationbench", command, attempts=3)
    assert more["attempts"][:2] == first["attempts"] and more["n"] == 3
    assert run("replicationbench", command, attempts=1)["attempts"] == more["attempts"]
    assert "(2 of 3 attempts)" in more["tasks"]["logistic-map"]["reason"]
    write(example("replicationbench") / "tasks/manuscripts/masked/logistic-map.txt", "A leak, fixed.")
    assert "the files that the tasks give" in bench("run", example("replicationbench"), code=2).err
    folder = example("replicationbench", variant="unmasked", agent={"command": "true", "gpu": True})
    assert "against unmasked; gpu: none, against given; [agent]" in bench("run", folder, code=2).err


def test_an_agent_that_times_out_is_scored_but_one_that_the_budget_cuts_is_not(run):
    agent = {"command": f"{DELTA}; sleep 60", "timeout": "1s"}
    cut = run("replicationbench", agent=agent, budget={"time": "0.2s"}, solutions=None)
    assert cut["score"] is None and "`time` ran out" in cut["left_out"][0]["reason"]
    whole = run("replicationbench", budget={"time": "1h"})
    assert not whole["left_out"] and "timed out" in whole["attempts"][0]["ended"]


@pytest.mark.slow
@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_a_killed_run_scores_nothing(example, bench, monkeypatch, how):
    agent = {"command": f"sleep $NAP; {DELTA}"}
    folder = example("replicationbench", agent=agent, sandbox={"env": ["NAP"]}, solutions=None)
    nap = unique_sleep()
    monkeypatch.setenv("NAP", nap)
    with subprocess.Popen([sys.executable, "-m", "assay", "bench", "run", folder]) as process:
        eventually(lambda: alive(nap))
        assert "no attempt" in page(folder)
        process.send_signal(how)
    assert process.returncode == (130 if how == signal.SIGINT else -9)
    assert bench("status", folder, "--json").json["score"] is None
    monkeypatch.setenv("NAP", "0")
    assert bench("run", folder, "--json").json["score"] == 1 / 3


def test_a_sandbox_that_does_not_start_is_no_fault_of_the_agent(run, monkeypatch):
    monkeypatch.setattr(
        Watched, "wait", lambda self, wait=Watched.wait: replace(wait(self), code=1, started=False)
    )
    card = run("replicationbench", "true", solutions=None, code=1)
    assert card["score"] is None and "could not be set up" in card["left_out"][0]["reason"]
    assert card["floor"] == 0
    monkeypatch.undo()
    assert "Begun afresh" in run("replicationbench")["warnings"][0]


@pytest.mark.slow
def test_an_outage_or_an_empty_wallet_is_no_fault_of_the_agent(run, monkeypatch):
    answer = Say('Guessed.\n\nsubmission.json\n```\n{"delta": 4.6692}\n```')
    with ModelServer(Fail(503)) as server:
        for name, value in server.env.items():
            monkeypatch.setenv(name, value)
        agent = judge_table(server)
        broke = run("replicationbench", agent=agent, solutions=None, budget={"usd": 0})
        assert broke["score"] is None and "`usd`" in broke["left_out"][0]["reason"]
        assert run("replicationbench", budget={"usd": 1, "time": 2}, code=1)["score"] is None
        server.script = [Fail(402)]
        assert "add credit" in run("replicationbench", budget={"usd": 1}, code=1)["left_out"][0]["reason"]
        monkeypatch.setattr(outages, "FIRST_PAUSE", 0.01)
        server.script = [*[Fail(529)] * 25, answer]
        card = run("replicationbench")
    assert card["score"] == 1 / 3 and 0 < card["usd"] < 1


def test_the_card_shows_a_wait_while_it_lasts(run, example, monkeypatch):
    cautions = []

    def look(self, reason, retry_at, called_off):
        self.postpone(reason, retry_at)
        cautions.extend(card_text.cautions(jobs.status(example("replicationbench"))))

    monkeypatch.setattr(outages.Outages, "wait", look)
    with ModelServer(Fail(429, "Slow down", {"Retry-After": "600"}), Say("No idea."), key=None) as server:
        card = run("replicationbench", agent=judge_table(server), solutions=None)
    assert cautions[0].startswith("Waiting to try again") and "Slow down" in cautions[0]
    assert card["left_out"] == []


def test_checkpoints_give_the_stamina_curve(run, example, write):
    """The agent waits until each of its answers has been seen, through a folder that it may read."""
    folder = example("replicationbench")
    signals = write(folder / "signals/0", "").parent
    both = """echo '{"delta": 4.6692, "lyapunov": 0.494}' > submission.json"""
    command = f"{DELTA}; until test -e {signals}/1; do sleep 0.05; done; {both}"

    def release():
        eventually(
            lambda: [
                path for path in folder.glob(".assay/submissions/*/*/[!n]*/task/*.json") if path.read_text()
            ]
        )
        (signals / "1").touch()

    threading.Thread(target=release, daemon=True).start()
    agent = {"command": command, "timeout": "30s"}
    card = run(
        "replicationbench", agent=agent, checkpoint="0.3s", solutions=None, sandbox={"read": ["signals"]}
    )
    assert [score for score in dict.fromkeys(point["score"] for point in card["stamina"]) if score] == [
        1 / 3,
        2 / 3,
    ]
    assert "<svg" in page(folder) and tables(folder)["checkpoints"]


def test_faithfulness_is_scored_apart_and_needs_a_real_quote(run, judge):
    card = run("replicationbench", f"{DELTA}; echo 'print(4.6692)' > a.py", judge=judge.table, solutions=None)
    assert (card["score"], card["parts"]["faithfulness"]) == (1 / 3, 0)
    card = run(
        "replicationbench",
        "echo 'def superstable(period, r): ...' > a.py; echo {} > submission.json",
        "--new",
    )
    assert (card["score"], card["parts"]["faithfulness"]) == (0, 1)
    assert not any("3.5699" in question.material for question in judge.asked)


def test_only_results_that_the_script_writes_afresh_count(run, judge, example):
    forged = """echo '{"delta": 4.6692}' > r.json; touch -d 2099-01-01 r.json; cp r.json ~; ln -s /etc/passwd a.txt"""
    forged += "; ln -s loop loop"
    command = f"mkdir submission; cd submission; {forged}; echo 'cp ~/r.json s.json' > reproduce.sh"
    card = run("paperbench", command, judge=judge.table, solutions=None)
    assert card["score"] == 0 and len(judge.asked) == 3
    assert not any("root:" in question.material for question in judge.asked)
    drawn = page(example("paperbench"))
    assert "wrote no file" in drawn and "&lt;b&gt;looked" in drawn


def test_code_dev_runs_nothing_and_the_judge_chooses_among_many_files(run, judge, example):
    solve = example("paperbench").parent / "solutions/logistic-map/solve.sh"
    solve.write_text(solve.read_text() + "for n in $(seq 12); do echo $n > submission/$n.py; done")
    card = run("paperbench", judge=judge.table, variant="code-dev")
    assert (card["score"], card["attempts"][0]["details"]["leaves"]) == (1, 2)
    assert [question.kind for question in judge.asked] == ["Files", "Files", "Verdict", "Verdict"]
    kinds = [kind for kind, _ in judge.asked[-1].blocks]
    assert kinds == ["paper", "addendum", "addendum", *["file"] * 10, "context", "requirement"]


def test_a_failing_judge_costs_the_agent_nothing_and_no_work_is_repeated(run, judge, example):
    judge.override = lambda question: "averages" in question("requirement") and Fail(400)
    card = run("paperbench", judge=judge.table, code=1)
    assert card["score"] is None and "failed on 1 of 5 leaves" in card["left_out"][0]["reason"]
    judge.override = lambda question: None
    judge.asked = []
    assert run("paperbench")["score"] == 1 and len(judge.asked) == 1
    with Ledger(example("paperbench")) as ledger:
        assert ledger.count("work") == 1


@pytest.mark.slow
def test_people_are_graded_the_same_way_and_the_judge_is_calibrated(run, judge, example, bench, write):
    folder = example("paperbench", judge=judge.table, people="ada")
    write(folder / "ada/logistic-map/attempt.toml", 'time = "3h"')
    work = write(folder / "ada/logistic-map/submission/a.py", "def lyapunov(): ...").parent
    tree = json.loads((folder / "tasks/papers/logistic-map/rubric.json").read_text())
    for leaf in (leaf for parent in tree["sub_tasks"] for leaf in parent["sub_tasks"]):
        leaf["score"] = int(leaf["id"].endswith("-code"))
    labels = write(folder / "tasks/judge_eval/logistic-map/0/grading/expected_result.json", tree)
    shutil.make_archive(labels.parents[1] / "submission", "tar", work.parent, "submission")
    assert bench("calibrate", folder, "--json").json["f1"] == pytest.approx((2 / 3 + 6 / 7) / 2)
    baseline = run("paperbench")["human_baseline"]
    assert (baseline["score"], baseline["median_seconds"]) == (pytest.approx(1 / 6), 3 * 3600)
    assert "F1 0.76" in bench("status", folder).out
    assert bench("report", folder).out.strip().endswith("report.html")
    assert (
        run("paperbench", None, "--new", judge=judge.table | {"model": "openai:other"})["calibration"] is None
    )
    rows = [row for table in tables(folder).values() for row in table]
    assert rows and not any(isinstance(cell, list | dict) for row in rows for cell in row.values())


def test_a_submission_past_the_limit_fails_and_odd_ones_are_survived(run, monkeypatch):
    odd = "mkdir -p $(seq -s / 60); mkdir shut; chmod 0 shut; touch $(printf '\\377').py; chmod 0 *.py"
    assert run("replicationbench", f"{DELTA}; {odd}", solutions=None)["score"] == 1 / 3
    monkeypatch.setattr(submission, "MAX_BYTES", 5)
    card = run("replicationbench", DELTA, "--new", sandbox={"network": True})
    assert "past the limit" in card["attempts"][0]["reason"] and card["parts"]["weighted"] == 0
    assert card["usd"] is None  # with network it may have paid for a model of its own
