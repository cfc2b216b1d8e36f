"""The loop on projects as people have them."""

import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest
from support import ROOT, git, require

pytestmark = pytest.mark.slow


def make_environment(folder):
    """A virtual environment that borrows this one's packages, so that nothing is downloaded."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
    site = next(Path(folder).glob("lib/python*/site-packages"))
    (site / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    return site


@pytest.mark.thorough
@pytest.mark.parametrize(("package", "inside"), [("src/clamp", False), ("clamp", True)], ids=["path", "hook"])
def test_a_library_installed_with_pip_e_and_guarded_by_its_tests(
    project, backend, tmp_path, monkeypatch, package, inside
):
    project.write(
        {
            "pyproject.toml": '[project]\nname = "clamp"\nversion = "1"\n'
            + '[tool.setuptools]\npackages = ["clamp"]\n' * inside,
            f"{package}/__init__.py": "STEPS = 9\ndef clamp(x):\n    return max(0, min(1, x))\n",
            "tests/test_clamp.py": """
                import unittest, clamp
                class Test(unittest.TestCase):
                    def test_top(self):
                        self.assertEqual(clamp.clamp(5), 1)
                """,
            "bench/steps.py": "import clamp\nprint('steps:', clamp.STEPS)\n",
        }
    )
    environment = project.folder / ".venv" if inside else tmp_path / "elsewhere"
    site = make_environment(environment)
    install = [
        "-m",
        "pip",
        "install",
        "-q",
        "--no-index",
        "--no-build-isolation",
        "--no-deps",
        "-e",
        project.folder,
    ]
    subprocess.run([environment / "bin/python", *install], check=True)
    assert bool(list(site.glob("*_finder.py"))) == inside
    if not inside:
        monkeypatch.setenv("PATH", f"{environment}/bin:{os.environ['PATH']}")
    score = {
        "check": "python tests/test_clamp.py && cd tests && python -m unittest",
        "command": "python bench/steps.py",
    }
    project.task(edit=[f"{package}/"], score=score | {"metric": "steps", "direction": "min"})
    project.tries(f"sed -i 's/9/1/; s/min(1/min(2/' {package}/*.py", f"sed -i s/9/5/ {package}/*.py")

    status = project.run("--sandbox", backend)

    assert project.statuses() == ["invalid", "keep"]
    assert (status["best"]["score"], status["warnings"], status["scoring"]) == (5, [], "self-reported")


def test_a_c_program_with_a_build_step(project, backend):
    require(shutil.which("cc"), "no C compiler")
    project.write({"main.c": '#include <stdio.h>\nint main(void) { printf("%d\\n", 1); }\n'})
    (project.folder / "Makefile").write_text("main: main.c\n\tcc -o main main.c\n\techo BUILT\n")
    subprocess.run("make", cwd=project.folder, check=True, capture_output=True)  # a stale binary lies about
    project.number().task(edit=["main.c"], score={"build": "make", "run": "make -q && ./main >$ASSAY_OUT/x"})
    project.tries("sed -i s/1/7/ main.c", "echo oops >>main.c", "cat $ASSAY_BRIEF; sed -i s/7/3/ main.c")

    status = project.run("--sandbox", backend)

    assert project.statuses() == ["keep", "crash", "discard"]
    assert (status["gain"]["estimate"], status["warnings"]) == (6, [])
    assert project.printed(1, "build").count("\nBUILT") == 1
    assert "main.c:3" in project.printed(3), "the compiler's message is in the next brief"


def test_large_and_ignored_data_is_read_where_it_lies(project, backend, home, tmp_path):
    (home / ".cache/data").mkdir(parents=True)
    (home / ".cache/data/bonus").write_text("10")
    (home / "diary").write_text("100")
    (tmp_path / "mounted").write_text("20")
    project.number().write({".gitignore": "images/\nweights\n"} | {f"images/{n}": "" for n in range(1100)})
    (project.folder / "mounted").symlink_to(tmp_path / "mounted")
    with (project.folder / "weights").open("wb") as weights:
        weights.truncate(5 * 2**30)
    git(project.folder, "init")
    parts = "$(cat x) + $(cat ~/.cache/data/bonus) + $(cat mounted) + $(ls images | wc -l)"
    uncopied = "head -c1 weights && [ $(du -sk . | cut -f1) -lt 999 ]"
    run = f"! cat {home}/dia* && {uncopied} && echo $(({parts})) >$ASSAY_OUT/x"
    project.task(score={"run": run}, sandbox={"read": ["~/.cache/data"]}).tries("echo 2 >x")
    assert project.run("--sandbox", backend)["best"]["score"] == 1132
    assert ".assay" not in git(project.folder, "status", "--porcelain")


@pytest.mark.slow
@pytest.mark.thorough
def test_uv_run_with_an_environment_made_by_the_set_up(project, backend):
    require(shutil.which("uv"), "uv is not installed")
    project.write(
        {
            "pyproject.toml": """
                [project]
                name = "lib"
                version = "1"
                [build-system]
                requires = ["uv_build"]
                build-backend = "uv_build"
                """,
            "src/lib/__init__.py": "VALUE = 1\n",
            "train.py": "import lib, sys\nassert '.assay' in sys.prefix\nprint('score:', lib.VALUE)\n",
        }
    )
    score = {
        "setup": "uv sync --offline",
        "command": "uv run train.py",
        "metric": "score",
        "direction": "max",
    }
    status = (
        project.task(edit=["src/"], score=score).tries("sed -i s/1/2/ src/lib/*.py").run("--sandbox", backend)
    )
    assert (status["best"]["score"], status["warnings"]) == (2, [])
    assert not (project.folder / ".venv").exists()


def test_the_set_up_runs_once_and_may_make_private_files(project, backend):
    setup = "mkdir -p labels ~/.cache/tool; echo 5 >labels/key; echo 7 >~/.cache/tool/x; date +%N >stamp"
    project.number().write(
        {"score.sh": 'echo "score: $(($(cat $ASSAY_OUT/x) + $(cat labels/key)))"; echo at=$(cat stamp)'}
    )
    run = "! cat labels/key && echo $(($(cat x) + $(cat ~/.cache/tool/x))) >$ASSAY_OUT/x"
    project.task(private=["labels/"], score={"setup": setup, "run": run}).tries("echo 2 >x", "echo 3 >x")
    project.task(budget={"tries": 1}).run("--sandbox", backend)
    status = project.task(budget={"tries": 2}).run("--sandbox", backend)
    assert (status["best"]["score"], status["scale"]) == (15, 1)
    assert len({run["metrics"]["at"] for run in project.events("run")}) == 1
    assert not (project.folder / "labels").exists()


def test_private_data_outside_the_folder_stays_private_inside_what_is_shown(project, backend, tmp_path):
    (tmp_path / "data/labels").mkdir(parents=True)
    (tmp_path / "data/labels/key").write_text("40")
    (tmp_path / "data/input").write_text("2")
    project.number().write(
        {"score.sh": f'echo "score: $(($(cat $ASSAY_OUT/x) + $(cat {tmp_path}/data/labels/key)))"'}
    )
    project.task(private=["../data/labels"], sandbox={"read": ["../data"]})
    project.task(score={"run": f"! cat {tmp_path}/data/labels/k* && cp x $ASSAY_OUT"})
    assert project.tries(f"cat {tmp_path}/data/input >x").run("--sandbox", backend)["best"]["score"] == 42


def test_a_score_that_ignores_the_edits_is_called_out(project):
    project.number().write({"copy": "1\n"}).task(score={"run": "cp copy $ASSAY_OUT/x"}).tries("echo 2 >x")
    assert "DOES NOT NOTICE" in project.assay("run").err
    assert "DOES NOT NOTICE" in (project.folder / ".assay/report.html").read_text()


def test_a_noisy_score_that_ignores_the_edits_is_called_out(project):
    score = {"command": "echo score: 0.$(od -An -N1 -tu1 /dev/urandom | tr -d ' ')", "metric": "score"}
    project.write({"x": "1"}).task(edit=["x"], score=score | {"direction": "max"}).tries("echo 2 >x")
    # Four draws leave the spread uncertain, so one preflight in a hundred misses it.
    assert any("DOES NOT NOTICE" in project.assay("doctor").out for _ in range(3))


@pytest.mark.thorough
@pytest.mark.parametrize("example", ["digits", "pairs", "trading"])
def test_the_examples_are_sound(project, example):
    if example == "trading":
        require(os.environ.get("CI"), "its set-up downloads a package, so it runs in CI alone")
    shutil.copytree(
        ROOT / "examples" / example, project.folder, dirs_exist_ok=True, ignore=lambda *_: [".assay"]
    )
    found = project.assay("doctor", "--json").json
    assert found["scoring"] == "isolated"
    warnings = [check["text"] for check in found["checks"] if check["level"] != "ok"]
    # Four runs may show much noise, and do on a busy machine.
    assert [text for text in warnings if "enforced" not in text and "To lower it" not in text] == []


@pytest.mark.parametrize("pattern", ["data/labels.txt", "**/labels.txt"])
def test_a_private_file_behind_a_linked_folder_is_private(project, backend, tmp_path, pattern):
    mounted = tmp_path / "mounted"
    mounted.mkdir()
    (mounted / "labels.txt").write_text("40")
    (mounted / "input").write_text("2")
    (project.folder / "data").symlink_to(mounted)
    project.number().write({"score.sh": 'echo "score: $(($(cat $ASSAY_OUT/x) + $(cat data/labels.txt)))"'})
    project.task(private=[pattern]).tries("(cat data/labels.txt || cat data/input) >x")
    assert project.run("--sandbox", backend)["best"]["score"] == 42


def test_a_deleted_set_up_is_made_again(project):
    project.number().task(score={"setup": "echo made >made", "check": "cat made"}).tries("echo 2 >x").run()
    shutil.rmtree(project.folder / ".assay/setup")
    assert project.run("--new")["keeps"] == 1
