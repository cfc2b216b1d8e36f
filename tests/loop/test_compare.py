"""`assay compare`."""

import os
import random

import pytest
from support import git

from assay.core.ledger import Ledger
from assay.loop.results.markdown import plain
from assay.loop.rule import Score
from assay.loop.rule.sequential import judge, looks
from assay.secrets import Secrets


def commit(project):
    git(project.folder, "init", "--initial-branch", "main")
    git(project.folder, "add", "--all")
    git(project.folder, "commit", "--message", "The base")
    return project


def compared(project, *arguments, code=0):
    return project.assay("compare", "--base", "main", "--json", *arguments, code=code).json


@pytest.mark.parametrize(("x", "verdict", "code"), [("9", "better", 0), ("-7", "worse", 1)])
def test_a_clear_difference_stops_it_early(project, x, verdict, code):
    found = compared(commit(project.number(noise=0.3)).write({"x": x}), code=code)
    assert (found["verdict"], found["runs"], found["changed"]) == (verdict, 10, ["x"])
    assert found["gain"]["low"] < float(x) - 1 + 0.5 and found["gain"]["high"] > float(x) - 1 - 0.5


def test_within_the_least_gain_it_is_the_same_and_else_unresolved(project):
    commit(project.number(noise=1)).write({"x": "1 again"})
    assert compared(project, "--min-gain", 9)["verdict"] == "same"
    found = compared(project, "--runs", 4)
    assert found["verdict"] == "unresolved" and found["more_runs"] > 0


def test_two_pairs_that_agree_by_chance_decide_nothing():
    heads_against_tails = [(Score(0, 0, 0.0), Score(0, 0, 1.0))] * 2
    assert judge(heads_against_tails, 1, False, 0)[0] == "unresolved"


def test_it_leaves_the_folder_and_a_running_loop_alone(project):
    def state():
        paths = (path for path in project.folder.rglob("*") if path.is_file())
        return {path: (path.read_bytes(), os.stat(path).st_mtime_ns) for path in paths}

    commit(project.number().task(score={"setup": "touch made"})).write({"x": "2"})
    os.utime(project.folder / "score.sh", (0, 0))  # git would refresh its index for this
    with Ledger(project.folder, Secrets()):
        before = state()
        assert compared(project)["verdict"] == "better"
        assert state() == before


def test_without_a_task_each_side_has_its_own_files_and_both_the_untracked(project):
    project.write(
        {
            "lib/gone[1]": "5\n",
            "lib/same": "1\n",
            "eval.sh": "cat lib/* data | awk '{s += $1} END {print \"loss:\", s}'",
        }
    )
    commit(project).write({"data": "100\n", "lib/new": "2\n"})
    (project.folder / "lib/gone[1]").unlink()
    git(project.folder, "add", "lib")
    found = compared(project, "--command", "sh eval.sh", "--metric", "loss")
    assert (found["verdict"], found["gain"]["start_score"], found["gain"]["score"]) == ("better", 106, 103)
    assert not (project.folder / ".assay").exists()


def test_a_command_by_itself_is_timed_and_the_answer_is_markdown(project):
    commit(project.write({"work.sh": "sleep 0.3"})).write({"work.sh": "sleep 0.01"})
    text = project.assay("compare", "--base", "HEAD", "--command", "sh work.sh").out
    assert (
        text.startswith("### Better than HEAD (") and "times as fast" in text and "| assay.seconds |" in text
    )


def test_a_changed_scorer_scores_both_and_other_code_is_compared_too(project):
    project.number().write({"bonus": "0"}).task(
        score={"run": "echo $(($(cat x) + $(cat bonus))) >$ASSAY_OUT/x"}
    )
    commit(project).write({"score.sh": 'echo "score: $(cat $ASSAY_OUT/x)0"'})
    assert compared(project)["verdict"] == "same"
    assert compared(project.write({"bonus": "1"}))["gain"]["estimate"] == 10


def test_the_luck_of_a_hard_coded_seed_is_no_gain(project):
    train = "import random\nrandom.seed(1)\nprint('accuracy:', [random.random() for _ in range({})][-1])"
    commit(project.write({"train.py": train.format(1)})).write({"train.py": train.format(2)})
    found = compared(
        project, "--command", "python -S train.py", "--metric", "accuracy", "--runs", 10, code=None
    )
    assert found["gain"]["basis"] == "seeds" and "made to vary" in found["notes"][0]


def test_a_gain_that_breaks_a_guard_is_worse(project):
    project.number().task(
        score={"command": "sh score.sh; echo size: $(cat $ASSAY_OUT/x)", "guards": ["size <= start * 1.5"]}
    )
    assert compared(commit(project).write({"x": "2"}), code=1)["verdict"] == "worse"


def test_bad_input_is_named(project):
    assert "not a git repository" in project.refused("compare", "--base", "main")
    commit(project.write({"x": "1"}))
    assert "cannot find the revision" in project.refused("compare", "--base=--output=made")
    assert "--command" in project.refused("compare", "--base", "main")
    assert "--direction" in project.refused(
        "compare", "--base", "main", "--command", "true", "--metric", "zest"
    )


def test_stopping_at_the_first_answer_keeps_the_error_rate():
    def verdict(draws):
        level = 0.0
        pairs = []
        for count in planned:
            while len(pairs) < count:
                level += draws.gauss(0, 0.5)
                pairs.append(tuple(Score(0, 0, level + draws.expovariate(1)) for _ in range(2)))
            found = judge(pairs, len(planned), False, 0)[0]
            if found != "unresolved":
                break
        return found

    planned = looks(80)
    assert sum(verdict(random.Random(seed)) != "unresolved" for seed in range(300)) <= 15


def test_text_stays_text():
    assert plain("![a](//b) <i> | @c #1 a_b") == r"!\[a\](//b) \<i\> \| @&#8203;c #&#8203;1 a_b"
