"""How a project is built and tested, and what its source files are called."""

import os
import shlex
from typing import NamedTuple

from assay.integrations.init.plain.project import PlainProject

PYTHON_TEST = r"(?!(docs?|examples?|bench\w*)/)(.*/)?(test_[^/]*|[^/]*_test|tests)\.py"
USES_BENCHMARK = r"def \w+\([^)]{0,400}\bbenchmark\b"
C_FAMILY = (".c", ".h", ".cc", ".cpp", ".cxx", ".hh", ".hpp", ".cu", ".cuh", ".f90")
CMAKE = "cmake -S . -B build -DCMAKE_BUILD_TYPE=Release && cmake --build build --parallel"


class BuildCommand(NamedTuple):
    suffixes: tuple[str, ...]
    command: str = ""
    check: str = ""
    setup: str = ""


def find_build(project: PlainProject) -> BuildCommand:
    is_python_package = project.has("pyproject.toml", "setup.py")
    if not is_python_package and (build := _other_language(project)):
        return build
    return BuildCommand((".py",), check=_python_tests(project))


def _other_language(project: PlainProject) -> BuildCommand | None:
    if project.has("Cargo.toml"):
        return BuildCommand((".rs",), "cargo build --release", "cargo test --release", "cargo fetch")
    if project.has("go.mod"):
        setup = "go mod download" if "require" in project.text("go.mod") else ""
        return BuildCommand(
            (".go",), "go build -o . ./..." if _has_go_program(project) else "", "go test ./...", setup
        )
    if project.has("CMakeLists.txt"):
        tested = project.find(r"(.*/)?CMakeLists\.txt", r"(?i)\badd_test\b|_discover_tests")
        return BuildCommand(C_FAMILY, CMAKE, "cd build && ctest --output-on-failure" if tested else "")
    compiled = [path for path in project.files if path.endswith(C_FAMILY)]
    if project.has("Makefile", "makefile", "GNUmakefile") and len(compiled) > len(project.find(r".*\.py")):
        target = project.make_target("test", "check", "tests")
        return BuildCommand(C_FAMILY, "make", f"make {target}" if target else "")
    if project.has("package.json") and not project.find(r"[^/]*\.py"):
        scripts = project.text("package.json")
        setup = "" if project.has("node_modules") else "npm install"
        build = "npm run build" if '"build"' in scripts else ""
        return BuildCommand(
            (".js", ".mjs", ".cjs", ".ts"), build, "npm test" if '"test"' in scripts else "", setup
        )
    return None


def _has_go_program(project: PlainProject) -> bool:
    return bool(project.find(r".*\.go", r"^package main\b"))


def _python_tests(project: PlainProject) -> str:
    tests = project.find(PYTHON_TEST, r"def test")
    if not tests:
        return ""
    places = sorted({path.partition("/")[0] for path in tests})
    if all("unittest" in project.text(path) and "pytest" not in project.text(path) for path in tests):
        folder = os.path.dirname(tests[0])
        is_package = not folder or project.has(f"{places[0]}/__init__.py")
        if is_package:
            return "python -m unittest"
        return f"python -m unittest discover -s {shlex.quote(folder)}"
    # This runs each benchmark once, for what it asserts.
    once = " --benchmark-disable" if project.find(PYTHON_TEST, USES_BENCHMARK) else ""
    return f"python -m pytest -q -x{once} {shlex.join(places) if len(places) <= 3 else ''}".strip()
