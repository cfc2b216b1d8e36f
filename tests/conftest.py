from pathlib import Path

import pytest
from support import require

from assay.sandbox import BACKENDS, open_sandbox

pytest_plugins = ["real_programs"] if Path(__file__).with_name("real_programs.py").exists() else []


@pytest.fixture(scope="session")
def shared():
    folder = Path(__file__).resolve().parents[2] / "shared"
    require(folder.is_dir(), "the test data in ../shared is absent")
    return folder


@pytest.fixture(params=list(BACKENDS))
def backend(request):
    """The name of each isolating back end in turn."""
    fault = BACKENDS[request.param]().fault()
    require(fault is None, f"{request.param}: {fault}")
    return request.param


@pytest.fixture
def sandbox(backend):
    with open_sandbox(backend) as sandbox:
        yield sandbox
