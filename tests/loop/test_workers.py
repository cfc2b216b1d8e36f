"""Several workers, with real steps. Where a test needs steps to meet, they do so in a folder, without a sandbox."""

import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from model_server import KEY, ModelServer, Say
from support import alive, eventually, unique_sleep

from assay.loop import workers as loop_workers
from assay.models.billing.wallet import SpendingLimit, Wallet
from assay.sandbox.backends.local import LocalSandbox

CLIMB = {"command": "echo $((ASSAY_TRY % 4 * ASSAY_TRY)) $ASSAY_TRY >x; echo step $ASSAY_TRY"}


@pytest.fixture
def meet(tmp_path):
    """A shell line that ends only once this many have come to it."""
    place = tmp_path / "meeting"
    place.mkdir()
    return lambda count: f"touch {place}/$$; until [ $(ls {place} | wc -l) -ge {count} ]; do sleep 0.01; done"


def test_edits_made_side_by_side_are_merged_and_scored_afresh(project, tmp_path, meet):
    add = f"awk '{{s += $2}} END {{print s; if (s == 30) print >\"{tmp_path}/merged\"}}' x >$ASSAY_OUT/x"
    later = f"for n in $(seq 300); do [ -e {tmp_path}/merged ] || sleep 0.1; done"
    project.number().write({"x": "a 1\nb 1\n"}).task(score={"run": add})
    project.tries(f"{meet(2)}; sed -i 1s/1/10/ x", f"{meet(2)}; sed -i 2s/1/20/ x", later, later)
    status = project.run("--workers", 2, "--sandbox", "none")
    rows = project.log()
    assert [row["try"] for row in rows] == list(range(5))
    assert [(row["parent"], row["metrics"]["score"]) for row in rows[1:3]] == [(0, 11), (0, 21)]
    assert (status["best"]["score"], status["gain"]["estimate"]) == (30, 28)
    assert {(best := rows[status["best"]["try"]])["parent"], *best["merges"]} == {1, 2}
    project.assay("report")
    assert "Lineage of the best" in (project.folder / ".assay/report.html").read_text()


def test_a_keep_rests_on_pairs_from_one_worker_and_the_budget_holds(project):
    project.number(noise=0.1).task(proposer=CLIMB, budget={"runs": 30})
    status = project.run("--workers", 4, "--seed", 1)
    assert (status["stop_reason"], status["gain"]["established"], status["workers"]) == ("runs", True, 4)
    assert 24 < status["runs"] <= 30
    assert "pending" not in project.statuses()
    for runs in (project.events("run", paired=True), project.events("run", purpose="confirm")):
        pairs = list(zip(runs[::2], runs[1::2], strict=True))
        assert all((a["seed"], a["worker"]) == (b["seed"], b["worker"]) for a, b in pairs)
        assert {a["try"] < b["try"] for a, b in pairs} == {True, False}


def test_each_worker_has_its_own_gpu_from_the_users_list(project, monkeypatch):
    steps = []
    start = LocalSandbox.start
    monkeypatch.setattr(LocalSandbox, "start", lambda box, step: (steps.append(step), start(box, step))[1])
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "3, 7")
    project.number().write(
        {"score.sh": 'echo "score: $(cat $ASSAY_OUT/x)"; echo "gpu: ${CUDA_VISIBLE_DEVICES%,*}"'}
    )
    said = project.tries("echo 2 >x", "echo 3 >x", "echo 4 >x").assay("run", "--workers", 3).err
    assert "3 workers share 2 GPUs" in said
    seen = {(run["worker"], run["metrics"]["gpu"]) for run in project.events("run") if "worker" in run}
    assert seen == {(0, 3), (1, 7), (2, 3)}
    assert {step.worker for step in steps} == {None, 0, 1, 2}


@pytest.mark.parametrize(
    ("listed", "expected"), [(None, ["0", "1"]), ("", []), ("-1", []), ("GPU-a1,2,-1,3", ["GPU-a1", "2"])]
)
def test_which_gpus_there_are(monkeypatch, listed, expected):
    monkeypatch.setattr(
        loop_workers.access, "gpus", lambda: ["/dev/nvidia2", "/dev/nvidia5", "/dev/nvidiactl", "/dev/dri"]
    )
    monkeypatch.delenv(loop_workers.GPU_LIST, raising=False)
    if listed is not None:
        monkeypatch.setenv(loop_workers.GPU_LIST, listed)
    assert loop_workers.visible_gpus() == expected


