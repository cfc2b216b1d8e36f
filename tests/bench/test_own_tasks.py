"""Validating tasks, and fetching capsules."""

import http.server
import io
import json
import shutil
import tarfile
import threading
from functools import partial
from pathlib import Path

import pytest

from assay.bench import archives
from assay.bench.leaks import ShownText
from assay.bench.running.plan import plan_of
from assay.errors import BadInput

CAPSULE = "capsule-0000001"


@pytest.mark.parametrize(
    ("text", "answer", "tolerance", "levels"),
    [
        ("we find 4.669.", 4.6692, 0.001, ["error"]),
        (r"$1.23 \times 10^{-4}$", 0.000123, 0, ["error"]),
        (r"12{,}345 stars", 12345, 0, ["error"]),
        (r"a share of 72.4\%", 0.724, 0.01, ["error"]),
        ("a slope of \u22121.85", -1.85, 0.1, ["error"]),
        ("about 4.7", 4.6692, 0.1, ["warning"]),
        ("about 4.7", 4.6692, 0.001, []),
        ("in Table 2, at 14.669", 2, 0, []),
        ("it is NGC1566", "ngc1566", 0, ["warning"]),
    ],
)
def test_leaks(text, answer, tolerance, levels):
    assert [finding.level for finding in ShownText("text", text).leaks("q", answer, tolerance)] == levels


def test_the_examples_are_valid_until_they_are_spoiled(example, bench, write):
    core, papers, masked = (
        example(name) / "tasks" for name in ("core-bench", "paperbench", "replicationbench")
    )
    tasks = {"core-bench": core / "split.json", "paperbench": papers, "replicationbench": masked}

    def findings(name, code):
        found = bench("validate", name, "--tasks", tasks[name], "--json", code=code).json["findings"]
        return " ".join(finding["text"] for finding in found)

    assert [findings(name, 0) for name in tasks] == ["", "", ""]
    write(core / "capsules" / CAPSULE / "README.md", "Expect\n4.6692.")
    assert "README.md:2: gives away" in findings("core-bench", 1)
    write(papers / "papers/logistic-map/assets/a.png", "version https://git-lfs.github.com/spec/v1\n")
    assert "a.png: is a Git LFS pointer" in findings("paperbench", 1)
    shutil.copy(masked / "manuscripts/unmasked/logistic-map.txt", masked / "manuscripts/masked")
    delta = masked / "tasks/logistic-map/delta.json"
    write(delta, json.loads(delta.read_text()) | {"tolerance": 5})
    text = findings("replicationbench", 1)
    assert text.count("gives away") == 3 and "zeros pass" in text


@pytest.fixture
def served(tmp_path, monkeypatch):
    folder = tmp_path / "served"
    folder.mkdir()
    handler = partial(http.server.SimpleHTTPRequestHandler, directory=folder)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("ASSAY_CAPSULES_URL", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield folder
        server.shutdown()


def test_a_missing_capsule_is_downloaded_when_asked(example, bench, served, monkeypatch):
    folder = example("core-bench")
    capsules = folder / "tasks/capsules"
    shutil.move(capsules / CAPSULE, served)
    assert "capsule is missing" in bench("run", folder, code=2).err
    assert "no such archive" in bench("run", example("core-bench", download=True), code=2).err
    shutil.make_archive(served / CAPSULE, "gztar", served, CAPSULE)
    with monkeypatch.context() as patch:
        patch.setattr(archives, "MAX_BYTES", 100)
        assert "larger than the limit" in bench("run", folder, code=2).err
    assert not list(capsules.iterdir())
    # What is downloaded is hidden as well, though it was not there when the run was planned.
    capsules.rmdir()
    answer = capsules / CAPSULE / "results/results.json"
    assert (
        "show the agent"
        in bench("run", example("core-bench", agent={"command": f"cat {answer}"}), code=2).err
    )
    peek = f"cd {folder} && test -r bench.t* && ! cat {answer.relative_to(folder)}"
    example("core-bench", agent={"command": peek}, sandbox={"read": ["."]})
    card = bench("run", folder, "--json").json
    assert card["tasks"][CAPSULE]["reproduces"] and not card["attempts"][0]["ended"]


def test_a_hard_link_counts_as_the_file_that_it_repeats(write, tmp_path, monkeypatch):
    (tmp_path / "top/b").hardlink_to(write("top/a", "0" * 10))
    archive = Path(shutil.make_archive(tmp_path / "a", "tar", tmp_path, "top"))
    archives.unpack(archive, tmp_path / "to", "a")
    assert (tmp_path / "to/b").read_text() == "0" * 10
    monkeypatch.setattr(archives, "MAX_BYTES", 15)
    with pytest.raises(BadInput, match="more than the limit"):
        archives.unpack(archive, tmp_path / "again", "a")


def test_graded_trees_are_hidden_when_the_tasks_are_named_by_their_papers(example):
    folder = example("paperbench", tasks="tasks/papers")
    assert str(folder / "tasks/judge_eval") in plan_of(folder).kept


@pytest.mark.parametrize(
    ("members", "cause"),
    [
        ([("../out", None)], "unsafe"),
        ([("link", ".."), ("link/out", None)], "unsafe"),
        ([("link", "../.."), ("link/out", "x")], "unsafe"),
        ([("a", None), ("b", None), ("c", None)], "more than the limit"),
    ],
)
def test_an_archive_stays_in_its_folder_and_its_limit(tmp_path, monkeypatch, members, cause):
    monkeypatch.setattr(archives, "MAX_BYTES", 25)
    archive = tmp_path / "a.tar.gz"
    with tarfile.open(archive, "w:gz") as tar:
        for name, target in members:
            member = tarfile.TarInfo(name)
            member.type, member.linkname, member.size = (
                (tarfile.SYMTYPE, target, 0) if target else (tarfile.REGTYPE, "", 10)
            )
            tar.addfile(member, io.BytesIO(b"0" * 10))
    with pytest.raises(BadInput, match=cause):
        archives.unpack(archive, tmp_path / "to", "a")
    assert list(tmp_path.iterdir()) == [archive]
