"""The loop's decisions, budgets and claims, from the command line."""

import json

import pytest
from support import Project

from assay.loop.scoring.result import SeedSource

NOTHING = {"command": "echo 1 $ASSAY_TRY >x"}  # a new version each time, and never a better one


def test_every_status(project):
    project.number().write({"notes": "mine\n"})
    project.task(
        score={
            "check": "! grep 13 x",
            "guards": ["score < 100"],
            "timeout": "1s",
            "run": "sh x >$ASSAY_OUT/x",
        }
    )
    tries = {
        "echo echo 5 >x; echo first; echo five; touch notes scratch": "keep",
        "echo echo 4 >x": "discard",
        "touch x": "skipped",
        "echo echo 4 >x; echo again": "skipped",
        "echo echo 13 >x": "invalid",
        "echo echo 500 >x": "invalid",
        "echo echo 6 >x; rm notes": "invalid",
        "echo exit 1 >x": "crash",
        "echo echo inf >x": "crash",
        "echo echo >x": "crash",
        "echo echo 7 >x; exit 1": "crash",
        "echo sleep 9 >x": "timeout",
    }
    status = project.write({"x": "echo 1\n"}).tries(*tries).run()
    start, *rows = project.log()
    assert [row["status"] for row in (start, *rows)] == ["start", *tries.values()]
    assert [bool(row.get("reason")) for row in rows] == [False, False] + [True] * 10
    assert (rows[0]["description"], rows[0]["metrics"]["score"], rows[3]["reason"]) == (
        "five",
        5,
        "repeats try 2",
    )
    assert {
        key: status[key] for key in ("state", "stop_reason", "tries", "keeps", "usd", "best", "holdout")
    } == {
        "state": "stopped",
        "stop_reason": "tries",
        "tries": 12,
        "keeps": 1,
        "usd": 0.0,
        "best": {"try": 1, "score": 5},
        "holdout": None,
    }
    assert project.assay("diff").out.endswith("-echo 1\n+echo 5\n")
    assert (project.folder / "x").read_text() == "echo 1\n"


@pytest.mark.slow
def test_a_noiseless_scorer_costs_almost_no_repeats(project):
    climb = {"command": "echo $((ASSAY_TRY % 4 ? -ASSAY_TRY : ASSAY_TRY * ASSAY_TRY)) >x"}
    status = project.number().task(proposer=climb, budget={"tries": 40}).run()
    repeats = status["runs"] - 40 - 2 * status["gain"]["n"]
    assert (status["keeps"], status["gain"]["basis"], status["gain"]["established"]) == (10, "agreed", True)
    assert repeats <= 6
    assert [status["gain"][key] for key in ("estimate", "low", "high")] == [1599] * 3


def test_a_keep_that_does_not_repeat_is_taken_back(project):
    """The start has no noise, and try 2 is lucky on the search's seed alone."""
    lucky = " ".join(str(SeedSource(1, 3, "").of("search", 1, index).public) for index in range(3))
    project.number().write({"x": "echo 10\n", "lucky": lucky}).task(
        score={"run": "cp lucky l; s=$ASSAY_SEED sh x >$ASSAY_OUT/x"}
    )
    project.tries("echo echo 9 >x", "echo 'grep -qw $s l && echo 50 || echo 0' >x")
    said = project.assay("run", "--seed", 3)
    assert "taken back" in said.err
    assert (project.statuses(), project.status()["keeps"], project.status()["best"]["try"]) == (
        ["discard", "lead"],
        0,
        0,
    )


@pytest.mark.slow
def test_luck_is_not_claimed_and_a_plateau_ends_the_run(project):
    project.number(noise=1).task(proposer=NOTHING, budget={"plateau": 25})
    said = project.assay("run", "--seed", 1).out
    assert "more tries of this kind are unlikely to help" in said
    assert "No gain" in said
    assert max(row["metrics"]["score"] for row in project.log()) > 2, "though some tries looked good"


