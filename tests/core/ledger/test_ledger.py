import sqlite3
import subprocess
from contextlib import closing

import pytest
from support import git

from assay.core.ledger import Ledger
from assay.core.ledger import store as events
from assay.core.ledger.versions import Versions, diff, version_id
from assay.errors import AssayError, BadInput
from assay.files import File
from assay.secrets import Secrets


@pytest.fixture
def ledger(tmp_path):
    with Ledger(tmp_path, Secrets(["correct-horse-9"])) as ledger:
        ledger.new_job()
        yield ledger


@pytest.mark.parametrize(
    "change", ["DELETE FROM events", "UPDATE events SET data = '{}'", "DELETE FROM attachments"]
)
def test_nothing_recorded_can_be_changed(ledger, change):
    ledger.add("run", {"n": 1}, {"out": "text"})
    with pytest.raises(sqlite3.IntegrityError, match="append-only"):
        sqlite3.connect(ledger.state / "ledger.sqlite").execute(change)


def test_facts_added_together_stand_or_fall_together(ledger):
    with pytest.raises(KeyboardInterrupt), ledger.together():
        ledger.add("try", {})
        raise KeyboardInterrupt
    assert ledger.count("try") == 0


def test_queries_speak_of_the_latest_job(ledger):
    ledger.add("run", {"n": 1, "usd": 2})
    ledger.new_job()
    for n in (1, 2, 1):
        last = ledger.add("run", {"n": n, "usd": 0.5})
    assert (ledger.count("run"), ledger.total("run", "usd")) == (3, 1.5)
    assert ledger.last("run", where={"n": 1}) == last
    assert len(list(ledger.events("run", every_job=True, where={"n": 1}))) == 3


def test_a_secret_is_stored_nowhere(ledger):
    event = ledger.add("run", {"reason": "key correct-horse-9"}, {"out": "said correct-horse-9"})
    assert event.data == {"reason": "key [redacted]"}
    assert ledger.attachments(event.id) == {"out": b"said [redacted]"}


def test_one_writer_and_any_readers(ledger, tmp_path):
    with pytest.raises(AssayError, match="already running"):
        Ledger(tmp_path, Secrets())
    with Ledger(tmp_path) as reader:
        assert reader.in_use


def test_a_newer_format_is_refused(ledger, tmp_path):
    sqlite3.connect(ledger.state / "ledger.sqlite").execute("PRAGMA user_version = 99")
    with pytest.raises(BadInput, match="format 99"):
        Ledger(tmp_path)


def test_versions_are_real_git(tmp_path):
    files = {"a/é.py": File(b"x = 1\r\n"), "run.sh": File(b"\0\xff", executable=True)}
    versions = Versions(tmp_path)
    versions.save({"a": File(b"")}, "first")
    version = versions.save(files, "second")
    assert versions.load(version) == files
    assert version == version_id(files) == git(tmp_path / "versions.git", "rev-parse", "HEAD^{tree}")
    assert git(tmp_path / "versions.git", "log", "--format=%s").split() == ["second", "first"]
    git(tmp_path / "versions.git", "fsck", "--strict")


def test_a_killed_writers_lock_is_cleared(tmp_path):
    versions = Versions(tmp_path)
    versions.save({"a": File(b"1")}, "first")
    (tmp_path / "versions.git/refs/heads/tries.lock").touch()
    versions.recover()
    assert versions.load(versions.save({"a": File(b"2")}, "second")) == {"a": File(b"2")}


def test_a_diff_applies(tmp_path):
    old = {"kept": File(b"a\r\nb\x0cc"), "gone": File(b"x\n")}
    new = {"kept": File(b"a\r\nb\x0cd"), "made": File(b"y")}
    for name, file in old.items():
        (tmp_path / name).write_bytes(file.content)
    subprocess.run(["git", "apply"], input=diff(old, new).encode(), cwd=tmp_path, check=True)
    assert {path.name: File.read(path) for path in tmp_path.iterdir()} == new


def journal(folder):
    with closing(sqlite3.connect(folder / ".assay/ledger.sqlite")) as database:
        return database.execute("PRAGMA journal_mode").fetchone()[0]


@pytest.mark.parametrize("kind", ["nfs4", "lustre", "fuse.sshfs", "9p"])
def test_the_write_ahead_log_is_used_only_while_on_a_local_disk(tmp_path, monkeypatch, kind):
    for number, (place, mode) in enumerate([("ext4", "wal"), (kind, "delete"), ("xfs", "wal")], 1):
        monkeypatch.setattr(events, "file_system", lambda folder, place=place: place)
        with Ledger(tmp_path, Secrets([])) as ledger:
            ledger.add("run", {})
            assert (journal(tmp_path), ledger.count("run")) == (mode, number)


def test_a_file_system_is_known_through_a_link(tmp_path):
    (tmp_path / "link").symlink_to("/proc/self")
    assert events.file_system(tmp_path / "link") == "proc"


@pytest.mark.parametrize("kind", ["ext4", "nfs4"])
def test_a_slow_reader_sees_one_moment_and_holds_up_no_writer(tmp_path, monkeypatch, kind):
    monkeypatch.setattr(events, "file_system", lambda folder: kind)
    monkeypatch.setattr(events, "BATCH", 1)
    with Ledger(tmp_path, Secrets([])) as writer, Ledger(tmp_path) as reader:
        for _ in range(3):
            writer.add("run", {})
        with reader.together(), reader.together():
            for _ in reader.events():
                writer.add("run", {})
            assert (reader.count("run"), reader.last("run").id) == (3, 3)
        assert reader.count("run") == 6


def test_on_a_shared_disk_whose_locks_stay_on_each_machine_a_second_machine_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("assay.core.ledger.store.file_system", lambda _: "lustre")
    monkeypatch.setattr("assay.core.ledger.lock._takes", lambda _: True)
    with Ledger(tmp_path, Secrets()):
        monkeypatch.setattr("socket.gethostname", lambda: "another")
        with pytest.raises(AssayError, match="another Assay is running here, on "):
            Ledger(tmp_path, Secrets())
        monkeypatch.setattr("assay.core.ledger.lock.QUIET_SECONDS", 0)  # as after a kill
        with Ledger(tmp_path, Secrets()):
            pass
    assert not (tmp_path / ".assay/host").exists()
