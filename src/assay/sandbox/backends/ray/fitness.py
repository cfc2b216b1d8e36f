"""Whether a node would run a step as the coordinator does."""

import functools
import hashlib
import os
import platform
import subprocess
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from assay.errors import AssayError
from assay.sandbox.backends.bubblewrap import Bubblewrap

NAMED = 4  # of a longer list
INSTALLED = """
import os, sys
print("Python", sys.version.split()[0])
for folder in filter(os.path.isdir, filter(None, sys.path)):
    print(*(name[:-10] for name in os.listdir(folder) if name.endswith(".dist-info")), sep="\\n")
"""


@functools.cache
def build() -> str:
    """Two checkouts may share a version, so the code that runs steps counts too."""
    code = b"".join(path.read_bytes() for path in sorted(Path(__file__).parents[2].rglob("*.py")))
    return f"{version('assay')} ({hashlib.sha256(code).hexdigest()[:8]})"


@dataclass(frozen=True)
class Machine:
    """What a step finds on a PATH."""

    path: str
    processor: str
    packages: frozenset[str]  # of its `python3`, with their versions
    programs: frozenset[str]

    @classmethod
    def here(cls, path: str) -> "Machine":
        ask = ["/bin/sh", "-c", 'exec python3 -I -c "$0"', INSTALLED]
        said = subprocess.run(ask, env={"PATH": path}, cwd="/", capture_output=True, text=True).stdout
        folders = [folder for folder in path.split(os.pathsep) if os.access(f"{folder}/.", os.R_OK)]
        programs = frozenset(name for folder in folders for name in os.listdir(folder))
        return cls(path, platform.machine(), frozenset(said.splitlines()) - {""}, programs)


def examine(coordinator: Machine) -> str:
    """On a node: the programs that it lacks. An error says why it is unfit, to follow its name."""
    node = Machine.here(coordinator.path)
    fault = Bubblewrap().fault()
    if fault:
        raise AssayError(f"has no working bubblewrap ({fault}); install it there")
    if node.processor != coordinator.processor:
        raise AssayError(f"is {node.processor}, and this machine {coordinator.processor}; leave it out")
    missing = coordinator.packages - node.packages
    if missing:
        raise AssayError(f"lacks {some(missing)} in the `python3` on your PATH; install the same there")
    return some(coordinator.programs - node.programs)


def some(names: frozenset[str]) -> str:
    more = f" and {len(names) - NAMED} more" if len(names) > NAMED else ""
    return ", ".join(sorted(names)[:NAMED]) + more
