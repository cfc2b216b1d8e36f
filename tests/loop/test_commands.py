"""`apply`, `try`, `init` and `doctor`."""

import json
import subprocess
import sys
import tomllib

import pytest
from support import alive, eventually, git, unique_sleep


@pytest.fixture
def ran(project):
    project.number().write({"lib/a": "a\n", "lib/old": "old\n"}).task(edit=["x", "lib/"])
    project.tries("echo 2 >x; rm lib/old; echo new >lib/new; chmod +x lib/new", "echo 3 >x").task(
        budget={"tries": 1}
    )
    project.run()
    return project


def held(project):
    return {
        path.name: path.read_text().strip() for path in [project.folder / "x", *project.folder.glob("lib/*")]
    }


def test_apply_writes_the_best_and_later_a_newer_one(ran):
    ran.write({"lib/a": "edited by the user\n"}).assay("apply")
    assert held(ran) == {"x": "2", "a": "edited by the user", "new": "new"}
    assert (ran.folder / "lib/new").stat().st_mode & 0o100
    assert "already" in ran.assay("apply").out
    ran.task(budget={"tries": 2}).run()
    ran.assay("apply")
    assert held(ran)["x"] == "3"
    ran.assay("apply", "--try", 0)
    assert held(ran) == {"x": "1", "a": "edited by the user", "old": "old"}


@pytest.mark.slow
@pytest.mark.parametrize("name", ["x", "lib/old", "lib/new"])
def test_apply_writes_nothing_over_a_newer_edit(ran, name):
    before = held(ran.write({name: "mine\n"}))
    assert name in ran.assay("apply", code=1).err
    assert held(ran) == before


def test_trying_by_hand(project):
    def tried(value, *arguments):
        return (
            project.write({"x": f"{value}\n"}).assay("try", "--json", "-m", f"x is {value}", *arguments).json
        )

    project.number().task(budget={"tries": 9})
    assert tried(1)["status"] == "start"
    kept = tried(5)
    assert kept["status"] == "keep"
    assert "Keep the files" in kept["next"]
    assert "assay apply --try 1" in tried(2)["next"]
    project.assay("apply", "--try", 1)
    assert (project.folder / "x").read_text() == "5\n"
    assert tried(2)["reason"] == "repeats try 2"
    status = tried(5, "--finish")["run"]
    assert (status["tries"], status["gain"]["estimate"], status["proposer_isolated"]) == (3, 4, False)
    project.assay("report")
    assert "proposer that was not isolated" in (project.folder / ".assay/report.html").read_text()


def test_a_first_try_in_a_repository_is_set_against_its_last_commit(project):
    project.number().task(budget={"tries": 1})
    for arguments in (["init"], ["add", "."], ["commit", "-m", "start"]):
        git(project.folder.parent, *arguments)
    said = project.write({"x": "4\n"}).assay("try", "-m", "four").out
    assert "Try 1: keep" in said
    assert "stop editing" in said
    assert project.status()["gain"]["estimate"] == 3
    assert project.write({"x": "5\n"}).assay("try", "--json").json["try"] is None
    assert git(project.folder, "status", "--porcelain") == "M task/x"


def test_init_writes_a_task_that_runs_and_never_overwrites_one(project):
    project.write({"train.py": "RATE = 0.5\nprint('score:', RATE)\n"}).assay("init", "--skill")
    assert project.assay("doctor", "--json").json["ok"]
    assert "assay try" in (project.folder / ".claude/skills/assay/SKILL.md").read_text()
    assert "exists already" in project.refused("init")


def test_every_commented_key_of_the_written_task_is_a_real_one(project):
    from assay.loop.task.spec import Task

    project.write({"train.py": "print('score:', 1)\n"}).assay("init")
    lines = (project.folder / "assay.toml").read_text().splitlines()
    keys = [
        line.removeprefix("# ") if " = " in line[:16] or line.startswith("# [") else line for line in lines
    ]
    table = tomllib.loads("\n".join(line for line in keys if not line.startswith(("isolate", "panel"))))
    assert Task.model_validate(table).budget.usd == 50


def test_init_on_a_pi_autoresearch_project(project):
    prompt = """
        # Autoresearch: speed
        ## Objective
        Make the "parser" quick.
        LOOP FOREVER, and call log_experiment.
        ## Metrics
        - **Primary**: ops (per s, higher is better)
        ## Files in Scope
        - `src/parse.py` - the parser, e.g. its tables
        ## Off Limits
        - tests.py
        """
    project.write({".auto/prompt.md": prompt, ".auto/measure.sh": "echo METRIC ops=$(cat src/parse.py)\n"})
    project.write({".auto/checks.sh": "true\n", "src/parse.py": "1\n", "tests.py": ""}).assay("init")
    project.table = tomllib.loads((project.folder / "assay.toml").read_text())
    assert (project.table["goal"], project.table["edit"]) == ('Make the "parser" quick.', ["src/parse.py"])
    status = project.tries("grep -ri for.\\*ever .auto $ASSAY_BRIEF; echo 2 >src/parse.py").run()
    assert (status["metric"], status["best"]["score"], project.printed(1).strip()) == ("ops", 2, "")
    assert project.events("session")[0]["task"]["score"]["check"] == "bash .auto/checks.sh"


def test_doctor_estimates_the_budget_and_records_nothing(project):
    found = (
        project.number(noise=1)
        .tries("echo 2 >x")
        .task(budget={"tries": None, "runs": 60})
        .assay("doctor", "--json")
        .json
    )
    assert 30 < found["tries"] < 55
    assert found["noise"] < found["smallest_gain"] < 5 * found["noise"]
    project.refused("status")


def test_doctor_names_what_the_proposer_lacks_in_its_sandbox(project, home):
    (home / "notes.txt").write_text("ideas")
    project.number().tries(f"cat {home}/notes.txt").task(sandbox={"env": ["NEVER_SET"]})
    said = project.assay("doctor", code=1).out
    for expected in ("notes.txt", "`sandbox.read`", "NEVER_SET"):
        assert expected in said


@pytest.mark.slow
@pytest.mark.parametrize("arguments", [["--help"], ["status"], ["log"]], ids=str)
def test_looking_loads_no_heavy_library(ran, arguments):
    code = f"""if True:
        import atexit, json, sys
        atexit.register(lambda: print(json.dumps(list(sys.modules))))
        from assay.cli import execute
        execute({arguments})
        """
    done = subprocess.run(
        [sys.executable, "-c", code], cwd=ran.folder, capture_output=True, text=True, check=True
    )
    loaded = {name.partition(".")[0] for name in json.loads(done.stdout.splitlines()[-1])}
    assert not loaded & {
        "pydantic",
        "pydantic_ai",
        "numpy",
        "scipy",
        "aiohttp",
        "genai_prices",
        "dulwich",
        "matplotlib",
    }


@pytest.mark.slow
def test_an_interrupted_try_by_hand_is_finished_and_not_made_again(project):
    mark = unique_sleep()
    gate = project.folder.parent / "gate"
    gate.mkdir()
    run = f"grep -qv 5 x || [ -e {gate}/open.lock ] || sleep {mark}; cp x $ASSAY_OUT"
    project.number().task(score={"run": run}, sandbox={"read": [str(gate)]}).assay("try")
    command = [sys.executable, "-m", "assay", "try", project.write({"x": "5\n"}).folder]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as assay:
        eventually(lambda: alive(mark))
        assay.kill()
    (gate / "open.lock").touch()
    again = project.assay("try", "--json").json
    assert (again["try"], again["status"], again["run"]["tries"]) == (1, "keep", 1)
