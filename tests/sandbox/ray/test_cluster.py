"""What needs no cluster, and the way into `on_cluster.py`, which does."""

import os
import socket
import subprocess
import sys
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from importlib.util import find_spec
from pathlib import Path

import click
import loopback_cluster as loopback
import pytest
from click.testing import CliRunner
from support import ROOT, require

from assay.cli.options import cluster_options
from assay.core.context import open_job
from assay.errors import AssayError, BadInput
from assay.sandbox import Step, open_sandbox
from assay.sandbox.backends.bubblewrap import Bubblewrap
from assay.sandbox.backends.ray import listing, node, store
from assay.sandbox.backends.ray.listing import Item
from assay.sandbox.backends.ray.parcel import Packer

NOTHING = Item("file", mode=0o644)


@pytest.mark.slow
@pytest.mark.thorough
def test_on_two_real_nodes():
    require(find_spec("ray"), "Ray is not installed")
    require(Bubblewrap().fault() is None, "bubblewrap does not work")
    require(not subprocess.run([*loopback.CONTAINED, "true"]).returncode, "`unshare` does not work")
    command = [
        sys.executable,
        "-m",
        "pytest",
        "-q",
        "-x",
        "-p",
        "no:cacheprovider",
        "tests/sandbox/ray/on_cluster.py",
    ]
    with tempfile.TemporaryDirectory(dir="/tmp") as root:
        ran = loopback.contained(command, root, cwd=ROOT, capture_output=True, text=True, timeout=900)
    assert ran.returncode == 0, ran.stdout + ran.stderr


def test_an_address_where_nothing_listens_is_named(tmp_path):
    require(find_spec("ray"), "Ray is not installed")
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{silent.getsockname()[1]}"
        with (
            pytest.raises(AssayError, match=f"--ray {address}: the cluster cannot be reached"),
            open_job(tmp_path, "loop", f"auto@{address}"),
        ):
            pass


def test_a_server_that_is_not_ray_is_named(tmp_path):
    require(find_spec("ray"), "Ray is not installed")
    with HTTPServer(("127.0.0.1", 0), BaseHTTPRequestHandler) as dashboard:
        threading.Thread(target=dashboard.handle_request, daemon=True).start()
        with pytest.raises(AssayError, match="cannot be reached"):
            open_sandbox(f"auto@127.0.0.1:{dashboard.server_port}", tmp_path, tmp_path)


@pytest.mark.parametrize("address", ["", "local", "127.0.0.1", "127.0.0.1:99999", "ray://127.0.0.1:10001"])
def test_what_is_no_address_starts_no_cluster(tmp_path, address):
    require(find_spec("ray"), "Ray is not installed")
    with pytest.raises(BadInput, match="HOST:PORT"):
        open_sandbox(f"auto@{address}", tmp_path, tmp_path)


def test_without_ray_the_extra_is_named(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    with pytest.raises(AssayError, match=r"install .*\[ray\]"):
        open_sandbox("auto@auto", tmp_path, tmp_path)


def test_the_two_options_become_one_argument():
    command = click.command()(cluster_options(lambda sandbox: print(sandbox)))
    assert CliRunner().invoke(command, []).output == "auto\n"
    assert CliRunner().invoke(command, ["--ray", "head:1", "--sandbox", "none"]).output == "none@head:1\n"


def test_no_change_that_comes_back_leaves_its_folder(tmp_path):
    root = tmp_path / "root/private"
    root.mkdir(parents=True)
    (root / "labels").write_text("kept")
    outside = tmp_path / "outside"
    outside.mkdir()
    (outside / "file").write_text("kept")
    root = root.parent
    (root / "old").symlink_to(outside)
    (root / "last").symlink_to(outside / "file")
    hostile = ["../outside/new", f"{outside}/new", "old/new", "new/new", "", ".", "a\0b", "private/labels"]
    changes = dict.fromkeys([*hostile, "last"], NOTHING) | dict.fromkeys(["old/file", "private", "new/file"])
    changes |= {"new": Item("link", str(outside)), "setuid": NOTHING._replace(mode=0o4755)}
    listing.apply(str(root), changes, {"private/labels"}, store.Store("").path)
    assert [(path.name, path.read_text()) for path in outside.iterdir()] == [("file", "kept")]
    assert (root / "private/labels").read_text() == "kept"
    assert not (root / "last").is_symlink() and (root / "setuid").stat().st_mode & 0o7777 == 0o755


def test_a_store_takes_only_what_matches_its_name(tmp_path):
    kept = store.Store(str(tmp_path))
    with pytest.raises(AssayError, match="no digest"):
        kept.path("../secret")
    name = "0" * 64
    kept.receive([(store.ByteSpan(name, 1, 0, 1), b"x")])
    assert kept.lacks([name]) == [name]


def test_a_file_is_read_again_only_when_it_may_have_changed(tmp_path, monkeypatch):
    file = tmp_path / "file"
    file.write_text("one")
    read = []
    digest = listing.digest
    lister = listing.Lister(str(tmp_path), ())
    monkeypatch.setattr(listing, "digest", lambda path: read.append(path) or digest(path))
    monkeypatch.setattr(listing, "SETTLED_NS", 10**12)
    assert lister.named() == lister.named() and len(read) == 2
    monkeypatch.setattr(listing, "SETTLED_NS", 0)
    before = lister.named()
    assert before == lister.named() and len(read) == 3
    file.write_text("another")
    assert lister.named()[0] != before[0]


def test_an_environment_on_path_travels_only_from_the_jobs_folder(tmp_path, monkeypatch):
    own = tmp_path / "conda"
    tasks = tmp_path / "job/.venv"
    for environment in (own, tasks):
        (environment / "bin").mkdir(parents=True)
        (environment / "pyvenv.cfg").touch()
    monkeypatch.setenv("PATH", f"{tasks}/bin:{own}/bin")
    parcel = Packer(tmp_path / "job").pack([Step("true", "/", read=(str(own), str(tasks)))])
    assert [root for root, _ in parcel.trees.values()] == [str(tasks)]


def test_a_node_clears_what_a_killed_coordinator_left_and_nothing_in_use(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    living = node.Depot("living")
    left = tmp_path / f"{node.PREFIX}left"
    left.mkdir()
    (left / "held").touch()
    for held in tmp_path.glob("*/held"):
        os.utime(held, (0, 0))
    node.sweep()
    assert [path.name for path in Path(tmp_path).iterdir()] == [f"{node.PREFIX}living"]
    living.clear()
