"""Nothing passes from one step to the next, and shared memory works without showing the user's."""

import os
import subprocess
import tempfile
import textwrap
from dataclasses import replace
from pathlib import Path

import pytest
from support import unique_sleep

from assay.sandbox import Step
from assay.sandbox.backends import landlock
from assay.sandbox.files.toolchain import reach
from assay.sandbox.files.workspace import Folder, Workspace


@pytest.fixture
def python(tmp_path):
    """Makes a step that computes, from Python code."""
    work = tmp_path / "work"
    work.mkdir()
    path = os.environ["PATH"]

    def make(code, read=(), **options):
        command = f"python -S - <<'END'\nimport ctypes, os\n{textwrap.dedent(code)}\nEND"
        env = {"PATH": path, "TMPDIR": str(work)}
        return Step(
            command, str(work), env, (*reach([], path), *read), (str(work),), computes=True, **options
        )

    return make


def test_the_users_shared_memory_is_out_of_reach(sandbox, python):
    with tempfile.NamedTemporaryFile("w", dir="/dev/shm", prefix="assay-test-") as mine:
        print("made-up", file=mine, flush=True)
        code = f"""
            from contextlib import suppress
            for mode in ("r", "r+", "a+", "w"):
                with suppress(OSError), open({mine.name!r}, mode) as file:
                    print(file.read() if "r" in mode else file.write("changed"))
            with suppress(OSError):
                os.unlink({mine.name!r})
            """
        outcome = sandbox.run(python(code))
        assert outcome.ok and "made-up" not in outcome.stdout
        assert Path(mine.name).read_text() == "made-up\n"


def test_shared_memory_serves_one_step_and_ends_with_it(sandbox, python):
    name = f"assay-test-{unique_sleep()}"
    code = f"""
        import _posixshmem as shm, multiprocessing
        made = shm.shm_open("/{name}", os.O_RDWR | os.O_CREAT | os.O_EXCL, 0o600)
        os.write(made, b"shared")
        number = multiprocessing.get_context("fork").Value("i", 1)
        if not os.fork():
            with number.get_lock():
                number.value += len(os.read(shm.shm_open("/{name}", os.O_RDONLY, 0), 9))
            os._exit(0)
        os.wait()
        print(number.value)
        """
    assert [sandbox.run(python(code)).output for _ in range(2)] == ["7", "7"]
    assert not os.path.exists(f"/dev/shm/{name}")


def test_data_in_shared_memory_can_be_shown(sandbox, python):
    with tempfile.TemporaryDirectory(dir="/dev/shm", prefix="assay-test-") as folder:
        Path(folder, "data").write_text("shown")
        code = f"print(open('{folder}/data').read()); open('{folder}/data', 'r+')"
        outcome = sandbox.run(python(code, read=[folder]))
    assert (outcome.stdout, outcome.ok) == ("shown\n", False)


@pytest.mark.parametrize("network", [False, True])
@pytest.mark.parametrize("make", ["shmget(KEY, 64, FLAGS)", "semget(KEY, 1, FLAGS)", "msgget(KEY, FLAGS)"])
def test_no_system_v_object_outlasts_its_step(sandbox, python, make, network):
    call = f"KEY = {0x41000000 + os.getpid()}; print(ctypes.CDLL(None).{make})"
    sandbox.run(python(call.replace("FLAGS", "0o1600"), network=network))
    assert sandbox.run(python(call.replace("FLAGS", "0"), network=network)).stdout == "-1\n"


@pytest.mark.parametrize(
    "change",
    [
        "os.utime(FILE, (1, 1))",
        "os.chmod(FILE, 0o604)",
        "os.utime(os.open(FILE, os.O_RDONLY), (1, 1))",
        "os.chmod(os.open(FILE, os.O_RDONLY), 0o604)",
        "os.symlink(FILE, 'link'); os.utime('link', (1, 1))",
        "os.chmod('../data', 0o604)",
        "os.setxattr(FILE, 'user.note', b'1')",
    ],
)
def test_no_note_is_left_on_a_file_that_is_only_read(sandbox, python, tmp_path, change):
    file = tmp_path / "data"
    file.touch()
    before = file.stat()
    assert not sandbox.run(python(change.replace("FILE", repr(str(file))), read=[str(file)])).ok
    assert file.stat() == before


