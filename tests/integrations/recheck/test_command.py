import json

import pytest
from support import git

from assay.cli import execute


@pytest.fixture
def recheck(capsys):
    def call(*arguments, code=0):
        with pytest.raises(SystemExit) as ended:
            execute(["recheck", *map(str, arguments)])
        said = capsys.readouterr()
        assert (ended.value.code or 0) == code, said
        return said.out + said.err * bool(code)

    return call


def test_the_published_log(recheck, shared):
    log = shared / "data/logs/autoresearch-results.tsv"
    found = json.loads(recheck(log, "--noise", 0.000695, "--json"))
    assert (found["keeps"], found["within_noise"]) == (22, 14)
    assert recheck(log).startswith("14 of 22 keeps lie inside the noise")
    for noise in ("-1", "nan"):
        assert "noise" in recheck(log, "--noise", noise, code=2)


def test_commits_are_scored_again_and_a_lucky_seed_does_not_hold(recheck, project):
    train = "import random\nrandom.seed({})\nprint('loss:', {} + random.random())\n"
    project.task(
        edit=["train.py"], score={"command": "python -S train.py", "metric": "loss", "direction": "min"}
    )
    git(project.folder, "init")
    rows = ["commit\tloss\tstatus\tdescription"]
    for seed, level, logged in ((0, 10, 10.84), (0, 5, 5.84), (1, 5, 5.13)):
        project.write({"train.py": train.format(seed, level)})
        git(project.folder, "add", ".")
        git(project.folder, "commit", "-m", "a try")
        commit = git(project.folder, "rev-parse", "--short", "HEAD") if len(rows) > 1 else "baseline"
        rows.append(f"{commit}\t{logged}\tkeep\tsomething")
    log = project.folder.parent / "results.tsv"
    log.write_text("\n".join([*rows, "abc1234\t5.0\tkeep\tlost"]))

    again = json.loads(recheck(log, "--task", project.folder, "--seeds", 3, "--json"))["rescored"]

    real, lucky, lost = again["keeps"]
    assert (real["gain"]["estimate"], real["gain"]["established"]) == (pytest.approx(5), True)
    assert (lucky["gain"]["estimate"], lucky["gain"]["established"]) == (0, False)
    assert (lost["gain"], again["gain"]["estimate"]) == (None, pytest.approx(5))
    assert "not in the repository" in recheck(log, "--task", project.folder, "--seeds", 2)
    project.task(budget={"runs": 5})
    assert "need 15 runs" in recheck(log, "--task", project.folder, code=2)


def test_the_output_says_what_was_read_and_marks_a_loss(recheck, tmp_path):
    log = tmp_path / "results.tsv"
    log.write_text("commit,left,right,status\na,10,1,keep\nb,20,2,keep\nc,5,3,keep\nd,5.5,4,keep\n")
    named = (log, "--metric", "Left", "--direction", "max", "--noise", 1)
    said = recheck(*named)
    found = json.loads(recheck(*named, "--json"))
    why = "The metric is `left`, as --metric says. Higher is better, as --direction says."
    assert said.startswith("1 of 3 keeps")
    assert why in said
    assert "a loss" in next(line for line in said.splitlines() if line.startswith("c "))
    assert (found["notes"][0], found["losses"]) == (why, 1)
    assert [keep["within_noise"] for keep in found["details"]] == [False, False, True]
