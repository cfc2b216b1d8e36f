"""A loop in one process, and its user in another."""

import time
from contextlib import contextmanager

import pytest
from support import alive, eventually, unique_sleep

import assay


@pytest.fixture
def held(project):
    """Runs these tries, and holds the second until the block ends."""

    @contextmanager
    def hold(*scripts, **budget):
        mark = unique_sleep()
        project.number().tries(scripts[0], f"sleep {mark}; {scripts[1]}", *scripts[2:]).task(
            budget={"runs": 20, **budget}
        )
        with project.spawn() as running:
            try:
                eventually(lambda: alive(mark))
                yield running
            finally:
                for sleeper in alive(mark):
                    sleeper.kill()
        assert running.returncode == 0

    return hold


@pytest.mark.slow
def test_what_is_told_reaches_every_later_brief(project, held):
    project.number().assay("tell", "-m", "Before the start.")
    with held("cat $ASSAY_BRIEF; echo 2 >x", "echo 3 >x", "cat $ASSAY_BRIEF", "cat $ASSAY_BRIEF"):
        project.assay("tell", "-m", "Avoid <even> numbers.")
    assert "Before the start." in project.printed(1)
    assert all("- Avoid <even> numbers." in project.printed(number) for number in (3, 4))
    assert "Avoid &lt;even&gt; numbers." in assay.report(project.folder)


@pytest.mark.slow
def test_a_stop_confirms_the_best_and_the_next_run_goes_on(project, held):
    with held("echo 2 >x", "echo 3 >x", "echo 4 >x"):
        status = project.assay("stop", "--json").json
    assert (status["state"], status["stop_reason"], status["tries"], status["gain"]["established"]) == (
        "stopped",
        "asked",
        1,
        True,
    )
    assert "Nothing is running" in project.assay("stop").out
    assert project.tries("", "echo 3 >x", "echo 4 >x").task(budget={"runs": 40}).run()["best"]["try"] == 3


@pytest.mark.slow
def test_a_new_goal_and_budget_take_effect(project, held):
    with held("echo 2 >x", "echo 3 >x", "cat $ASSAY_BRIEF; echo 4 >x", tries=2):
        project.task(goal="A new goal.", budget={"tries": 3})
    assert "A new goal." in project.printed(3)
    assert "has stopped" in project.assay("run").err


@pytest.mark.slow
def test_a_task_that_is_half_edited_harms_nothing(project, held):
    with held("echo 2 >x", "echo 3 >x", "echo 4 >x"):
        (project.folder / "assay.toml").write_text("[budget")
    assert project.status()["best"]["try"] == 3


@pytest.mark.slow
def test_status_says_what_is_happening_and_what_is_left(project, held):
    with held("echo 2 >x", "echo 3 >x", "echo 4 >x", time="1h"):
        now = project.status()["now"]
        said = project.assay("status").out
    assert (now["doing"], now["left"]["tries"], now["left"]["usd"]) == ("Try 2: proposing", 2, None)
    assert now["since"] <= time.time() and now["since"] < now["ends_at"] < now["since"] + 3600
    assert "Try 2: proposing" in said and "Left: 2 tries" in said and "It should end at about" in said
    assert project.status()["now"] is None


@pytest.mark.slow
def test_an_edit_of_the_users_own_is_the_next_try_and_the_result_says_so(project, held):
    with held("echo 2 >x", "echo 3 >x", "echo 4 >x"):
        project.write({"x": "9\n"})
        assert "next try" in project.assay("try", "-m", "mine").out
    status = project.status()
    assert (status["best"], status["proposer_isolated"]) == ({"try": 3, "score": 9}, False)
    assert project.log()[3]["description"] == "mine"


@pytest.mark.slow
def test_a_veto_voids_a_keep_with_all_built_on_it_and_tells_the_proposer_why(project, held):
    with held("echo 8 >x", "echo 9 >x", "cat $ASSAY_BRIEF; echo 2 >x"):
        project.assay("tell", "--veto", 1, "-m", "Eight is unlucky.")
        assert "veto of try 1" in project.status()["warnings"][0]
    assert project.statuses() == ["invalid", "invalid", "keep"]
    assert "the user vetoed try 1: Eight is unlucky." in project.printed(3)


def test_a_veto_after_the_run_takes_the_claim_back(project):
    project.number().tries("echo 2 >x", "echo 3 >x").run()
    assert "there is no try 7" in project.refused("tell", "--veto", 7, "-m", "No.")
    project.assay("tell", "--veto", 2, "-m", "No.")
    assert (project.status()["best"]["try"], project.status()["gain"]) == (1, None)
    assert project.run()["gain"]["estimate"] == 1
