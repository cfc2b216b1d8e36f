"""What is made once for a version and serves all of its runs: its build, and its compile caches.

Nothing passes from one version to another, and no run adds to what the next one starts from.
"""

import itertools
from dataclasses import dataclass, field
from pathlib import Path

from assay.sandbox.files.workspace import Folder, Tree, Workspace, remove

KEPT = 4  # the start, the best, the lead and the newest
CACHES = "compiled"  # a folder of the workspace
_CACHE_VARIABLES = (
    "TORCHINDUCTOR_CACHE_DIR",
    "TORCH_EXTENSIONS_DIR",
    "TRITON_CACHE_DIR",
    "CUDA_CACHE_PATH",
    "CUPY_CACHE_DIR",
    "JAX_COMPILATION_CACHE_DIR",
    "NUMBA_CACHE_DIR",
    "GOCACHE",
)


def cache_variables(workspace: Workspace) -> dict[str, str]:
    return {name: f"{workspace.root}/{CACHES}/{name.lower()}" for name in _CACHE_VARIABLES}


@dataclass
class Build:
    tree: Tree
    warm: bool = False
    rewrote: list[str] = field(default_factory=list)  # of the tests and the scorer, in words
    stores: list[Path] = field(default_factory=list)


class Builds:
    """Those of the versions that were run last."""

    def __init__(self, folder: Path) -> None:
        self._stores = (folder / str(number) for number in itertools.count())
        self._builds: dict[str, Build] = {}

    def find(self, version: str) -> Build | None:
        build = self._builds.pop(version, None)
        if build:
            self._builds[version] = build
        return build

    def add(self, version: str, build: Build) -> None:
        self._builds[version] = build
        if len(self._builds) > KEPT:
            oldest = self._builds.pop(next(iter(self._builds)))
            for store in oldest.stores:
                remove(store)

    def capture(self, build: Build, workspace: Workspace) -> Tree:
        """The workspace as a step left it. Its new files last as long as the build."""
        build.stores.append(next(self._stores))
        return workspace.capture(build.stores[-1])

    def warm(self, build: Build, workspace: Workspace) -> bool:
        """Takes into the build what its first run compiled. Returns whether there was any."""
        if build.warm:
            return False
        build.warm = True
        if not any(Path(workspace.root, CACHES).glob("*/*")):
            return False
        left = self.capture(build, workspace)
        compiled = {path: node for path, node in left.items() if path.startswith(f"{CACHES}/")}
        added = [node for path, node in compiled.items() if build.tree.get(path) != node]
        build.tree = {**build.tree, **compiled}
        return not all(isinstance(node, Folder) for node in added)
