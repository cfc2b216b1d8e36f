"""Folders that were moved or copied, and links that lead nowhere."""

import shutil
import subprocess
from pathlib import Path

import pytest
from support import alive, eventually, unique_sleep


@pytest.fixture
def held_up(project, tmp_path):
    """A run that waits in its first try until `gate/open.lock` is made, and its scratch folder."""
    mark = unique_sleep()
    gate = tmp_path / "gate"
    gate.mkdir()
    run = f"grep -qv 2 x || [ -e {gate}/open.lock ] || sleep {mark}; cp x $ASSAY_OUT"
    project.number().write({"labels": "private\n"}).tries("echo 2 >x")
    project.task(score={"run": run}, sandbox={"read": [str(gate)]}, private=["labels"])
    with project.spawn() as process:
        try:
            eventually(lambda: alive(mark))
            (gate / "open.lock").touch()
            yield process, Path((project.folder / ".assay/scratch").read_text().split("\n")[1])
        finally:
            process.terminate()


@pytest.mark.slow
def test_a_killed_runs_scratch_is_cleared_after_a_move(project, tmp_path, held_up):
    process, scratch = held_up
    process.kill()
    process.wait()
    project.folder = project.folder.rename(tmp_path / "moved")
    assert project.run()["best"]["try"] == 1
    assert not scratch.exists()


@pytest.mark.slow
@pytest.mark.thorough
@pytest.mark.parametrize("hides_original", [False, True])
def test_a_copy_leaves_the_scratch_of_its_running_original(project, tmp_path, held_up, hides_original):
    copy = shutil.copytree(project.folder, tmp_path / "copy")
    if hides_original:
        project.folder.rename(tmp_path / "elsewhere")
    project.folder = copy
    assert project.run()["best"]["try"] == 1
    assert any(held_up[1].iterdir())


def test_a_note_cannot_name_a_folder_of_the_users(project, tmp_path):
    theirs = tmp_path / "assay-projects"
    theirs.mkdir()
    project.number().write({".assay/scratch": f"{project.folder}/.assay\n{theirs}"}).tries("echo 2 >x").run()
    assert theirs.exists()


@pytest.mark.slow
def test_a_moved_folder_gets_its_environment_made_again(project, tmp_path):
    score = {"setup": "python -m venv --without-pip .venv", "run": ".venv/bin/python -c 1 && cp x $ASSAY_OUT"}
    project.number().tries("echo 2 >x", "echo 3 >x").task(score=score, budget={"tries": 1}).run()
    project.folder = project.folder.rename(tmp_path / "moved")
    status = project.task(budget={"tries": 2}).run()
    assert (status["best"]["try"], status["scale"]) == (2, 1)


@pytest.mark.parametrize("name", [".claude", ".agents/skills", ".agents/skills/assay/SKILL.md"])
@pytest.mark.parametrize("target", ["gone", "itself"])
def test_a_skill_is_not_written_through_a_link_that_leaves_the_project(project, tmp_path, name, target):
    link = project.number().folder / name
    link.parent.mkdir(parents=True, exist_ok=True)
    link.symlink_to(link if target == "itself" else tmp_path / target)
    assert f"{name}: is a link" in project.refused("init", "--skill")
    assert not [path for path in tmp_path.rglob("*") if path.name == "SKILL.md" and not path.is_symlink()]


def test_two_agents_may_share_one_folder_of_skills(project):
    (project.number().folder / ".claude").mkdir()
    (project.folder / ".claude/skills").symlink_to("../.agents/skills")
    project.assay("init", "--skill")
    assert "assay try" in (project.folder / ".claude/skills/assay/SKILL.md").read_text()


def test_a_state_folder_that_is_a_dangling_link_is_named(project, tmp_path):
    (project.number().tries("echo 2 >x").folder / ".assay").symlink_to(tmp_path / "gone")
    assert ".assay: is a link" in project.refused()


def test_init_names_a_dangling_link_on_the_way_to_its_folder(project, tmp_path):
    (tmp_path / "link").symlink_to(tmp_path / "gone")
    project.folder = tmp_path / "link/task"
    assert "link: is a link" in project.refused("init")


@pytest.mark.slow
def test_a_folder_that_is_moved_during_its_run_leaves_no_traceback_or_scratch(project, tmp_path):
    project.number().task(proposer={"command": "echo $ASSAY_TRY >x"}, budget={"tries": 30, "plateau": 0})
    with project.spawn(stderr=subprocess.PIPE, text=True) as process:
        next(line for line in process.stderr if line.startswith("Starting"))
        scratch = Path((project.folder / ".assay/scratch").read_text().split("\n")[1])
        project.folder = project.folder.rename(tmp_path / "moved")
        assert "Traceback" not in process.communicate()[1]
    assert not scratch.exists()
    assert project.run()["best"] == {"try": 30, "score": 30}
