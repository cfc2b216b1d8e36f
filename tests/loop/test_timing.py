"""Loops whose score is a time. The scorer prints made-up times, so that the real machine's speed has no say."""

import pytest

TIMED = """
import os, random
work = float(open("x").readline())
load = 1.5 if os.path.exists({busy!r}) else 1
seconds = work * load * random.Random(os.environ["ASSAY_SEED"] + open("x").read()).lognormvariate(0, {noise})
print("took:", f"{{1000 * seconds}} ms" if seconds < 1 else f"{{seconds}} s")
"""
NOTE = 'echo "$ASSAY_TRY" >>x'


@pytest.fixture
def busy(tmp_path):
    """The machine is slow while this file exists. Such runs need `--sandbox none`."""
    return tmp_path / "busy"


def timed(project, busy, noise=0.01):
    project.write({"x": "1.2\n", "time.py": TIMED.format(busy=str(busy), noise=noise)})
    return project.task(
        edit=["x"], score={"command": "python -S time.py", "metric": "took", "direction": "min"}
    )


@pytest.mark.slow
def test_a_speed_up_is_found_when_the_machine_slows_and_shown_in_percent(project, busy):
    timed(project, busy).tries(f"touch {busy}; {NOTE}", "echo 0.9 >x", "echo 1.0 >x")
    ran = project.assay("run", "--sandbox", "none", "--seed", 1)
    gain = project.status()["gain"]
    assert project.statuses() == ["discard", "keep", "discard"]
    assert gain["established"]
    assert gain["percent"]["low"] < 25 < gain["percent"]["high"] < 28
    assert "times as fast" in ran.out


def test_an_idle_edit_is_not_kept_when_the_machine_speeds_up(project, busy):
    busy.touch()
    timed(project, busy).tries(f"rm {busy}; {NOTE}", NOTE)
    assert project.run("--sandbox", "none", "--seed", 1)["keeps"] == 0


def test_a_resumed_search_keeps_its_best_and_its_scale(project, busy):
    timed(project, busy).tries("echo 0.6 >x", "echo 0.3 >x").task(budget={"tries": 1})
    project.run("--sandbox", "none", "--seed", 1)
    busy.touch()
    status = project.task(budget={"tries": 2}).run("--sandbox", "none")
    assert status["best"] == {"try": 2, "score": pytest.approx(0.3, rel=0.05)}
    assert status["gain"]["factor"] == pytest.approx(4, rel=0.05)


@pytest.mark.slow
def test_several_workers(project, busy):
    timed(project, busy).tries(NOTE, "echo 0.6 >x", NOTE, "echo 2 >x")
    status = project.run("--workers", 3)
    assert status["gain"]["established"]
    assert status["gain"]["factor"] == pytest.approx(2, rel=0.05)


def test_an_old_try_is_scored_again(project, busy):
    failing = f"[ -e {busy} -a $(cat x) = 2 ] && exit 1; cp x $ASSAY_OUT"
    busy.touch()
    project.number().task(score={"run": failing}).tries("echo 2 >x").run("--sandbox", "none", code=1)
    busy.unlink()
    status = project.run("--sandbox", "none", "--again", 1)
    assert (status["best"], status["gain"]["established"]) == ({"try": 2, "score": 2}, True)
    assert "no try 9" in project.refused("run", "--again", 9)


def test_a_confirmation_that_load_spoiled_goes_on_at_no_cost_in_error_rate(project, busy):
    slow = f"[ -e {busy} -a $(cat x) = 1 ] && sleep 60; cp x $ASSAY_OUT"
    project.number().task(score={"run": slow, "timeout": 1}, budget={"runs": 12})
    project.tries(f"echo 2 >x; touch {busy}")
    first = project.run("--sandbox", "none")["gain"]
    assert (first["established"], first["spoiled"]) == (False, True)
    busy.unlink()
    second = project.task(budget={"runs": 30}).run("--sandbox", "none")["gain"]
    assert (second["established"], second["level"]) == (True, 0.95)


def test_a_best_that_crashes_in_its_confirmation_gets_no_second_chance(project, busy):
    third_run = f"[ $(cat x) = 2 ] && echo >>{busy} && [ $(wc -l <{busy}) = 3 ] && exit 1; cp x $ASSAY_OUT"
    project.number().task(score={"run": third_run}).tries("echo 2 >x").run("--sandbox", "none")
    gain = project.task(budget={"runs": 100}).run("--sandbox", "none")["gain"]
    assert not gain["established"]
    assert gain["blocked"].startswith("it failed in 1 of 3 pairs")


COMPILING = """
    cache=$TORCHINDUCTOR_CACHE_DIR
    if [ -e $cache/kernel ]; then echo "seconds: $(cat $cache/kernel)"; else echo "seconds: 100"; fi
    mkdir -p $cache; [ -e $cache/kernel ] || cp x $cache/kernel
    """


def test_compile_caches_are_warm_and_hold_only_their_own_version(project):
    project.write({"x": "4\n", "time.sh": COMPILING})
    project.task(edit=["x"], score={"command": "sh time.sh", "metric": "seconds", "direction": "min"})
    project.tries("echo 2 >x", "echo 3 >x").run()
    assert {(run["try"], run["metrics"]["seconds"]) for run in project.events("run")} == {
        (0, 4),
        (1, 2),
        (2, 3),
    }


def test_doctor_shows_the_line_it_took_and_warns_of_loud_noise(project, busy):
    found = timed(project, busy, noise=3).tries(NOTE).assay("doctor", "--json").json
    assert found["line"].startswith("took: ")
    assert [check["level"] for check in found["checks"] if "To lower it" in check["text"]] == ["warning"]


def test_doctor_shows_the_nearest_lines_or_lists_the_metrics(project):
    project.write({"x": "", "train.sh": "echo loading; echo 'Epoch 3 | val_loss: 0.5 | val acc: 91%'"})
    project.task(edit=["x"], score={"command": "sh train.sh", "metric": "valid_loss", "direction": "min"})
    assert "| Epoch 3 | val_loss: 0.5" in project.refused("doctor")
    found = project.task(score={"metric": ""}).assay("doctor", "--json", code=1).json
    assert found["metrics"] == {"Epoch": 3, "val_loss": 0.5, "val acc": 91}
    assert "fill in `score.metric`" in project.refused()
