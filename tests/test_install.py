"""The package as users get it, away from the checkout."""

import json
import shutil
import subprocess
import sys
import sysconfig

import pytest
from support import ROOT, git

PIP = ["-m", "pip", "--quiet", "--disable-pip-version-check"]
OFFLINE = ["--no-index", "--no-deps", "--no-build-isolation"]


@pytest.mark.parametrize("source", ["wheel", "git"])
@pytest.mark.slow
def test_it_runs_the_main_job(source, tmp_path, project):
    """Its dependencies are borrowed from this environment; `.ci/run` installs them afresh."""
    checkout = tmp_path / "checkout"
    environment = tmp_path / "environment"
    shutil.copytree(ROOT / "src", checkout / "src")
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, checkout)
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", environment], check=True)
    site = next(environment.glob("lib/python*/site-packages"))
    (site / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    python = environment / "bin/python"
    if source == "git":
        for arguments in (["init"], ["add", "."], ["commit", "-m", "all"]):
            git(checkout, *arguments)
        package = f"git+{checkout.as_uri()}"
    else:
        subprocess.run([python, *PIP, "wheel", *OFFLINE, checkout], cwd=tmp_path, check=True)
        package = next(tmp_path.glob("*.whl"))
    subprocess.run([python, *PIP, "install", "--ignore-installed", *OFFLINE, package], check=True)
    shutil.rmtree(checkout)

    def assay(*arguments):
        return subprocess.check_output([environment / "bin/assay", *arguments], cwd=project.folder, text=True)

    assay("init")
    project.write({"solve.py": "X = 1\n"}).tries("echo X = 2 >solve.py")
    score = {"isolate": ["solve.py"], "command": "python -c 'import solve; print(\"x:\", solve.X)'"}
    project.task(edit=["solve.py"], score=score | {"metric": "x", "direction": "max"})
    assert "report.html" in assay("run")
    assert json.loads(assay("status", "--json"))["gain"]["estimate"] == 1
    assert subprocess.check_output(
        [python, "-c", "import assay; print(assay.__file__)"], text=True
    ).startswith(str(site))