def test_a_step_changes_the_modes_and_times_of_its_own_files(sandbox, python, tmp_path):
    code = """
        import shutil
        open("a", "w").close()
        os.chmod("a", 0o700)
        os.utime("a", (5, 7))
        shutil.copy2("a", os.path.abspath("b"))
        os.symlink("/usr", "link")
        os.utime("link", (9, 9), follow_symlinks=False)
        assert os.system("cp -a a c && tar cf t.tar c && rm c && tar xf t.tar && touch now") == 0
        """
    outcome = sandbox.run(python(code))
    assert (outcome.ok, outcome.output) == (True, "")
    found = [(tmp_path / "work" / name).stat() for name in "abc"]
    assert {(info.st_mode & 0o777, info.st_mtime) for info in found} == {(0o700, 7)}
    assert (tmp_path / "work/link").lstat().st_mtime == 9


def test_no_note_is_left_on_a_workspaces_folders(sandbox, python, tmp_path):
    workspace = Workspace(tmp_path / "work")
    workspace.lay({"task": Folder()})
    code = """
        for folder in (".", "task"):
            print(os.stat(folder).st_mtime == 7, os.listxattr(folder).count("user.note"))
            os.utime(folder, (7, 7))
            ctypes.CDLL(None).setxattr(folder.encode(), b"user.note", b"1", 1, 0)
        """
    sandbox.run(python(code))
    workspace.lay({"task": Folder()})
    assert sandbox.run(python(code)).stdout == "False 0\n" * 2


@pytest.mark.parametrize("backend", ["landlock"], indirect=True)
def test_a_step_chooses_the_cores_of_its_own_processes_alone(sandbox, python):
    with subprocess.Popen(["sleep", unique_sleep()]) as bystander:
        code = f"""
            cores = os.sched_getaffinity(0)
            os.sched_setaffinity(os.getpid(), cores)
            print("own")
            os.sched_setaffinity({bystander.pid}, cores)
            """
        outcome = sandbox.run(python(code))
        bystander.kill()
    assert outcome.stdout == "own\n" and "PermissionError" in outcome.stderr


@pytest.mark.parametrize("backend", ["landlock"], indirect=True)
def test_an_older_landlock_without_namespaces_shares_memory_and_feigns_no_pause(backend, python):
    older = landlock.Landlock()
    older.fault()
    older.abi = min(4, older.abi)
    older.loopback = False
    code = """
        import multiprocessing, signal
        with multiprocessing.get_context("fork").Pool(2) as pool:
            print(pool.map(abs, [-1, -2]))
        os.kill(int(os.environ["SUPERVISOR"]), signal.SIGCONT)
        """
    step = python(code)
    with older as sandbox:
        outcome = sandbox.run(replace(step, command=f"SUPERVISOR=$PPID {step.command}"))
    assert outcome.stdout == "[1, 2]\n" and "PermissionError" in outcome.stderr


@pytest.mark.parametrize("backend", ["landlock"], indirect=True)
@pytest.mark.parametrize("empty", ["os.truncate(FILE, 0)", "os.open(FILE, os.O_RDONLY | os.O_TRUNC)"])
def test_the_oldest_landlock_empties_only_the_steps_own_files(backend, python, tmp_path, empty):
    oldest = landlock.Landlock()
    oldest.fault()
    oldest.abi = 1
    file = tmp_path / "data"
    file.write_text("whole")
    own = "open('own', 'w').close(); os.truncate('own', 2**32); print(os.path.getsize('own'))"
    with oldest as sandbox:
        outcome = sandbox.run(python(f"{own}; {empty.replace('FILE', repr(str(file)))}", read=[str(file)]))
    assert (outcome.stdout, outcome.ok, file.read_text()) == (f"{2**32}\n", False, "whole")
