"""`assay apply`: all or nothing, merged with the user's edits, and never a failed best unasked."""

import errno
import itertools
import os
import subprocess
import sys

import pytest
from support import ROOT

import assay
from assay.core.ledger import Ledger
from assay.loop.results import writing
from assay.secrets import Secrets

LINES = "a\nb\nc\nd\ne\n"
SWAP = (
    "echo 2 >x; sed -i s/a/A/ lib/text; rm -rf lib/file lib/folder; mkdir lib/file lib/new; "
    "for made in lib/file/inner lib/new/file; do echo new >$made; done"
)
# Assay, with a fault at the Nth change that it makes to any of the user's files.
WITH_FAULT = """
import errno, os, signal, sys
from assay.cli import execute
import assay.loop.results.apply

def attempt(fault, left, folder):
    def hook(event, arguments):
        nonlocal left
        if event in ("os.rename", "os.remove", "os.rmdir", "os.mkdir") and "/.assay/" not in f"{arguments[0]}/":
            left -= 1
            if left == 0 and fault == "kill":
                os.kill(os.getpid(), signal.SIGKILL)
            if left == 0:
                raise OSError(errno.EIO, "Input/output error", str(arguments[0]))
    sys.addaudithook(hook)
    execute(["apply", folder])

attempt(sys.argv[1], int(sys.argv[2]), sys.argv[3])
"""


@pytest.fixture
def ran(project):
    files = {"lib/text": LINES, "lib/file": "old\n", "lib/folder/deep/inner": "old\n"}
    project.number().write(files).task(edit=["x", "lib/"])
    project.tries(SWAP, "echo 3 >x; sed -i s/c/C/ lib/text").task(budget={"tries": 1}).run()
    assert project.statuses() == ["keep"]
    return project


def tree(project):
    paths = (path for path in project.folder.rglob("*") if ".assay" not in path.parts)
    return {
        str(path.relative_to(project.folder)): (path.is_file() and path.read_text(), path.lstat().st_mode)
        for path in paths
    }


def text(project):
    return "".join((project.folder / "lib/text").read_text().split())


def apply_with_fault(project, fault, step):
    command = [sys.executable, "-c", WITH_FAULT, fault, str(step), str(project.folder)]
    return subprocess.run(command, capture_output=True, text=True)


def is_told(project):
    return "`assay apply` has not finished" in project.assay("status").out


def test_files_and_folders_change_places_and_change_back(ran):
    before = tree(ran)
    ran.assay("apply")
    assert (tree(ran)["lib/file/inner"][0], "lib/folder" in tree(ran)) == ("new\n", False)
    assert ran.task(budget={"tries": 2}).run()["best"]["try"] == 2
    ran.assay("apply")
    assert text(ran) == "AbCde"
    ran.task(budget={"tries": 1}).assay("apply", "--try", 0)
    assert tree(ran) == before


def test_edits_to_other_lines_are_merged_and_last(ran):
    said = ran.write({"lib/text": LINES.replace("e", "mine")}).assay("apply").out
    assert (text(ran), "lib/text are merged in" in said) == ("Abcdmine", True)
    assert "already" in ran.assay("apply").out
    ran.task(budget={"tries": 2}).run()
    ran.assay("apply")
    assert text(ran) == "AbCdmine"
    ran.assay("apply", "--try", 0)
    assert text(ran) == "abcdmine"


def test_a_file_that_was_reverted_and_then_edited_gets_the_whole_change(ran):
    ran.assay("apply")
    ran.write({"lib/text": LINES + "mine\n"}).assay("apply")
    assert text(ran) == "Abcdemine"


@pytest.mark.slow
@pytest.mark.parametrize("name", ["lib/text", "lib/file", "lib/new"])
def test_a_conflict_is_named_and_nothing_is_written(ran, name):
    before = tree(ran.write({name: "mine\n"}))
    assert name in ran.assay("apply", code=1).err
    assert tree(ran) == before


def test_a_folder_that_holds_a_file_of_the_users_does_not_become_a_file(ran):
    ran.assay("apply")
    before = tree(ran.write({"lib/file/notes": "mine\n"}))
    assert "lib/file/notes" in ran.assay("apply", "--try", 0, code=1).err
    assert tree(ran) == before


@pytest.mark.slow
@pytest.mark.parametrize("name", ["lib/new", "lib/text"])
@pytest.mark.parametrize("target", ["gone", ".", "itself"])
def test_nothing_is_written_through_a_link(ran, tmp_path, name, target):
    outside = tmp_path / "outside"
    outside.mkdir()
    link = ran.folder / name
    link.unlink(missing_ok=True)
    link.symlink_to(link if target == "itself" else outside / target)
    before = tree(ran)
    assert name in ran.assay("apply", code=1).err
    assert (tree(ran), list(outside.iterdir())) == (before, [])


def test_permissions_stay(ran):
    (ran.folder / "x").chmod(0o750)
    ran.assay("apply")
    assert tree(ran)["x"] == ("2\n", 0o100750)


