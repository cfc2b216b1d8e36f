"""The files of a project, as far as `assay init` looks at them."""

import ast
import functools
import os
import re
from pathlib import Path

from assay.agents.edits import read_source
from assay.errors import BadInput
from assay.integrations.init.evolve.sources import EvaluatorSources, walk

# Other people's code, and what tools leave behind.
FOREIGN = re.compile(
    r"(.*/)?(\.[^/]+|node_modules|_?vendor(ed)?|third[_-]?party|external|site-packages|[^/]+\.egg-info)/.*"
    r"|(build|dist|target)/.*"
)


class PlainProject:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        paths = (path for path in walk(folder) if not FOREIGN.fullmatch(path))
        self.files = sorted(path for path in paths if os.path.isfile(folder / path))
        self.text = functools.cache(self._read)

    def _read(self, path: str) -> str:
        return read_source(self.folder, path) or ""

    def has(self, *paths: str) -> bool:
        return any((self.folder / path).exists() for path in paths)

    def find(self, path: str, content: str = "") -> list[str]:
        """The files whose whole path matches one pattern, and in which the other is found."""
        named = [file for file in self.files if re.fullmatch(path, file)]
        if not content:
            return named
        return [file for file in named if re.search(content, self.text(file), re.MULTILINE)]

    def make_target(self, *names: str) -> str:
        """The first of these that the Makefile has."""
        makefiles = self.find(r"(GNU)?[Mm]akefile")
        for name in names:
            if any(re.search(rf"^{name}\s*:(?!=)", self.text(file), re.MULTILINE) for file in makefiles):
                return name
        return ""

    def modules(self, script: str) -> dict[str, ast.Module]:
        """A Python script and the project's files that it imports, from its own folder or from the top."""
        parent, name = os.path.split(script)
        trees: dict[str, ast.Module] = {}
        for root, first in (("", script), (parent, name)):
            try:
                found = EvaluatorSources(self.folder / root, first).trees
            except BadInput:  # running it will say what is wrong
                continue
            trees |= {os.path.join(root, path): tree for path, tree in found.items()}
        return trees
