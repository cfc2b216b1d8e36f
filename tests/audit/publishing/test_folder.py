import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from assay.audit.publishing import folder, open_target
from assay.audit.publishing.target import MARKER
from assay.errors import AssayError, BadInput

FIRST = {"index.html": b"1", "pages/a/page.md": b"one"}
SECOND = {"index.html": b"2", "pages/b/page.md": b"two"}


def held(page):
    return {str(path.relative_to(page)): path.read_bytes() for path in page.rglob("*") if path.is_file()}


@pytest.fixture
def page(tmp_path):
    return tmp_path / "site" / "repro-x"


@pytest.fixture
def target(page):
    target = open_target(str(page.parent))
    assert not target.exists(page.name)
    assert not page.parent.exists()
    target.create(page.name)
    assert target.upload(page.name, FIRST) == str(page)
    return target


def test_an_edit_replaces_all_and_no_edit_touches_nothing(target, page):
    before = (page / "index.html").stat()
    target.create("repro-x")
    target.upload("repro-x", FIRST)
    assert (page / "index.html").stat().st_ctime_ns == before.st_ctime_ns
    target.upload("repro-x", SECOND)
    assert held(page) == SECOND | MARKER
    assert os.listdir(page.parent) == ["repro-x"]


@pytest.mark.parametrize("step", ["_store", "_exchange"])
def test_a_failed_upload_leaves_the_old_page_whole(target, page, monkeypatch, step):
    real = getattr(folder, step)

    def disk_full(*arguments):
        if step == "_store":
            real(*arguments)
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(AssayError, match="No space left"):
        patch.setattr(folder, step, disk_full)
        target.upload("repro-x", SECOND)
    assert held(page) == FIRST | MARKER
    target.upload("repro-x", SECOND)
    assert (held(page), os.listdir(page.parent)) == (SECOND | MARKER, ["repro-x"])


def test_where_folders_cannot_be_swapped_an_interruption_loses_nothing(target, page, monkeypatch):
    monkeypatch.setattr(folder, "_exchange", lambda *_: False)
    rename = Path.rename

    def interrupted(source, destination):
        rename(source, destination)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Path, "rename", interrupted)
        target.upload("repro-x", SECOND)
    assert target.exists("repro-x")
    target.create("repro-x")
    assert held(page) == FIRST | MARKER
    target.upload("repro-x", SECOND)
    assert (held(page), os.listdir(page.parent)) == (SECOND | MARKER, ["repro-x"])


def test_publishers_at_once_never_mix_their_files(target, page):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda files: target.upload("repro-x", files), [FIRST, SECOND] * 4))
    assert held(page) in (FIRST | MARKER, SECOND | MARKER)


@pytest.mark.parametrize("kind", ["folder", "file", "link", "repository"])
def test_what_assay_did_not_make_is_left_alone(target, page, tmp_path, kind):
    other = page.with_name("repro-y")
    if kind == "link":
        other.symlink_to(page)
    elif kind == "file":
        other.write_text("mine")
    else:
        if kind == "repository":
            other = page
        (other / ".git").mkdir(parents=True)
    before = held(tmp_path)
    for act in (lambda: target.create(other.name), lambda: target.upload(other.name, SECOND)):
        with pytest.raises(AssayError, match=other.name):
            act()
    assert held(tmp_path) == before


def test_nothing_is_written_outside_the_page(target):
    for path in ("../out", "/out", "a//b", ".git/config"):
        with pytest.raises(BadInput, match="no path inside"):
            target.upload("repro-x", {path: b""})
    for name in ("..", "a/b", "", ".hidden"):
        with pytest.raises(BadInput, match="cannot be a name"):
            target.create(name)


def test_one_folder_has_one_address(target, page, tmp_path, monkeypatch):
    (tmp_path / "link").symlink_to(page.parent)
    monkeypatch.chdir(tmp_path)
    assert {open_target(path).address for path in ("site", "./site/", "link")} == {target.address}


def test_a_file_in_place_of_the_folder_is_named(tmp_path):
    (tmp_path / "site").touch()
    with pytest.raises(AssayError, match="site: File exists"):
        open_target(str(tmp_path / "site")).create("repro-x")
