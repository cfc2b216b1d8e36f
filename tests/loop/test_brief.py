import math
from types import SimpleNamespace

from assay.loop.proposing.brief import write_brief
from assay.loop.proposing.proposal import Request
from assay.loop.record.events import Moved, Proposed, ScorerRun, ScorerVersion
from assay.loop.record.history import History
from assay.loop.task.spec import load_task


def test_a_try_is_told_the_goal_the_rules_the_past_and_the_budget(project):
    project.number().write(
        {"score.sh": 'echo "score: $(cat $ASSAY_OUT/x)"; echo feedback: aim higher; echo private remark'}
    )
    project.tries("echo 5 >x; echo five", "echo 2 >x; echo two", "cat $ASSAY_BRIEF; touch ~/memory", "ls ~")
    project.task(
        goal="Grow x.", score={"guards": ["score < 9"]}, budget={"runs": 50, "time": "1h", "usd": 3}
    ).run()
    brief = project.printed(3)
    for expected in (
        "Grow x.",
        "`score < 9`",
        "five → keep; score 5",
        "two → discard; score 2",
        "aim higher",
    ):
        assert expected in brief
    for expected in ("Tries: 2", "Scorer runs: 4", "Time: 59 min", "Money: $3.00"):
        assert expected in brief
    assert "private remark" not in brief
    assert "memory" not in project.printed(4)


def test_a_plateau_first_asks_for_a_different_approach_from_further_back(project):
    proposer = (
        "grep -c 'different approach' $ASSAY_BRIEF; [ $ASSAY_TRY = 1 ] && echo 9 >x || echo 0.$ASSAY_TRY >x"
    )
    status = project.number().task(proposer={"command": proposer}, budget={"plateau": 8}).run()
    rows = project.log()[2:]
    assert [row["description"] for row in rows] == ["0"] * 6 + ["1"] * 2
    assert [row["parent"] for row in rows] == [1] * 6 + [0, 8]
    assert status["stop_reason"] == "plateau"


def test_evolve_block_markers_hold_for_a_command(project):
    project.number().task(score={"run": "sh x >$ASSAY_OUT/x"})
    project.write({"x": "# EVOLVE-BLOCK-START\na=1\n# EVOLVE-BLOCK-END\necho $((a * 2))\n"})
    project.tries("sed -i s/2/9/ x", "sed -i /BLOCK/d x", "rm x", "sed -i s/1/3/ x").run()
    assert project.statuses() == ["invalid", "invalid", "invalid", "keep"]


def test_its_size_is_bounded(project):
    task = load_task(project.number().folder)
    history = History()
    budget = SimpleNamespace(tries=1, runs=1, seconds=math.inf, usd=None)
    metrics = {"score": 1.0} | {f"{n}" * 50: 1.0 for n in range(50)}
    fixed = SimpleNamespace(
        task=task, rules=SimpleNamespace(locked=[]), folder=SimpleNamespace(open_evidence=[])
    )
    journal = SimpleNamespace(
        history=history, files=lambda number: {"x": None}, rule=SimpleNamespace(noise=1.0)
    )
    history.apply(ScorerVersion(1, "score", 1))
    sizes = {}
    for n in range(10_001):
        history.apply(Proposed(n, 0, str(n), "d" * 200))
        outcome = {
            "seed": 0,
            "secret_seed": 0,
            "status": "ok",
            "seconds": 0,
            "metrics": metrics,
            "feedback": "f" * 9000,
        }
        history.apply(ScorerRun(purpose="search", number=n, index=0, first=True, **outcome))
        history.apply(Moved(n, n, "", None))
        if n in (100, 10_000):
            sizes[n] = len(write_brief(fixed, journal, Request(n + 1, n), budget, []).text)
    assert sizes[10_000] < 1.02 * sizes[100] < 40_000
