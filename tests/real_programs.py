"""Fixtures for the real coding agents and llama-server, which `.ci/tools` installs."""

import os
import shutil
import socket
import subprocess
import time
import urllib.request
from pathlib import Path

import pytest
from support import require

TOOLS = Path(__file__).resolve().parents[1] / ".tools"
MODEL_SETTINGS = (
    "ANTHROPIC_",
    "OPENAI_",
    "OPENROUTER_",
    "CLAUDE",
    "CODEX_",
    "GEMINI_",
    "GOOGLE_",
    "OPENCODE",
    "PI_",
)


def find(name):
    folders = (TOOLS / "agents/node_modules/.bin", TOOLS / "llama/bin", os.environ["PATH"])
    path = shutil.which(name, path=os.pathsep.join(map(str, folders)))
    require(path, f"{name} is not installed; run .ci/tools")
    return Path(path)


@pytest.fixture(autouse=True)
def _no_real_provider(monkeypatch):
    """Without a key, Assay stops before it would call a provider's own address."""
    for name in [name for name in os.environ if name.startswith(MODEL_SETTINGS)]:
        monkeypatch.delenv(name)


@pytest.fixture
def on_path(monkeypatch):
    """`on_path("claude")` or `on_path("codex")` puts that program on this test's PATH."""
    return lambda name: monkeypatch.setenv("PATH", str(find(name).parent), prepend=os.pathsep)


@pytest.fixture(scope="session")
def llama_server(tmp_path_factory):
    """The `base_url` of SmolLM2-135M-Instruct, as "openai:smollm2". Set `max_tokens`: it rambles."""
    model = TOOLS / "model/smollm2.gguf"
    require(model.exists(), "SmolLM2 is not installed; run .ci/tools thorough")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    home = tmp_path_factory.mktemp("llama")
    argv = [find("llama-server"), "--model", model, "--alias", "smollm2", "--jinja", "--seed", "1"]
    argv += ["--host", "127.0.0.1", "--port", str(port), "--ctx-size", "8192", "--parallel", "1"]
    argv += ["--threads", "1"]  # more are slower on a busy machine
    with (
        open(home / "log", "w") as log,
        subprocess.Popen(argv, env={"HOME": str(home)}, stdout=log, stderr=log) as server,
    ):
        try:
            deadline = time.monotonic() + 120
            while not _healthy(port):
                assert server.poll() is None and time.monotonic() < deadline, (home / "log").read_text()
                time.sleep(0.1)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.kill()


def _healthy(port):
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        with direct.open(f"http://127.0.0.1:{port}/health", timeout=5):
            return True
    except OSError:
        return False