@pytest.mark.slow
def test_a_real_gain_is_confirmed_on_fresh_paired_seeds_within_the_budget(project):
    project.number(noise=1).task(proposer={"command": "echo $((ASSAY_TRY < 4 ? 1 : 11)) $ASSAY_TRY >x"})
    status = project.task(budget={"runs": 40}).run("--seed", 1)
    gain = status["gain"]
    runs = project.events("run")
    assert (status["stop_reason"], gain["basis"], gain["established"]) == ("runs", "seeds", True)
    assert 35 < status["runs"] == len(runs) <= 40
    confirming = [run for run in runs if run["purpose"] == "confirm"]
    assert [run["seed"] for run in confirming[::2]] == [run["seed"] for run in confirming[1::2]]
    assert [bool(run["try"]) for run in confirming[:4]] == [False, True, True, False]
    assert len(confirming) == 2 * gain["n"]
    signed = sum(run["metrics"]["score"] * (1 if run["try"] else -1) for run in confirming)
    assert gain["low"] < gain["estimate"] == pytest.approx(signed / gain["n"]) == pytest.approx(10, abs=3)
    assert all(0 <= run["seed"] < 2**31 for run in runs)


def test_minimising_with_noise_that_no_seed_governs(project):
    scorer = 'echo "score: $(cat $ASSAY_OUT/x).$(od -An -N2 -tu2 /dev/urandom | tr -d " ")"'
    project.number().write({"x": "50\n", "score.sh": scorer}).task(score={"direction": "min"})
    gain = project.tries("echo 90 >x", "echo 10 >x").run()["gain"]
    assert (round(gain["estimate"], -1), gain["basis"], gain["established"]) == (40, "repeats", True)


def test_a_gain_below_min_gain_is_not_kept(project):
    project.number().task(score={"min_gain": 0.5}).tries("echo 1.2 >x", "echo 3 >x").run()
    assert [status == "keep" for status in project.statuses()] == [False, True]


def test_a_failure_in_the_confirmation_blocks_the_claim(project):
    unlucky = SeedSource(1, 3, "").of("confirm", 1, 1).public
    project.number().task(score={"run": f"[ $(cat x)$ASSAY_SEED != 9{unlucky} ] && cp x $ASSAY_OUT"})
    gain = project.tries("echo 9 >x").run("--seed", 3)["gain"]
    assert (gain["estimate"], gain["established"]) == (8, False)
    assert "No gain is established" in project.assay("status").out


@pytest.mark.slow
def test_time_running_out_cuts_a_slow_proposer_and_leaves_room_to_confirm(project):
    status = project.number().tries("echo 2 >x", "sleep 600", "echo 3 >x").task(budget={"time": "5s"}).run()
    assert project.statuses() == ["keep", "timeout"]
    assert (status["stop_reason"], status["gain"]["established"]) == ("time", True)


def test_a_run_in_which_nothing_was_scored_is_no_success(project):
    ran = project.number().tries("true", "false").assay("run", code=1)
    assert "Nothing was learnt" in ran.out
    project.assay("run", code=1)


@pytest.mark.slow
def test_a_proposer_that_never_edits_cannot_spin_for_ever(project):
    project.number().task(proposer={"command": "true"}, budget={"runs": 50, "plateau": 0})
    assert "changed nothing" in project.assay("run", code=1).err
    assert (project.status()["tries"], project.status()["stop_reason"]) == (100, "error")


@pytest.mark.slow
def test_without_a_sandbox_every_result_says_so(project):
    project.number().task(holdout={}, score={"run": "cp x $ASSAY_OUT # $ASSAY_SPLIT"}).tries(
        "echo 2 >x", "echo 3 >x"
    ).task(budget={"tries": 1})
    assert "without a sandbox" in project.assay("run", "--sandbox", "none").out
    status = project.task(budget={"tries": 2}).run()
    assert (
        status["sandbox"]
        == project.log()[1]["sandbox"]
        == project.assay("holdout", "--json").json["sandbox"]
        == "none"
    )
    assert any(gap.startswith("files") for gap in status["unenforced"])
    assert "without a sandbox" in project.assay("log").out
    project.assay("report")
    assert "without a sandbox" in (project.folder / ".assay/report.html").read_text()


