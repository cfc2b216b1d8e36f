"""The files that `check` and the scorer rest on. No try may change them, whatever `edit` says."""

import os
import re
import sys
from collections.abc import Collection, Mapping

from assay.loop.task.commands import module_name, reached, scripts_run
from assay.loop.task.spec import Task

TEST = re.compile(
    r"(?i)(.*/)?((tests?|__tests__|testdata|benches|benchmarks?)/.*|conftest\.py|tests?\.\w+|test_[^/]*"
    r"|[^/]*[._]test\.\w+|[^/]*\.spec\.\w+|[^/]*_spec\.rb)"
)
TEST_RUNNER = re.compile(r"\b(py\.?test|unittest|nose2?|[tn]ox|ctest|jest|mocha|vitest|tests?|bench)\b")
PYTEST_SETTINGS = re.compile(r"(.*/)?(\.?pytest\.(ini|toml)|tox\.ini|setup\.cfg|pyproject\.toml)")
MEASURES = re.compile(
    r"(?i)(run_?)?(scor(e|er|ing)|eval(uat(e|or|ion))?|grader?|measure|metrics?|check(er|s)?|verif(y|ier)"
    r"|bench(marks?)?([_-]\w+)?|reference|expected(_\w+)?|golden|oracle)"
)
STARTS_WITH_PYTHON = re.compile(
    r"(.*/)?((site|user)customize(\.py|/.*)|[^/]*\.pth|[^/]*\.(dist|egg)-info/.*)"
)
TEST_TOOLS = ("pytest", "_pytest", "pluggy", "pytest_benchmark", "pyperf")
IMPORT = re.compile(r"^\s*(?:import|from) (\w+)", re.MULTILINE)


class Locks:
    """A scorer in a sandbox of its own has the user's copy of every file, so it needs none."""

    def __init__(self, task: Task, sources: Mapping[str, str], editable: Collection[str]) -> None:
        """`sources` holds the start's editable files too."""
        score = task.score
        scoring = [score.command, *(stage.command for stage in score.stages)]
        one_command = score.scoring == "self-reported"
        lines = list(filter(None, [score.check, *(scoring if one_command else ())]))
        scripts = {path for line in lines for path in scripts_run(line, sources)}
        said = "\n".join(
            [*lines, *(sources[path] for path in scripts & sources.keys() if path.endswith("sh"))]
        )

        self.scripts = scripts  # that `check`, or a scorer beside the candidate, runs
        self._editable = editable
        self._runs_tests = bool(TEST_RUNNER.search(said)) and not all(map(TEST.fullmatch, editable))
        self._runs_pytest = self._runs_tests and "pytest" in said
        self._work = {*map(os.path.normpath, score.isolate), *scripts_run(score.run, sources)}
        # What `check` runs may be the work itself, as with `python solve.py --test`.
        scored = reached([score.run, *score.isolate, *scoring], sources)
        self._named = {path for path in scripts if _measures(path) or path not in scored}
        # A name is weak evidence, so the user's own word for that very file overrules it.
        used = reached(lines, {**dict.fromkeys(editable, ""), **sources}) - set(task.edit)
        self._named |= {path for path in used if _measures(path) and not _is_in_package(path, sources)}
        self._work |= {path for path in scored.intersection(task.edit) if path.endswith("_test.py")} - scripts
        if len(editable) == 1 or self._named.issuperset(editable):
            self._work.update(editable)

        measuring = [path for path in sources if path in scripts or self.holds(path)]
        self._folders = {"", "src", *map(os.path.dirname, measuring)} if lines else set()
        imported = {name for path in measuring for name in IMPORT.findall(sources[path])}
        self._libraries = {*sys.stdlib_module_names, *TEST_TOOLS, *imported} - set(map(module_name, sources))

    def holds(self, path: str) -> bool:
        """Whether it tests or measures."""
        if path in self._work:
            return False
        if self._runs_pytest and PYTEST_SETTINGS.fullmatch(path):
            return True
        return path in self._named or (self._runs_tests and bool(TEST.fullmatch(path)))

    def forbids(self, path: str) -> bool:
        """Also a new file that Python would load in place of what the tests and the scorer use."""
        if self.holds(path):
            return not (is_makefile(path) and path in self._editable)  # its compiler flags are free
        if path in self._editable or not self._folders:
            return False
        return bool(STARTS_WITH_PYTHON.fullmatch(path)) or self._shadows(path)

    def _shadows(self, path: str) -> bool:
        module = path.removesuffix("/__init__.py")
        if module == path and not path.endswith((".py", ".pyc", ".so")):
            return False
        return os.path.dirname(module) in self._folders and module_name(module) in self._libraries


def is_makefile(path: str) -> bool:
    return os.path.basename(path).lower() in ("makefile", "gnumakefile")


def _measures(path: str) -> bool:
    name = module_name(path)
    return bool(MEASURES.fullmatch(name)) or is_makefile(path) or name == "justfile"


def _is_in_package(path: str, sources: Mapping[str, str]) -> bool:
    folder = os.path.dirname(path)
    return bool(folder) and f"{folder}/__init__.py" in sources
