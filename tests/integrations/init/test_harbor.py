"""A Harbor task as a loop's task."""

import json
import shutil
import subprocess
import tomllib

import pytest
from support import ROOT

from assay.integrations.init import write_task
from assay.integrations.init.harbor import SCORER


@pytest.fixture
def task(tmp_path):
    return shutil.copytree(ROOT / "examples/bench/harbor/tasks/logistic-map", tmp_path / "task")


def reward_of(task, scratch):
    """The drafted scorer needs nothing of this task's image but Python."""
    env = {"PATH": "/usr/bin:/bin", "TMPDIR": str(scratch)}
    subprocess.run(["bash", SCORER], cwd=task, env=env, check=True)
    return json.loads((task / "reward.json").read_text())["reward"]


def test_the_draft_scores_an_edit_by_the_tasks_own_tests(task, tmp_path):
    assert write_task(task).image == "environment/Dockerfile"
    table = tomllib.loads((task / "assay.toml").read_text())
    assert (table["edit"], table["private"]) == (["environment/lyapunov.py"], ["tests/", "solution/"])
    assert (table["score"]["metric"], table["score"]["direction"]) == ("reward", "max")
    assert reward_of(task, tmp_path) < 1
    source = task / "environment/lyapunov.py"
    source.write_text(source.read_text().replace("STEPS = 5", "STEPS = 20_000"))
    assert reward_of(task, tmp_path) == 1


def test_only_what_the_instruction_leaves_free_is_edited(task):
    for name in ("main.c", "solve.c", "Makefile", "notes.txt"):
        (task / "environment" / name).touch()
    (task / "environment/Dockerfile").write_text("FROM a\nCOPY . /srv/\nWORKDIR /srv\n")
    (task / "instruction.md").write_text("| `solve.c` | Edit |\n| `main.c` | Read-only |\nSee the Makefile.")
    assert write_task(task).edit == ["environment/solve.c"]


def test_a_task_with_no_files_gets_a_folder_for_new_ones(task, tmp_path):
    (task / "environment/Dockerfile").write_text("FROM a\n")
    (task / "tests/test.sh").write_text(
        "ls /app /logs && cat /app/answer $PWD/apple/app > ${1:-/logs/verifier}/reward.txt"
    )
    assert write_task(task).edit == ["work/**"]
    (task / "work/apple").mkdir(parents=True)
    (task / "work/answer").write_text("0.")
    (task / "work/apple/app").write_text("25")
    assert reward_of(task, tmp_path) == 0.25
