import importlib

import pytest
from hub_server import HubServer
from support import Ran

from assay.audit.logbook import ClaimEntry, Exhibit, Logbook, LoggedRun
from assay.cli import execute


@pytest.fixture
def book():
    script = {"run.py": "import numpy\nprint('slope:', -0.5)\n"}
    runs = [
        LoggedRun(f"Experiment, seed {seed}", "python run.py", 0, 1.5, script, f"fitted slope: -0.50{seed}\n")
        for seed in (1, 2)
    ]
    entries = [
        ClaimEntry(
            1,
            "The error of the sample mean falls as the square root of n (Theorem 1).",
            "verified",
            "The slope was -0.5 on every seed, and the control missed it.",
            table=[["seed", "slope"], ["1", "-0.501"], ["2", "-0.502"]],
            runs=runs,
            history=["Registered a slope of -0.5, give or take 0.05."],
        ),
        ClaimEntry(
            2,
            "The bound holds with a constant step size on every convex problem (Theorem 2).",
            "falsified",
            "The proof assumes what the theorem denies.",
            exhibits=[Exhibit("From the proof", "Let the step size shrink with the horizon.")],
        ),
        ClaimEntry(3, "The method scales to 70B parameters (Table 1).", "inconclusive", "Too large to run."),
    ]
    scope = [("Hardware", "2 cores", "8 GPUs")]
    return Logbook(
        "On Means", "abcDEF1234", "2501.00001v2", entries, scope, ["https://github.com/a/b"], 1.8e9
    )


@pytest.fixture
def save(tmp_path):
    """Lays files out as a Trackio project, and gives the logbook's own folder."""

    def save(files, project="project"):
        root = tmp_path / project / ".trackio" / "logbook"
        for name, content in files.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_bytes(content)
        return root

    return save


@pytest.fixture(scope="session")
def trackio():
    """Only its readers and writers of files are used, so no preview server starts."""
    with pytest.MonkeyPatch.context() as patch, HubServer() as hub:
        hub.point(patch)
        patch.setenv("TRACKIO_DIR", hub.env["HF_HOME"])
        patch.setenv("GRADIO_ANALYTICS_ENABLED", "False")
        module = importlib.import_module("trackio.logbook")
        assert hub.seen == []
    return module


@pytest.fixture
def audit(capsys):
    def audit(*arguments, code=0):
        with pytest.raises(SystemExit) as ended:
            execute(["audit", *map(str, arguments)])
        ran = Ran(ended.value.code or 0, *capsys.readouterr())
        assert ran.code == code, ran.out + ran.err
        return ran

    return audit
