import os
import shutil
import signal
import sys
from pathlib import Path

import pytest
from support import ROOT, Project, require

from assay import plugins
from assay.sandbox import AUTOMATIC, open_sandbox

pytest_plugins = ["real_programs"]

# As in an activated environment: `python` in a task is the one that runs the tests.
os.environ["PATH"] = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
# A shell starts a background job with Ctrl-C ignored, which every program under test would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def shared():
    folder = Path(__file__).resolve().parents[2] / "shared"
    require(folder.is_dir(), "the test data in ../shared is absent")
    return folder


@pytest.fixture(params=AUTOMATIC)
def backend(request):
    """The name of each isolating back end in turn."""
    with plugins.load("sandbox", request.param)() as sandbox:
        fault = sandbox.fault()
    require(fault is None, f"{request.param}: {fault}")
    return request.param


@pytest.fixture
def sandbox(backend):
    with open_sandbox(backend) as sandbox:
        yield sandbox


@pytest.fixture
def project(tmp_path, capsys):
    return Project(tmp_path / "task", capsys)


@pytest.fixture
def home(tmp_path, monkeypatch):
    """An empty home folder, in place of the user's."""
    folder = tmp_path / "home"
    folder.mkdir()
    monkeypatch.setenv("HOME", str(folder))
    return folder


@pytest.fixture(scope="module")
def playwright():
    from playwright.sync_api import expect, sync_playwright

    with sync_playwright() as playwright:
        expect.set_options(timeout=60_000)
        yield playwright


@pytest.fixture(scope="module")
def browser(playwright):
    program = shutil.which("chromium")
    require(program, "Chromium is not installed")
    return playwright.chromium.launch(executable_path=program, args=["--disable-background-networking"])


@pytest.fixture(scope="module", params=["chromium", pytest.param("firefox", marks=pytest.mark.thorough)])
def any_browser(request, playwright):
    if request.param == "chromium":
        return request.getfixturevalue("browser")
    program = shutil.which("firefox", path=ROOT / ".tools/firefox/bin")
    require(program, "Firefox is not installed; run .ci/tools thorough")
    return playwright.firefox.launch(channel="moz-firefox", executable_path=program)
