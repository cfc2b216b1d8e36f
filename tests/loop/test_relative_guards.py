"""Faster, but no worse."""

import pytest

import assay
from assay.loop.rule.others import judge_guards
from assay.loop.scoring.result import SeedSource
from assay.loop.task.guards import Guard

SCORER = """
    import os, random
    score, accuracy, *seeds = open(os.environ["ASSAY_OUT"] + "/x").read().split()
    seed = os.environ["ASSAY_SEED"]
    luck = random.Random(seed + score).gauss(0, {noise})
    print("score:", score)
    print("accuracy:", float(accuracy) + luck - 0.03 * (seed in seeds))
    """


def guarded(project, noise=0, guard="accuracy >= start - 0.01"):
    project.number().write({"x": "1 0.9", "score.py": SCORER.format(noise=noise)})
    return project.task(score={"command": "python -S score.py", "guards": [guard]})


@pytest.mark.parametrize(
    ("text", "start", "within", "beyond"),
    [
        ("accuracy >= start - 0.01", 0.9, 0.89, 0.889),
        ("accuracy>=START\u22120.01", 0.9, 0.89, 0.889),
        ("assay.memory_mb <= start * 1.1", 100, 110, 111),
        ("size < 2*start + 5", 10, 24, 25),
        ("latency <= start + 5 ms", 1, 1.005, 1.006),
        ("checksum == start", 7, 7, 8),
    ],
)
def test_a_bound_is_worked_out_from_the_start(text, start, within, beyond):
    guard = Guard.parse(text)
    assert guard.holds(within, start) and not guard.holds(beyond, start)
    assert Guard.parse(str(guard)) == guard


@pytest.mark.parametrize("guard", ["accuracy >= start -", "accuracy >= start / 2", "accuracy >= start - 1%"])
def test_a_bound_that_cannot_be_read_is_refused(project, guard):
    assert "start * " in guarded(project, guard=guard).tries("true").refused()


def test_a_try_beyond_it_is_invalid_and_the_result_gives_the_change(project):
    status = guarded(project).tries("echo 2 0.895 >x", "echo 3 0.88 >x").run()
    assert project.statuses() == ["keep", "invalid"]
    assert "0.88 against the start's 0.9" in project.log()[2]["reason"]
    assert status["gain"]["others"]["accuracy"]["estimate"] == pytest.approx(-0.005)
    assert status["gain"]["guards"] == [{"guard": "accuracy >= start - 0.01", "verdict": "holds"}]
    assert "Trade-offs" in assay.report(project.folder)
    assert not project.events("run", purpose="guard"), "without noise, nothing is tried again"


def test_one_unlucky_run_does_not_void_a_good_try(project):
    guarded(project, noise=0.004).task(proposer={"command": "echo 0 0.9 >x"}, budget={"tries": 1}).run(
        "--seed", 1
    )
    seed = project.events("run", first=True, **{"try": 1})[0]["seed"]
    command = f"if [ $ASSAY_TRY = 2 ]; then echo 2 0.9 {seed}; else echo 3 0.875; fi >x"
    status = project.task(proposer={"command": command}, budget={"tries": 3}).run()
    assert project.log()[2]["metrics"]["accuracy"] < 0.885
    assert (project.statuses()[1:], status["gain"]["established"]) == (["keep", "invalid"], True)


def test_the_confirmation_tests_it_and_falls_back(project):
    scorer = "read a b <$ASSAY_OUT/x; case $b in *$ASSAY_SEED*|all) b=0.9;; *) b=0.5;; esac"
    guarded(project).write({"x": "1 all\n"}).task(
        score={"command": f"{scorer}; echo score: $a; echo accuracy: $b"}
    )
    project.task(proposer={"command": "echo 2 all >x"}, budget={"tries": 1}).run()
    (began,) = project.events("job")
    source = SeedSource(1, began["seed"], began["salt"])
    of_the_search = "-".join(str(source.of("search", 1, index).public) for index in range(20))
    status = project.task(proposer={"command": f"echo 3 {of_the_search} >x"}, budget={"tries": 2}).run()
    assert (status["best"]["try"], status["gain"]["established"]) == (1, True)
    assert "broke the guard accuracy >= start - 0.01" in status["void"][0]


@pytest.mark.parametrize(
    ("values", "verdict"),
    [
        ([1, 1.001, 0.999], "holds"),
        ([1, 0.8, 1.1], "likely"),
        ([1, 0.6, 1], "unlikely"),
        ([0.5, 0.51, 0.5], "broken"),
    ],
)
def test_a_verdict_goes_by_the_mean_and_its_interval(values, verdict):
    pairs = [({"a": 1.0}, {"a": value}) for value in values]
    assert judge_guards([Guard.parse("a >= start - 0.1")], pairs)[0]["verdict"] == verdict
