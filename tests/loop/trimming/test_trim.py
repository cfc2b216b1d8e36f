import subprocess
import sys

import pytest
from support import eventually, git

import assay
from assay.loop.scoring.result import SeedSource
from assay.loop.trimming.trim import CONFIRMING

SUM = "awk '/^[0-9]/ {s += $1} END {print \"score:\", s}' $ASSAY_OUT/x"
EDITS = [
    "sed -i '1s/1/4/; 3s/.*/# <b>idle/' x; echo raises @one",
    "sed -i 5s/1/2/ x; echo '# more' >>x; echo raises two",
]
TRIMMED = "4\n#a\n#b\n#c\n2\n#d\n"


@pytest.fixture
def ran(project):
    project.number().write({"x": "1\n#a\n#b\n#c\n1\n#d\n"}).task(score={"command": SUM})
    project.tries(*EDITS).run()
    return project


@pytest.mark.slow
def test_idle_edits_go_everywhere_and_can_come_back(ran):
    before = ran.status()
    done = ran.assay("trim", "--json")
    status = done.json
    assert done.err.startswith("The best has 4 edits. Trimming takes up to")
    assert [(edit["tries"], edit["share"]) for edit in status["trim"]["edits"]] == [([1], 0.75), ([2], 0.25)]
    assert (status["gain"]["estimate"], status["gain"]["established"]) == (4, True)
    assert (status["tries"], status["runs"]) == (before["tries"], before["runs"]), "its budget is its own"
    assert "idle" not in ran.assay("diff").out
    assert "<b>75%</b> Try 1: raises @one" in assay.report(ran.folder)
    assert "| Try 1: raises @&#8203;one | x:1 | 75% |" in ran.assay("export", "--format", "markdown").out
    git(ran.folder, "init")
    ran.assay("export", "--format", "git", "--out", "found")
    assert git(ran.folder, "show", "found:x") == TRIMMED.strip()
    ran.assay("apply")
    assert (ran.folder / "x").read_text() == TRIMMED

    ran.assay("trim", "--undo")
    ran.assay("apply")
    assert ran.status()["trim"] is None and "idle" in (ran.folder / "x").read_text()


@pytest.mark.slow
def test_it_resumes_after_a_kill_and_repeats_no_run(ran):
    with subprocess.Popen(
        [sys.executable, "-m", "assay", "trim", ran.folder], stderr=subprocess.DEVNULL
    ) as trimming:
        eventually(lambda: len(ran.events("trim run")) >= 3)
        trimming.kill()
    status = ran.assay("trim", "--json").json
    assert len(ran.events("trim run")) == status["trim"]["runs"]


def test_a_trimmed_version_that_fails_on_fresh_seeds_does_not_replace_the_best(project):
    project.number().write({"x": "1\n#\n#\n-\n"}).task(score={"command": SUM})
    project.tries("sed -i 1s/1/2/ x").run("--seed", 1)
    (began,) = project.events("job")
    seed = SeedSource(1, began["seed"], began["salt"]).of("trim", 1, CONFIRMING).public
    project.tries("sed -i 1s/1/2/ x", "sed -i '1s/2/3/; 3s/#/# guard/' x")
    fails = f"grep -q '^1\\|guard' $ASSAY_OUT/x || [ $ASSAY_SEED != {seed} ] || exit 1"
    project.task(score={"command": f"{fails}; {SUM}"}).run()
    status = project.assay("trim", "--json").json
    assert status["trim"] is None and "it failed in 1 of 3 pairs" in status["trimming"]


@pytest.mark.slow
def test_a_later_keep_ends_the_trim_and_the_holdout_knows_which_version_it_saw(ran):
    ran.task(holdout={}, score={"command": f"echo $ASSAY_SPLIT; {SUM}"}).run()
    ran.assay("holdout")
    assert ran.assay("trim", "--json").json["holdout"] is None
    assert ran.assay("holdout", "--json").json["reused"]
    assert ran.tries(*EDITS, "sed -i 1s/4/9/ x").run()["trim"] is None


def test_without_a_gain_there_is_nothing_to_trim(project):
    project.number().tries("echo 0 >x").run()
    assert "no gain is established" in project.refused("trim")
