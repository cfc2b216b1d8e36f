"""Tries that go wrong on few seeds, from the command line."""

import pytest

from assay.loop.scoring.result import SeedSource

pytestmark = pytest.mark.usefixtures("cheap_runs")

SEED = 3


def seed_of(index, purpose="confirm"):
    return SeedSource(1, SEED, "").of(purpose, 1, index).public


def on_seed(index, then, purpose="confirm"):
    return f"[ $ASSAY_SEED != {seed_of(index, purpose)} ] || {{ {then}; }}"


def scripts(project, *versions, start="echo 1"):
    """The score is what the script `x` prints, and each try is the next of `versions`."""
    project.write({"x": start} | {f"versions/{n}": text for n, text in enumerate(versions, 1)})
    project.task(
        edit=["x"], score={"command": "echo score: $(cat $ASSAY_OUT/x)", "run": "sh x >$ASSAY_OUT/x"}
    )
    project.task(score={"metric": "score", "direction": "max"})
    return project.task(proposer={"command": "cp versions/$ASSAY_TRY x"}, budget={"tries": len(versions)})


@pytest.mark.slow
@pytest.mark.parametrize("workers", [1, 3])
def test_a_crash_on_the_twentieth_seed_blocks_the_claim(project, workers):
    status = scripts(project, f"{on_seed(19, 'exit 1')}; echo 2").run("--seed", SEED, "--workers", workers)
    assert (status["best"]["try"], status["gain"]["established"]) == (1, False)
    assert status["gain"]["failure_bound"] is None


@pytest.mark.slow
def test_a_large_loss_on_the_twentieth_seed_leaves_the_gain_open(project):
    gain = scripts(project, f"{on_seed(19, 'echo -6; exit')}; echo 2").run("--seed", SEED)["gain"]
    assert gain["low"] < 0 < gain["estimate"]


@pytest.mark.slow
def test_a_flaky_edit_costs_only_what_was_built_on_it(project):
    flaky = on_seed(4, "exit 1")
    scripts(project, "echo 2", "echo 4", f"{flaky}; echo 7", f"{flaky}; echo 11", f"{flaky}; echo 16")
    status = project.run("--seed", SEED)
    assert project.statuses() == ["keep", "keep", "invalid", "invalid", "invalid"]
    assert "try 3 fails on a seed" in project.log()[5]["reason"]
    assert (status["best"]["try"], status["gain"]["estimate"], status["gain"]["established"]) == (2, 3, True)
    assert project.task(budget={"runs": 500}).run()["gain"] == status["gain"]
    project.assay("report")


@pytest.mark.slow
def test_a_seed_that_the_start_fails_on_too_is_left_out_and_named(project):
    bad = on_seed(4, "exit 1")
    scripts(project, f"{bad}; echo 2", start=f"{bad}; echo 1")
    said = project.assay("run", "--seed", SEED).out
    assert project.status()["gain"]["established"]
    assert "leaves out 1 pair in which the start failed" in " ".join(said.split())


def test_a_hang_on_one_seed_is_not_drawn_away_as_load(project):
    scripts(project, f"{on_seed(1, 'sleep 60')}; echo 2", start=f"{on_seed(1, 'sleep 0.2')}; echo 1")
    gain = project.task(score={"timeout": 0.5}).run("--seed", SEED)["gain"]
    assert not gain["established"]


def test_with_few_runs_the_claim_says_what_it_could_have_missed(project):
    said = scripts(project, "echo 2").task(budget={"runs": 12}).assay("run").out
    gain = project.status()["gain"]
    assert (gain["established"], gain["basis"], gain["n"]) == (True, "agreed", 3)
    assert gain["failure_bound"] == pytest.approx(0.632, abs=0.001)
    assert "in up to 64% of runs could have been missed" in " ".join(said.split())


@pytest.mark.slow
@pytest.mark.thorough
@pytest.mark.parametrize("limit", [{"runs": 180}, {"time": "50s"}], ids=["runs", "time"])
def test_a_search_that_its_budget_ends_leaves_room_for_cheap_pairs(project, limit):
    project.number().task(proposer={"command": "echo $ASSAY_TRY$ASSAY_TRY >x"}, budget=limit)
    status = project.run()
    assert (status["stop_reason"], status["gain"]["basis"]) == (*limit, "exact")
    assert status["runs"] <= limit.get("runs", status["runs"])
