"""Scores from before and after a change of scorer, data or metric are never compared."""

import os
import threading

import pytest
from support import alive, eventually

from assay.core.ledger import Ledger
from assay.loop.record.events import ScorerRun
from assay.loop.record.history import History
from assay.loop.record.replay import score_of
from assay.loop.rule.gain import confirm


@pytest.fixture
def ran(project):
    scorer = 'x=$(cat $ASSAY_OUT/x); echo "score: $((x + $(cat labels/offset)))"; echo "other: $((0 - x))"\n'
    project.number().write({"labels/offset": "100\n", "score.sh": scorer}).task(private=["labels/"])
    project.tries("echo 5 >x", "echo 7 >x").task(budget={"tries": 1}).run()
    return project.task(budget={"tries": 2})


@pytest.mark.slow
@pytest.mark.parametrize("changed", ["labels/offset", "score.sh"])
def test_start_and_best_are_measured_again(ran, changed):
    ran.write({changed: "0\n" if "labels" in changed else 'echo "score: $(cat $ASSAY_OUT/x)"\n'})
    said = ran.assay("run")
    status = ran.status()
    assert f"Changed after try 1: {changed}" in said.err
    assert (status["scale"], status["start"]["score"], status["best"]) == (2, 1, {"try": 2, "score": 7})
    assert status["gain"]["estimate"] == 6
    assert [row["scale"] for row in ran.log()] == [1, 1, 2]


def test_a_best_that_is_worse_by_the_new_metric_gives_way(ran):
    status = ran.task(score={"metric": "other"}).run()
    assert (status["best"], status["gain"]) == ({"try": 0, "score": -1}, None)
    assert "(earlier scorer)" in ran.assay("log").out
    ran.assay("report")


def test_with_no_tries_left_the_best_is_still_measured_again(ran):
    status = ran.write({"labels/offset": "0\n"}).task(budget={"tries": 1}).run()
    assert (status["best"], status["gain"]["score"], status["tries"]) == ({"try": 1, "score": 5}, 5, 1)


def test_with_no_runs_left_nothing_is_touched(ran):
    before = ran.status()
    assert (
        "labels/offset" in ran.write({"labels/offset": "0\n"}).task(budget={"runs": before["runs"]}).refused()
    )
    assert ran.status() | {"edited": [], "warnings": []} == before


def test_notes_logs_a_touch_and_an_apply_change_no_scale(ran):
    ran.write({"README.md": "notes", "run.log": "output"}).task(goal="Go on.", score={"timeout": "1m"})
    ran.assay("report", "--out", ran.folder / "out.html")
    ran.assay("apply")
    os.utime(ran.folder / "score.sh")
    assert ran.run()["scale"] == 1


def test_data_that_changes_during_a_run_starts_a_new_scorer_version_at_once(project, tmp_path):
    data = tmp_path / "data"
    data.mkdir()
    (data / "offset").write_text("100")
    project.number().write({"score.sh": f'echo "score: $(($(cat $ASSAY_OUT/x) + $(cat {data}/offset)))"\n'})
    waits = f"until [ -e {data}/go.lock ]; do sleep 0.01; done; sleep 0.3; echo 7 >x"
    project.task(sandbox={"read": [str(data)]}).tries("echo 5 >x", waits)

    def meddle():
        eventually(lambda: alive(f"{data}2"))  # the second try's proposer
        (data / "offset").write_text("0")
        (data / "go.lock").touch()

    project.task(proposer={"command": f"sh tries/$ASSAY_TRY.sh {data}$ASSAY_TRY"})
    threading.Thread(target=meddle, daemon=True).start()
    status = project.run()
    assert (status["scale"], status["best"], status["gain"]["estimate"]) == (2, {"try": 2, "score": 7}, 6)


def test_new_starts_from_the_folder_and_a_changed_edit_needs_it(ran):
    assert "--new" in ran.write({"y": "1"}).task(edit=["x", "y"]).refused()
    status = ran.write({"x": "6\n"}).run("--new")
    assert (status["start"]["score"], status["tries"], status["gain"]["times_confirmed"]) == (106, 2, 1)


def test_a_best_that_read_the_labels_falls_when_they_become_private(project):
    project.number().write({"x": "echo 1\n", "labels": "9\n"}).task(score={"run": "sh x >$ASSAY_OUT/x"})
    assert project.tries("echo cat labels >x").run()["keeps"] == 1
    status = project.task(private=["labels"]).run()
    assert (status["best"]["try"], status["gain"]) == (0, None)
    assert "Earlier tries may hold" in status["warnings"][-1]


def test_data_that_the_proposers_command_names_still_counts(project):
    project.number().write({"bonus": "1", "propose.sh": "echo 2 >x"}).tries("")
    project.task(proposer={"command": "sh propose.sh bonus"}).run()
    assert project.write({"propose.sh": "echo 3 >x"}).run()["scale"] == 1
    assert project.write({"bonus": "2"}).run()["scale"] == 2


@pytest.mark.slow
def test_a_new_scorer_version_does_not_lessen_the_discount_for_the_steps(project):
    scorer = """
        import json, os
        right = int(open(os.environ["ASSAY_OUT"] + "/x").read())
        print(json.dumps({"score": right / 200, "items": [n < right for n in range(200)]}))
        """
    project.number().write({"score.py": scorer}).task(score={"command": "python -S score.py"})
    project.tries(*(f"echo {x} >x" for x in (40, 80, 120, 2, 3, 4, 5))).run()
    gain = project.task(score={"guards": ["score >= 0"]}).run()["gain"]
    with Ledger(project.folder) as ledger:
        history = History.of(ledger)
        scores = [score_of(ledger, history, run) for run in ledger.read(ScorerRun, purpose="confirm")]
    last = sorted(scores[-2:], key=lambda score: score.number)
    assert gain["discounted"] == pytest.approx(
        confirm([last] * gain["n"], times_confirmed=2, tries=7, noise=0, steps=3).discounted
    )


@pytest.mark.slow
def test_a_best_that_a_changed_scorer_fails_gives_way_and_comes_back(project):
    project.number().tries("echo 2 >x", "echo 9 >x").run()
    ran = project.task(score={"guards": ["score < 5"]}).assay("run", "--json")
    assert "Try 2 was kept, and fails under the changed scorer" in ran.err
    assert ran.json["best"]["try"] == 1
    assert project.task(score={"guards": None}).run()["best"]["try"] == 2


def test_a_wrong_number_leaves_a_finished_run_as_it_was(project):
    project.number().tries("echo 2 >x").run()
    project.refused("run", "--again", 99)
    assert project.status()["stop_reason"] == "tries"
