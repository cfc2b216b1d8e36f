import random

import pytest

SCORER = """
    if [ $ASSAY_SPLIT = dev ]; then [ ! -e final -a ! -e inputs ] && bonus=0; else bonus=$(cat final/*); fi
    echo "score: $(($(cat $ASSAY_OUT/x) * (1 + ${bonus:?})))"
    """
RUN = "[ ! -e final ] && if [ $ASSAY_SPLIT = dev ]; then [ ! -e inputs ]; else cat inputs/*; fi && cp x $ASSAY_OUT"


@pytest.fixture
def ran(project):
    project.number().write({"score.sh": SCORER, "final/key": "9\n", "inputs/a": "\n", "plain/x": "3\n"})
    project.task(
        holdout={"files": ["inputs/"], "private": ["final/"]},
        baselines={"plain": "plain"},
        score={"run": RUN},
    )
    project.tries("echo 2 >x", "cat $ASSAY_BRIEF; ls; echo 5 >x").task(budget={"tries": 1}).run()
    return project


@pytest.mark.slow
def test_it_is_opened_once_for_start_best_and_baselines(ran, backend):
    before = ran.status()
    opened = ran.assay("holdout", "--json", "--sandbox", backend).json
    assert (before["holdout"], before["baselines"]) == (None, {"plain": 3})
    assert (opened["start_score"], opened["score"], opened["baselines"]["plain"]["score"]) == (10, 20, 30)
    assert (opened["gain"]["estimate"], opened["times_opened"], opened["reused"]) == (10, 1, False)
    runs = ran.events("holdout run")
    assert "The baseline plain scores better" in ran.assay("holdout").out
    assert ran.events("holdout run") == runs
    assert (ran.status()["holdout"]["score"], ran.status()["runs"]) == (20, before["runs"])


@pytest.mark.slow
def test_a_later_best_has_no_holdout_score_until_the_holdout_is_reused(ran):
    ran.assay("holdout")
    assert ran.task(budget={"tries": 2}).run()["holdout"] is None
    assert "20" not in ran.printed(2).split()
    assert "reused holdout (opened 2 times)" in ran.assay("holdout").out
    assert "reused holdout" in (ran.folder / ".assay/report.html").read_text()


def test_it_is_not_spent_when_there_is_nothing_to_compare(project):
    project.number().write({"score.sh": SCORER, "final/key": "9\n"}).task(holdout={"private": ["final/"]})
    project.tries("echo 0 >x", "echo 2 >x").task(budget={"tries": 1}).run()
    assert "stays unopened" in project.refused("holdout")
    assert not project.events("opening", "holdout run")
    project.task(budget={"tries": 2}).run()
    assert project.assay("holdout", "--json").json["times_opened"] == 1


@pytest.mark.slow
def test_openings_are_counted_by_content_across_runs(ran):
    ran.assay("holdout")
    (ran.folder / "final/key").rename(ran.folder / "final/renamed")
    ran.write({"inputs/b": " "}).run("--new")
    assert ran.assay("holdout", "--json").json["times_opened"] == 2
    ran.write({"final/renamed": "1234567\n"})
    assert ran.assay("holdout", "--json").json["times_opened"] == 1


def test_a_gain_that_does_not_carry_over_is_said_so(ran):
    said = ran.write({"final/key": "-2\n"}).assay("holdout").out
    assert "On the holdout no gain is shown: -1" in said


def test_a_scorer_that_fails_on_the_holdout_can_be_fixed(ran):
    assert "cannot be scored on the holdout" in ran.write({"score.sh": "exit 1"}).assay("holdout", code=1).err
    assert ran.write({"score.sh": SCORER}).assay("holdout", "--json").json["times_opened"] == 1


@pytest.mark.slow
@pytest.mark.parametrize("holdout", [{"private": ["final/"]}, {}], ids=["files", "no files"])
def test_a_holdout_that_nothing_reads_is_not_passed_off_as_new_data(project, holdout):
    project.number().write({"final/key": "9"}).task(holdout=holdout).tries("echo 2 >x").run()
    assert "ASSAY_SPLIT" in project.assay("doctor").out
    said = project.assay("holdout").out
    assert "On the holdout no gain is shown" in said
    assert "NOT READ" in said
    scorer = 'echo "score: $(($(cat $ASSAY_OUT/x) * $([ $ASSAY_SPLIT = dev ] && echo 1 || cat final/key)))"'
    opened = (
        project.write({"score.sh": scorer})
        .task(holdout={"private": ["final/"]})
        .assay("holdout", "--json")
        .json
    )
    assert (opened["score"], opened["gain"]["established"], opened["reused"]) == (18, True, False)


def test_a_private_file_among_the_holdouts_files_stays_the_scorers(project):
    scorer = 'echo "score: $(($(cat $ASSAY_OUT/x) + $(cat $ASSAY_SPLIT/labels)))"'
    project.number().write({"dev/labels": "0", "holdout/labels": "10", "holdout/in": "", "score.sh": scorer})
    project.task(private=["*/labels"], holdout={"files": ["holdout/"]})
    project.task(score={"run": "(grep -x 10 holdout/labels || cat x) >$ASSAY_OUT/x"}).tries("echo 2 >x").run()
    assert project.assay("holdout", "--json").json["score"] == 12


@pytest.mark.slow
@pytest.mark.parametrize("width", [1, 80], ids=["bare labels", "long rows"])
def test_a_holdout_with_a_row_added_is_the_same_and_a_fresh_one_is_not(ran, width):
    def rows(seed, count):
        draws = random.Random(seed)
        return "".join("".join(draws.choices("01", k=width)) + "\n" for _ in range(count))

    openings = []
    for seed, count in ((0, 2000), (0, 2001), (1, 2000)):
        openings.append(
            ran.write({"inputs/a": rows(seed, count)}).assay("holdout", "--json").json["times_opened"]
        )
    assert openings == [1, 2, 1]
