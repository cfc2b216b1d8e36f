import os
from dataclasses import replace

import pytest

from assay.errors import BadInput
from assay.sandbox.files import survey
from assay.sandbox.site import Shown, Site, tree_of
from assay.sandbox.spec import SandboxSpec


@pytest.fixture
def site(tmp_path):
    for path, text in {"data/a.txt": "open", "data/key/b.txt": "closed", "answers.txt": "42"}.items():
        file = tmp_path / "job" / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
    (tmp_path / "scratch").mkdir()
    return Site(tmp_path / "job", SandboxSpec(), tmp_path / "scratch")


def test_a_step_sees_its_files_and_no_others_of_the_job(site, sandbox):
    os.symlink(site.folder / "answers.txt", site.folder / "data/link")
    files = tree_of(site.folder / "data", "in", lambda path: path != "key/")
    with site.desk(files) as desk, site.desk(tree_of(site.folder / "answers.txt")) as other:
        paths = f"in/a.txt in/link in/key/b.txt {site.folder}/answers.txt {other.task}/answers.txt"
        assert sandbox.run(desk.step(f"cat {paths}", 20)).stdout == "open"
    assert not list(site.scratch.iterdir())


def test_a_large_folder_is_shown_whole_only_if_all_of_it_is_wanted(site, monkeypatch):
    monkeypatch.setattr(survey, "MAX_ENTRIES", 1)
    assert tree_of(site.folder)["data"] == Shown(str(site.folder / "data"))
    assert "data/a.txt" in tree_of(site.folder, wanted=lambda path: not path.endswith("b.txt"))


def test_credentials_stay_out_of_large_and_listed_folders(site, sandbox, tmp_path, monkeypatch):
    monkeypatch.setattr(survey, "MAX_ENTRIES", 1)
    listed = tmp_path / "listed"
    listed.mkdir()
    for folder in (site.folder, site.folder / "data", listed):
        (folder / "prod.env").write_text("made-up")
    with replace(site, limits=SandboxSpec(read=[str(listed)])).desk(tree_of(site.folder)) as desk:
        step = desk.step(f"cat prod.env data/prod.env {listed}/prod.env data/a.txt", 20)
        assert sandbox.run(step).stdout == "open"


def test_nothing_opens_a_file_in_a_kept_folder(site, sandbox):
    file = site.folder / "data/key/b.txt"
    with replace(site, kept=(str(file.parent),)).desk({}) as desk:
        assert not sandbox.run(desk.step(f"cat {file}", 20).reading(str(file))).ok


def test_a_set_up_runs_once_and_its_environment_serves_later_steps(site, sandbox):
    command = "python -m venv --without-pip .venv && date +%N > made && mkdir ~/.cache && echo 7 > ~/.cache/n"
    place = site.folder / ".assay/setup"
    said = []
    for _ in range(2):
        later, files = site.set_up(command, tree_of(site.folder / "data"), place, sandbox)
        with later.desk(files) as desk:
            step = desk.step("cat made ~/.cache/n; python -c 'import sys; print(sys.prefix)'", 20)
            said.append(sandbox.run(step).stdout.split())
    assert said[0] == said[1] and said[0][1:] == ["7", str(place / "task/.venv")]
    with pytest.raises(BadInput, match="`setup` exited with status 3"):
        site.set_up("exit 3", {}, place, sandbox)
