"""A Python file and the task's other files that it uses, as far as reading it shows. Nothing is run."""

import ast
import os
import re
import warnings
from collections.abc import Iterator
from pathlib import Path

from assay.errors import BadInput
from assay.sandbox.files.survey import left_out

MAX_SOURCE_BYTES, MAX_MODULES, MAX_NAMES = 5_000_000, 200, 20_000


def parse(path: Path) -> ast.Module:
    if path.stat().st_size > MAX_SOURCE_BYTES:
        raise BadInput(f"{path}: larger than the limit of {MAX_SOURCE_BYTES:,} bytes")
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(path.read_bytes())
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        line = getattr(error, "lineno", None)
        place = f"{path}:{line}" if line else path
        raise BadInput(f"{place}: cannot be read as Python: {getattr(error, 'msg', error)}") from None


def last_name(node: ast.AST) -> str:
    """`c` of `a.b.c`."""
    if isinstance(node, ast.Name):
        return node.id
    return node.attr if isinstance(node, ast.Attribute) else ""


def _strings(tree: ast.AST, main: bool = True) -> Iterator[ast.Constant]:
    """Docstrings aside; and without `main`, also defaults and what only the command line runs."""
    waiting = [tree]
    while waiting:
        node = waiting.pop()
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
            continue
        guard = isinstance(node, ast.If) and last_name(getattr(node.test, "left", node)) == "__name__"
        if not main and (guard or isinstance(node, ast.arguments) or getattr(node, "arg", "") == "default"):
            continue
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            yield node
        waiting += ast.iter_child_nodes(node)


class EvaluatorSources:
    def __init__(self, folder: Path, first: str, but: str = "") -> None:
        self.folder = folder
        self.first = first
        self.trees: dict[str, ast.Module] = {}
        self._imports: dict[str, str] = {}  # file, and where it is imported
        waiting = [first] if first.endswith(".py") else []
        while waiting and len(self.trees) < MAX_MODULES:
            name = waiting.pop(0)
            if name not in (*self.trees, but):
                self.trees[name] = parse(folder / name)
                waiting += self._modules(name)

    def _modules(self, name: str) -> Iterator[str]:
        """Those that it imports, and those that it names in order to run them."""
        for node in ast.walk(self.trees[name]):
            if not isinstance(node, ast.Import | ast.ImportFrom):
                continue
            level = getattr(node, "level", 0)
            base = Path(name).parent.joinpath(*[".."] * (level - 1)) if level else Path()
            for alias in node.names:
                parts = [
                    *filter(None, (getattr(node, "module", "") or "").split(".")),
                    *alias.name.split("."),
                ]
                for stem in (base.joinpath(*parts[: end + 1]) for end in range(len(parts))):
                    for path in filter(
                        self._is_file, map(os.path.normpath, (f"{stem}.py", f"{stem}/__init__.py"))
                    ):
                        self._imports.setdefault(path, f"{name}:{node.lineno}")
                        yield path
        named = (os.path.normpath(str(text.value)) for text in _strings(self.trees[name], main=False))
        yield from (path for path in named if path.endswith(".py") and self._is_file(path))

    def _is_file(self, path: str) -> bool:
        return not path.startswith(("/", "..")) and os.path.isfile(self.folder / path)

    def texts(self) -> list[str]:
        return [str(text.value) for tree in self.trees.values() for text in _strings(tree)]

    def defines(self, function: str) -> bool:
        return any(getattr(node, "name", "") == function for node in self.trees[self.first].body)

    def imports(self, package: str) -> bool:
        nodes = (node for tree in self.trees.values() for node in ast.walk(tree))
        names = (
            node.name if isinstance(node, ast.alias) else getattr(node, "module", None) for node in nodes
        )
        return any(name and name.split(".")[0] == package for name in names)

    def naming(self, file: str) -> str | None:
        """Where the code refers to this file by its name."""
        for name, tree in self.trees.items():
            for text in _strings(tree, main=False):
                if os.path.basename(str(text.value)) == os.path.basename(file):
                    return f"{name}:{text.lineno}"
        return self._imports.get(file)

    def files(self) -> list[str]:
        """The modules, and the files and folders whose names occur in their strings."""
        words = {word for text in self.texts() if len(text) < 300 for word in text.split("/")}
        words |= {
            word
            for text in self.texts()
            for word in re.findall(r"(?<![\w-])[\w-]++\.\w++", text[:20_000])
            if not word.endswith(".py")
        }
        found = [path for path in walk(self.folder) if os.path.basename(path) in words]
        # A folder counts as a whole only if nothing in it is named.
        named = {*self.trees, *found}
        folders = {str(parent) for path in named for parent in Path(path).parents}
        return sorted(named - folders)


def walk(root: Path) -> Iterator[str]:
    """The files and folders in it, up to a limit, without environments and caches."""
    seen = 0
    for folder, folders, files in os.walk(root):
        folders[:] = [
            name
            for name in folders
            if not left_out(name) and not os.path.exists(f"{folder}/{name}/pyvenv.cfg")
        ]
        for name in (*folders, *files):
            if not left_out(name) and name.isprintable() and not os.path.islink(f"{folder}/{name}"):
                yield os.path.relpath(f"{folder}/{name}", root)
        seen = seen + len(folders) + len(files)
        if seen > MAX_NAMES:
            return
