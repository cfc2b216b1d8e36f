import os
import subprocess
from pathlib import Path

import pytest

from assay.files import File
from assay.sandbox.files import survey
from assay.sandbox.files.workspace import Copy, Link, Workspace


def contents(root):
    found = (path for path in Path(root).rglob("*") if path.is_symlink() or path.is_file())
    return {str(p.relative_to(root)): os.readlink(p) if p.is_symlink() else p.read_text() for p in found}


@pytest.fixture
def laid(tmp_path):
    source = tmp_path / "source"
    source.write_text("copied")
    tree = {"a/b.txt": File(b"given"), "a/c.txt": Copy(str(source)), "link": Link("a")}
    workspace = Workspace(tmp_path / "work")
    workspace.lay(tree)
    return workspace, tree


@pytest.mark.parametrize(
    "mess",
    [
        "printf other >a/b.txt",
        "cp -p a/b.txt was; printf GIVEN >a/b.txt; touch -r was a/b.txt",
        "rm -r a; ln -s ../outside a",
        "mkdir -p x/y; touch x/y/z; chmod 0 x/y x a .",
        "rm link; mkdir link; mkfifo a/pipe",
        "mkdir -p $(printf 'd/%.0s' $(seq 1500))",
    ],
)
def test_laying_again_undoes_whatever_a_step_did(laid, mess, tmp_path):
    workspace, tree = laid
    (tmp_path / "outside").mkdir()
    subprocess.run(mess, shell=True, cwd=workspace.root, check=True)
    workspace.lay(tree)
    assert contents(workspace.root) == {"a/b.txt": "given", "a/c.txt": "copied", "link": "a"}
    assert workspace.changes() == {}
    assert not list((tmp_path / "outside").iterdir())


def test_what_is_unchanged_is_not_written_again(laid):
    workspace, tree = laid
    before = os.stat(f"{workspace.root}/a/c.txt").st_ctime_ns
    workspace.lay(tree | {"a/b.txt": File(b"new")})
    assert os.stat(f"{workspace.root}/a/c.txt").st_ctime_ns == before
    assert contents(workspace.root)["a/b.txt"] == "new"


def test_a_captured_folder_can_be_laid_again(laid, tmp_path):
    workspace, tree = laid
    subprocess.run(
        "rm a/c.txt; mkdir out; printf built >out/x; ln -s out/x y", shell=True, cwd=workspace.root
    )
    built = workspace.capture(tmp_path / "store")
    workspace.lay(tree)
    workspace.lay(built)
    assert contents(workspace.root) == {"a/b.txt": "given", "link": "a", "out/x": "built", "y": "out/x"}


def test_heavy_folders_are_linked_unless_their_files_differ_in_group(tmp_path, monkeypatch):
    monkeypatch.setattr(survey, "MAX_ENTRIES", 3)
    for name in ["small/a", "target/CACHEDIR.TAG", ".env", "venv/pyvenv.cfg", "mixed/key"] + [
        f"{folder}/{number}" for folder in ("data/images", "mixed") for number in range(5)
    ]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    found = survey.Survey(str(tmp_path), lambda path: "private" if path == "mixed/key" else "public")
    kinds = {path: entry.kind for path, entry in found.entries.items() if not path.startswith("mixed/")}
    assert kinds == {
        **dict.fromkeys(["small", "data", "mixed"], "folder"),
        "small/a": "file",
        "data/images": "large",
        "venv": "environment",
    }
    assert found.secrets == [str(tmp_path / ".env")]
