"""Proposing the next try while the last is scored."""

import pytest
from support import alive, unique_sleep

from assay.loop.proposing import dispatch

SUM = {
    "run": "sleep 0.3; cp x $ASSAY_OUT",
    "command": "awk '{s += $1} END {print \"score:\", s}' $ASSAY_OUT/x",
}
EDITS = [f"grep 'Try [0-9],' $ASSAY_BRIEF; sed -i {line}s/0/1/ x" for line in (1, 3, 5)]


def lines(project, *scripts):
    return project.number().write({"x": "0\n" * 5}).task(score=SUM).tries(*scripts)


@pytest.mark.slow
def test_an_edit_that_was_made_beside_a_keep_lands_on_it_at_no_cost_in_runs(project):
    status = lines(project, *EDITS).task(search={"overlap": True}).run()
    assert "→ pending" in project.printed(2), "it was proposed before try 1 had its score"
    assert ([row["parent"] for row in project.log()[1:]], status["best"]["score"]) == ([0, 1, 2], 3)
    assert status["runs"] == project.task(search={"overlap": False}).run("--new")["runs"]


@pytest.mark.slow
def test_one_that_does_not_merge_is_scored_as_it_was_proposed(project):
    lines(project, "sed -i 1s/0/1/ x", "sed -i '1s/.*/5/' x").task(search={"overlap": True}).run()
    assert [(row["parent"], row["status"]) for row in project.log()[1:]] == [(0, "keep"), (0, "keep")]


@pytest.mark.slow
def test_nothing_is_proposed_beyond_the_budget_and_a_plateau_calls_off_what_is_under_way(project):
    mark = unique_sleep()
    lines(project, "echo -1 >x", f"sleep {mark}").task(search={"overlap": True}, budget={"plateau": 1})
    assert (project.run()["stop_reason"], project.statuses(), alive(mark)) == ("plateau", ["discard"], [])
    lines(project, *EDITS).task(budget={"tries": 1}).run("--new")
    assert not project.events("outage")


@pytest.mark.slow
@pytest.mark.thorough
@pytest.mark.parametrize(
    ("changes", "overlaps"),
    [
        ({"budget": {"time": "1h"}}, True),
        ({}, False),
        ({"budget": {"time": "1h"}, "score": {"guards": ["assay.seconds < 60"]}}, False),
    ],
)
def test_unasked_it_overlaps_only_under_a_limit_on_time_and_beside_no_timing(
    project, monkeypatch, changes, overlaps
):
    monkeypatch.setattr(dispatch, "SHORTEST_RUN", 0)
    monkeypatch.setattr(dispatch, "WORTH_OVERLAPPING", 0)
    lines(project, *EDITS[:2]).task(**changes).run()
    assert ("→ pending" in project.printed(2)) == overlaps


def test_the_noise_that_doctor_measured_is_not_measured_again(project):
    def runs_of_the_start():
        project.run("--new")
        return len(project.events("run", purpose="search", **{"try": 0}))

    project.number().tries("echo 2 >x").assay("doctor")
    assert runs_of_the_start() == 1
    project.write({"x": "0\n"})
    assert runs_of_the_start() == 3