@pytest.mark.slow
def test_the_tuner_needs_no_model_and_repeats_itself_under_one_seed(project, tmp_path, capsys):
    logs = []
    for each in (project, Project(tmp_path / "again", capsys)):
        each.write({"c.json": '{"rate": 1.0, "seed": 7}'})
        scorer = """awk -F'[:,]' '{print "loss:", ($2 - 3.7)^2}' c.json"""
        each.task(
            edit=["c.json"],
            score={"command": scorer, "metric": "loss", "direction": "min"},
            budget={"tries": 25},
        )
        assert each.run("--seed", 4)["best"]["score"] < 0.1
        logs.append([row["description"] for row in each.log()])
    assert logs[0] == logs[1]
    project.assay("apply")
    assert json.loads((project.folder / "c.json").read_text()) == {
        "rate": pytest.approx(3.7, abs=0.32),
        "seed": 7,
    }


@pytest.mark.slow
def test_a_gain_that_only_fits_the_items_is_not_established(project):
    """Each try answers 60 fixed items at random. Fresh seeds repeat its luck exactly."""
    scorer = """
        import json, os, random
        draws = random.Random(open(os.environ["ASSAY_OUT"] + "/x").read())
        items = [draws.random() < 0.5 for _ in range(60)]
        print(json.dumps({"score": sum(items) / 60, "items": items}))
        """
    project.number().write({"score.py": scorer}).task(score={"command": "python -S score.py"})
    status = project.task(proposer=NOTHING, budget={"tries": 40}).run()
    assert max(row["metrics"]["score"] for row in project.log()) > status["start"]["score"] + 0.1
    assert not (status["gain"] and status["gain"]["established"])


def test_a_real_gain_over_items_is_discounted_for_the_tries(project):
    scorer = """
        import json, os
        right = int(open(os.environ["ASSAY_OUT"] + "/x").read())
        print(json.dumps({"score": right / 200, "items": [n < right for n in range(200 - (right == 150))]}))
        """
    project.number().write({"score.py": scorer}).task(score={"command": "python -S score.py"})
    gain = project.tries("echo 0 >x", "echo 150 >x", "echo 101 >x").run()["gain"]
    assert "another number of `items`" in project.log()[2]["reason"]
    assert (gain["basis"], gain["established"], gain["estimate"]) == ("items", True, pytest.approx(0.5))
    assert 0.3 < gain["discounted"] < 0.45
    assert "Nothing here applies to new data" in project.assay("status").out


@pytest.mark.slow
@pytest.mark.parametrize("edge", [0, 0.004], ids=["luck", "skill"])
def test_returns_get_a_deflated_sharpe_ratio_whether_or_not_they_are_kept(project, edge):
    scorer = f"""
        import json, os, random, statistics
        x = open(os.environ["ASSAY_OUT"] + "/x").read()
        draws = random.Random(x)
        returns = [draws.gauss({edge} * (x == "1 9\\n"), 0.01) for _ in range(500)]
        sharpe = statistics.fmean(returns) / statistics.stdev(returns) * 250**0.5
        print(json.dumps(dict(score=sharpe, returns=returns, periods_per_year=250)))
        """
    project.number().write({"score.py": scorer}).task(score={"command": "python -S score.py"})
    status = project.task(proposer=NOTHING, budget={"tries": 12}).run()
    sharpe = (status["gain"] or status["highest"])["sharpe"]
    assert status["best"]["try"] == (9 if edge else 0)
    assert sharpe["t"] == pytest.approx(sharpe["ratio"] * 2**0.5)
    assert (sharpe["clears_hurdle"], sharpe["deflated"] > 0.95) == (bool(edge), bool(edge))
    assert "hurdle of 3" in project.assay("status").out
