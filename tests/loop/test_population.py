"""Populations, several proposers and stages, from the command line."""

import pytest
from support import Project

POPULATION = {"strategy": "population", "islands": 2, "size": 16}
# Scores 0, -1, -2, then 10: the way up leads down first.
VALLEY = "awk '{print $1 < 3 ? -$1 : $1 == 3 ? 10 : -9}' x >$ASSAY_OUT/x"
STEP = "awk '{print $1 + 1, '$ASSAY_TRY'}' x >y; mv y x; cat $ASSAY_BRIEF; echo one more"


def valley(project, tries, **search):
    project.number().write(
        {"x": "0\n", "score.sh": 'echo "score: $(cat $ASSAY_OUT/x)"; echo "where: $(cat $ASSAY_OUT/x)"'}
    )
    return project.task(
        score={"run": VALLEY}, proposer={"command": STEP}, budget={"tries": tries}, search=search
    )


@pytest.mark.slow
def test_it_crosses_a_valley_and_goes_the_same_way_if_resumed(project, tmp_path, capsys):
    search = POPULATION | {"features": ["where"]}
    assert valley(project, 24, **search).run("--seed", 1)["gain"]["estimate"] == 10
    resumed = valley(Project(tmp_path / "resumed", capsys), 9, **search)
    resumed.run("--seed", 1)
    resumed.task(budget={"tries": 24}).run()
    rows = project.log()
    courses = [
        [(row["parent"], row.get("island"), row.get("inspirations")) for row in log]
        for log in (rows, resumed.log())
    ]
    assert courses[0] == courses[1]
    assert {row["island"] for row in rows[1:]} == {0, 1}
    inspired = next(row for row in rows[1:] if row["inspirations"])
    brief = project.printed(inspired["try"])
    assert "Other versions to learn from" in brief
    assert "+++ b/x" in brief
    project.assay("report")
    page = (project.folder / ".assay/report.html").read_text()
    assert ("Lineage of the best" in page, "<h2>Islands" in page, "<h2>Proposers" in page) == (
        True,
        True,
        False,
    )


def test_the_tuner_polishes_an_idea_that_scores_worse_at_first(project):
    scorer = """awk '/WIDTH/ {s = 10 - ($3 - 5) ^ 2} END {print "score:", s + 0}' m.py"""
    project.write({"m.py": "pass\n"}).task(
        edit=["m.py"], score={"command": scorer, "metric": "score", "direction": "max"}
    )
    project.task(
        proposer={"command": "echo 'WIDTH = 8.5' >m.py"},
        search=POPULATION | {"islands": 1},
        budget={"tries": 30},
    )
    status = project.run("--seed", 1)
    rows = project.log()
    assert rows[1]["metrics"]["score"] < 0 < status["gain"]["estimate"]
    assert rows[status["best"]["try"]]["proposer"] == "tuner"


@pytest.mark.slow
def test_tries_shift_to_the_proposer_that_pays_off(project):
    proposers = [{"command": "true # idle", "weight": 2}, {"command": "echo $ASSAY_TRY >x"}]
    project.number().task(proposer=proposers, budget={"tries": 30}).run("--seed", 1)
    assert sum(row["proposer"] == "echo $ASSAY_TRY >x" for row in project.log()[16:]) > 9
    project.assay("report")
    assert "true # idle" in (project.folder / ".assay/report.html").read_text().partition("<h2>Proposers")[2]


def test_a_try_that_misses_a_stage_costs_no_run(project):
    quick = {
        "run": "head -c1 x >$ASSAY_OUT/x",
        "command": 'echo "digit: $(cat $ASSAY_OUT/x)"',
        "bound": "digit >= 5",
    }
    project.number().task(score={"stages": [quick, {"command": "sh score.sh", "bound": "score < 100"}]})
    said = project.tries("echo 49 >x", "echo 500 >x", "echo 60 >x").assay("run").err
    assert "The start itself would not be scored" in said
    assert [row.get("reason") for row in project.log()[1:]] == [
        "at stage 1, missed the bound digit >= 5, with 4",
        "at stage 2, missed the bound score < 100, with 500",
        None,
    ]
    assert {run["try"] for run in project.events("run")} == {0, 3}
    assert project.printed(3, "stage 1 command").strip() == "digit: 6"


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"search": {"islands": 2}}, '`islands` needs `strategy = "population"`'),
        ({"search": POPULATION | {"size": 1}}, "leaves some of the 2 `islands` empty"),
        ({"search": POPULATION | {"features": ["assay.length"]}}, "the built-in features are assay.size"),
        ({"search": POPULATION | {"features": ["depth"]}}, "depth, which the scorer does not print"),
        ({"proposer": [{"command": "true", "weight": 0}]}, "`proposer.weight`"),
        ({"proposer": "true"}, "an array of tables"),
        ({"score": {"stages": [{"command": "true", "bound": "high"}]}}, "cannot read 'high'"),
        (
            {"score": {"stages": [{"command": "true", "bound": "a > 1"}]}},
            "the start cannot be scored: at stage 1",
        ),
    ],
)
def test_bad_settings_are_named_before_any_try(project, changes, cause):
    assert cause in project.number().tries("true").task(**changes).refused()


def test_a_result_says_when_its_scorer_or_task_was_edited_since(project):
    project.number().tries("echo 2 >x").run()
    project.assay("apply")
    project.task(budget={"tries": 5}, goal="Another wording.").write(
        {"notes.md": "", "tries/1.sh": "echo 2 >x"}
    )
    assert project.status()["warnings"] == []
    project.write({"score.sh": "echo score: 0"}).task(score={"direction": "min"})
    assert project.status()["edited"] == ["`score.direction`", "score.sh"]
    for command in ("status", "apply", "report"):
        assert "Edited since this was measured" in "".join(project.assay(command)[1:])
    assert "Edited since this was measured" in (project.folder / ".assay/report.html").read_text()
    assert project.task(budget={"tries": 1}).run()["edited"] == []


def test_who_edits_by_hand_is_told_to_build_on_a_gain(project):
    project.number(noise=0.1).task(proposer={"command": "true"}, search=POPULATION).assay(
        "try", "-m", "start"
    )
    tried = project.write({"x": "9\n"}).assay("try", "-m", "nine", "--json").json
    assert (tried["status"] in ("lead", "keep"), tried["next"][:14]) == (True, "Keep the files")


def test_a_lead_that_takes_over_from_a_population_still_keeps_by_trial(project):
    project.number(noise=0.1).tries("echo 0 >x", "echo 9 >x")
    project.task(search=POPULATION, budget={"tries": 1}).run("--seed", 1)
    status = project.task(search=None, budget={"tries": 2}).run()
    assert status["best"]["try"] == 2
    assert project.events("trial", state="open")[-1]["try"] == 2
