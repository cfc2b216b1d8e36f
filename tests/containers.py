"""A small image from Debian's packages, for each engine. No registry is asked."""

import functools
import os
import shutil
import subprocess

import pytest
from support import ROOT, require

from assay import plugins

TOOLS = ROOT / ".tools"
FILES = TOOLS / "image/root.tar"
NAME = "localhost/assay-test"
SLOW = pytest.mark.slow
THOROUGH = [pytest.mark.slow, pytest.mark.thorough]
ENGINES = [
    pytest.param("podman", marks=SLOW),
    pytest.param("apptainer", marks=THOROUGH),
    pytest.param("docker", marks=THOROUGH),
]

os.environ["PATH"] += os.pathsep + str(TOOLS / "apptainer/bin")


@functools.cache
def image_for(engine="podman"):
    """What `sandbox.image` names it by. It skips the test where the engine does not work."""
    require(FILES.exists(), "the test image is not made; run .ci/tools")
    with plugins.load("sandbox", engine)() as sandbox:
        fault = sandbox.fault()
    require(fault is None, f"{engine}: {fault}")
    if engine == "apptainer":
        return _sif()
    if subprocess.run([engine, "image", "inspect", NAME], capture_output=True).returncode:
        subprocess.run([engine, "import", FILES, NAME], check=True, capture_output=True)
    return NAME


def _sif():
    sif = FILES.with_name("test.sif")
    if not sif.exists():
        root = FILES.with_name(f"root-{os.getpid()}")
        shutil.unpack_archive(FILES, root, "tar")
        subprocess.run(["apptainer", "build", f"{root}.sif", root], check=True, capture_output=True)
        os.rename(f"{root}.sif", sif)
        shutil.rmtree(root)
    return str(sif)