def test_a_full_disk_changes_nothing(ran, monkeypatch):
    before = tree(ran)
    room = iter(range(4, -99, -1))
    sync = os.fsync

    def fill(descriptor):
        if next(room) <= 0:
            raise OSError(errno.ENOSPC, "No space left on device")
        sync(descriptor)

    monkeypatch.setattr(os, "fsync", fill)
    assert "nothing was written: No space" in ran.assay("apply", code=1).err
    assert (tree(ran), is_told(ran)) == (before, False)


@pytest.mark.slow
@pytest.mark.parametrize("fault", ["kill", "error"])
def test_a_fault_at_any_step_loses_nothing(ran, fault):
    (ran.folder / "lib/folder").chmod(0o700)
    before = tree(ran)
    for step in itertools.count(1):
        done = apply_with_fault(ran, fault, step)
        if done.returncode == 0 and step > 12:
            break
        if fault == "kill":
            assert is_told(ran)
            ran.assay("apply", "--try", 0)
        elif done.returncode == 0:  # the step was one that may fail, such as making a folder that is there
            ran.assay("apply", "--try", 0)
            (ran.folder / "lib/folder").chmod(0o700)
        else:
            assert "nothing was written" in done.stderr
        assert (tree(ran), is_told(ran)) == (before, False)
    assert text(ran) == "Abcde"


@pytest.mark.slow
@pytest.mark.parametrize("command", ["apply", "run", "doctor", "try"])
def test_the_next_command_finishes_a_killed_apply_with_edits_made_since(ran, command):
    apply_with_fault(ran, "kill", 7)
    with open(ran.folder / "lib/text", "a") as file:
        file.write("mine\n")
    assert "cut short" in ran.assay(command, code=None).err
    assert (text(ran), tree(ran)["lib/file/inner"][0], is_told(ran)) == ("Abcdemine", "new\n", False)
    assert not list(ran.folder.rglob(writing.DRAFT.format("*")))


@pytest.mark.slow
def test_a_killed_apply_that_can_no_longer_be_finished_is_undone(ran):
    before = tree(ran)
    apply_with_fault(ran, "kill", 7)
    assert "is undone" in ran.write({"x": "mine\n"}).assay("run").err
    assert tree(ran.write({"x": "1\n"})) == before


@pytest.mark.slow
def test_undoing_takes_the_change_out_of_a_file_that_was_edited_after_it_was_written(ran):
    for step in itertools.count(1):
        apply_with_fault(ran, "kill", step)
        if text(ran) == "Abcde":
            break
        ran.assay("apply", "--try", 0)
    assert is_told(ran)
    with open(ran.folder / "lib/text", "a") as file:
        file.write("mine\n")
    ran.assay("apply", "--try", 0)
    assert text(ran) == "abcdemine"


def test_a_journal_cannot_reach_outside_the_folder(ran):
    journal = writing.UndoLog(1, 10**6, {"../made": writing.Saved("", 0o644)}, {"../made": None}, {})
    journal.save(ran.folder)
    assert "is damaged" in ran.assay("apply", code=1).err
    assert not (ran.folder.parent / "made").exists()


@pytest.mark.parametrize(
    ("result", "why"),
    [({"blocked": "1 of the 4 runs failed"}, "runs failed"), ({"estimate": -1}, "gain was -1")],
)
def test_a_best_that_failed_its_confirmation_is_written_only_by_number(project, result, why):
    gain = project.number().tries("echo 2 >x").run()["gain"] | {"established": False} | result
    with Ledger(project.folder, Secrets()) as ledger:
        ledger.add("gain", {"best": 1, "gain": gain})
    error = project.assay("apply", code=1).err
    assert why in error and "--try 1" in error
    with pytest.raises(assay.AssayError, match="failed its confirmation"):
        assay.apply(project.folder)
    assert (project.folder / "x").read_text() == "1\n"
    assert assay.apply(project.folder, try_number=1) == ["x"]


def test_a_best_that_is_not_confirmed_yet_is_written_and_called_so(project):
    project.number().task(budget={"tries": 9}).assay("try")
    project.write({"x": "5\n"}).assay("try")
    project.write({"x": "0\n"}).assay("try")
    assert "Nothing is confirmed yet" in project.assay("apply").out
    assert (project.folder / "x").read_text() == "5\n"


@pytest.mark.slow
@pytest.mark.thorough
def test_random_kills_of_run_and_apply_lose_nothing():
    command = [sys.executable, ROOT / "benchmarks/kills.py", "--kills", "24", "--seed", "1"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert "24 kills, 0 losses" in done.stdout, done.stdout + done.stderr


def test_a_try_may_turn_a_folder_into_a_file_and_back(project):
    project.number().write({"lib/value/deep/x": "1\n"})
    project.task(edit=["lib/"], score={"run": "find lib -type f -exec cat {} + >$ASSAY_OUT/x"})
    project.tries(
        "rm -r lib/value; echo 2 >lib/value", "rm lib/value; mkdir -p lib/value/a; echo 3 >lib/value/a/x"
    )
    for number, path in ((1, "lib/value"), (2, "lib/value/a/x")):
        assert project.task(budget={"tries": number}).run()["best"] == {"try": number, "score": number + 1}
        project.assay("apply")
        assert (project.folder / path).read_text() == f"{number + 1}\n"
