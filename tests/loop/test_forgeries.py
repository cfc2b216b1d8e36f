"""`doctor` gives the scorer what a cheat would, and the skill teaches a scorer that refuses it."""

import re
import subprocess
import tomllib

import pytest
import yaml
from real_programs import find
from support import ROOT

SKILL = (ROOT / "plugin/skills/assay/SKILL.md").read_text()
ALL = ["an empty output", "a constant", "NaN", "a remembered answer"]
SCORER = """
    import random, time
    from solve import double
    began = time.perf_counter()
    for _ in range(3):
        values = {values}
        answer = double(values)
        {check}
    print("seconds:", time.perf_counter() - began)
    """
FRESH = "[random.random() for _ in range(9)]"
SOUND = "assert answer == [2 * each for each in values]"


def accepted(project):
    project.task(proposer={"command": "true"}, budget={"tries": 5})
    return project.assay("doctor", "--json").json["accepted"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("values", "check", "isolate", "expected"),
    [
        (FRESH, "pass", ["solve.py"], ALL),
        (
            FRESH,
            "assert not any(abs(a - 2 * b) > 1e-9 for a, b in zip(answer, values))",
            None,
            [ALL[0], ALL[2]],
        ),
        ("[0.5, 1.5]", SOUND, ["solve.py"], [ALL[3]]),
        (FRESH, SOUND, None, []),
    ],
)
def test_wrong_answers_of_a_function(project, values, check, isolate, expected):
    project.write({"solve.py": "def double(values):\n    return [2 * each for each in values]\n"})
    project.write({"score.py": SCORER.format(values=values, check=check)})
    project.task(
        edit=["solve.py"],
        score={"command": "python score.py", "isolate": isolate, "metric": "seconds", "direction": "min"},
    )
    assert accepted(project) == expected


@pytest.mark.parametrize(("strict", "expected"), [("False", [ALL[0], ALL[2]]), ("True", [ALL[2]])])
def test_wrong_files_of_a_step(project, strict, expected):
    scorer = f"""
        import os
        given = map(float, open(os.environ["ASSAY_OUT"] + "/x").read().split())
        print("errors:", sum(abs(a - b) > 0.1 for a, b in zip(given, [1, 2, 3], strict={strict})))
        """
    project.number().write({"x": "1 2 4\n", "score.py": scorer})
    assert (
        accepted(project.task(score={"command": "python score.py", "metric": "errors", "direction": "min"}))
        == expected
    )


def test_a_script_that_is_its_own_scorer_is_not_called_sound(project):
    project.write({"train.py": "RATE = 0.5\nprint('score:', RATE)\n"})
    project.task(
        edit=["train.py"], score={"command": "python train.py", "metric": "score", "direction": "max"}
    )
    assert f"cannot forge {', '.join(ALL)}" in project.assay("doctor").out


@pytest.mark.slow
def test_the_skills_scorer_refuses_them_all(project):
    scorer, task = (re.search(rf"(?s)```{kind}\n(.*?)```", SKILL)[1] for kind in ("python", "toml"))
    solve = "def closest_gap(values):\n    return min(abs(a - b) for n, a in enumerate(values) for b in values[:n])\n"
    project.write({"score.py": scorer, "solve.py": solve}).task(
        **tomllib.loads(task) | {"proposer": {"command": "true"}}
    )
    assert ", ".join(f"{name} (refused)" for name in ALL) in project.assay("doctor").out


def test_the_skill_is_portable():
    front = yaml.safe_load(SKILL.split("---")[1])
    assert front["name"] == "assay" and len(front["description"]) <= 1024


@pytest.mark.slow
def test_claude_code_installs_the_plugin(tmp_path):
    def claude(*arguments):
        env = {
            "HOME": str(tmp_path),
            "PATH": "/usr/bin:/bin",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        }
        done = subprocess.run(
            [find("claude"), "plugin", *arguments], env=env, cwd=tmp_path, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    claude("validate", ROOT / "plugin")
    claude("marketplace", "add", ROOT)
    claude("install", "assay@assay")
    assert "assay@assay" in claude("list")