@pytest.mark.slow
def test_timed_runs_take_turns_while_proposers_do_not(project, tmp_path, meet):
    alone = f"mkdir {tmp_path}/busy && sleep 0.03 && rmdir {tmp_path}/busy && echo wall_ms: $(cat x)"
    project.write({"x": "9\n"}).task(
        edit=["x"], score={"command": alone, "metric": "wall_ms", "direction": "min"}
    )
    project.tries(*(f"{meet(3)}; echo {n} >x" for n in (7, 5, 8)))
    assert project.run("--workers", 3, "--sandbox", "none")["best"]["score"] == 5
    assert {(run["status"], run.get("worker", 0)) for run in project.events("run")} == {("ok", 0)}


@pytest.mark.slow
def test_spending_in_flight_stays_under_the_cap(project, monkeypatch):
    values = iter(range(2, 999))
    with ModelServer(lambda seen: Say(f"Raise x\n\nx\n```\n{next(values)}\n```", delay=0.05)) as server:
        monkeypatch.setenv("OPENAI_API_KEY", KEY)
        models = [
            {"model": "openai:gpt-6.1-sol", "base_url": f"{server.url}/v1", "key_env": "OPENAI_API_KEY"}
        ] * 2
        status = project.number().task(proposer=models, budget={"usd": 0.04}).run("--workers", 4, "--seed", 1)
    assert (status["stop_reason"], status["gain"]["established"]) == ("usd", True)
    assert 0 < status["usd"] == pytest.approx(server.usd)
    assert sum(tried.get("usd", 0) for tried in project.events("try")) == pytest.approx(server.usd)
    assert status["usd"] <= 0.04


@pytest.mark.parametrize("sign", [signal.SIGINT, signal.SIGKILL])
@pytest.mark.slow
@pytest.mark.thorough
def test_an_interruption_loses_only_the_work_in_flight(project, tmp_path, sign):
    """Try 2 hangs while later ones are recorded, so its number is left open."""
    mark = unique_sleep()
    gate = tmp_path / "gate"
    gate.mkdir()
    hang = f"[ $ASSAY_TRY != 2 -o -e {gate}/open.lock ] || sleep {mark}; {CLIMB['command']}"
    project.number().task(proposer={"command": hang}, budget={"tries": 12}, sandbox={"read": [str(gate)]})
    project.task(score={"run": "cut -d' ' -f1 x >$ASSAY_OUT/x"}, search={"strategy": "population"})
    with project.spawn("--workers", 3, stderr=subprocess.PIPE, text=True) as assay:
        eventually(lambda: alive(mark) and len(project.events("try")) > 6)
        assay.send_signal(sign)
        assert "Traceback" not in assay.communicate()[1]
    eventually(lambda: not alive(mark))
    before = project.events("try", "run")
    assert 2 not in [row["try"] for row in project.log()]
    (gate / "open.lock").touch()
    status = project.run("--workers", 2)
    assert project.events("try", "run")[: len(before)] == before
    assert sorted(run["try"] for run in project.events("run", first=True)) == list(range(13))
    assert (status["tries"], status["best"], status["gain"]["established"]) == (
        12,
        {"try": 11, "score": 33},
        True,
    )


def test_agents_on_their_own_login_are_never_promised_the_same_money():
    """One works on while the other worker spends all that it is told of, try after try."""
    wallet = Wallet(10)
    spending_limit = SpendingLimit(wallet)
    spending_limit.kept = 2

    def spend():
        with spending_limit.allowance(2):
            spending_limit.charge(spending_limit.left)

    with spending_limit.allowance(2), ThreadPoolExecutor(1) as other:
        for _ in range(5):
            other.submit(spend).result()
        assert (wallet.spent, spending_limit.left) == (4, 4)
        spending_limit.charge(1)
    assert (spending_limit.left, wallet.reserve(5, 5)) == (3, 5)


def test_a_budget_with_no_room_for_a_try_says_so(project):
    project.number().tries("echo 2 >x").task(
        score={"run": "sleep 0.2; cp x $ASSAY_OUT"}, budget={"time": "1s"}
    )
    status = project.run("--workers", 2, code=1)
    assert (status["stop_reason"], status["tries"]) == ("time", 0)
    assert "left none for a try" in status["stop_detail"]
