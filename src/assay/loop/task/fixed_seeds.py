"""The hard-coded seeds in the code that a run uses, and making them vary, in a step's copy or for good."""

import re
from collections.abc import Mapping

from assay.files import File, Files, texts
from assay.loop.cheats.locks import TEST
from assay.loop.task.commands import COMPILED, reached, scripts_run
from assay.loop.task.spec import TASK_FILE, Task
from assay.loop.tuner.seeds import Pinned, pinned_seeds, with_other_seeds
from assay.sandbox.files.workspace import Copy, Tree

SEED_LITERAL = re.compile(
    r"(?i)((?:seed\w{0,60}|random_state|default_rng|RandomState|PRNGKey|\bRandom)(?:\(|\s*=\s*))(\d+)\b(?![\d.])"
)
FIRST_IMPORT = re.compile(r"^(?:import |from (?!__future__)[\w.]+ import )", re.MULTILINE)


OFFER = "With `vary_seeds = true` under [score], Assay makes it vary in its own copy of your files."


class FixedSeeds:
    def __init__(self, task: Task, sources: Mapping[str, str], start: Files) -> None:
        """`sources` are the task's files that are not editable."""
        score = task.score
        self._command = score.run or " ".join(score.isolate) or score.command
        everything = {**sources, **texts(start)}
        run = scripts_run(self._command, everything)
        if not re.search(r"test\b", self._command):
            everything = {
                path: text for path, text in everything.items() if path in run or not TEST.fullmatch(path)
            }
        self._unused = start.keys() - everything.keys()
        editable = [everything[path] for path in start if path in everything]
        builds = bool(score.build)
        candidates = reached([self._command, score.build], everything, builds, also=editable)
        scorers = reached([score.command], everything)
        self._candidates = {path: sources[path] for path in candidates & sources.keys()}
        self._pinned = {
            pin.file for pin in pinned_seeds({path: everything[path] for path in candidates | scorers})
        }

    def of_candidate(self, version: Files) -> list[Pinned]:
        """A scorer of its own may well fix the seed that picks its data, so those are left out."""
        own = {path: text for path, text in texts(version).items() if path not in self._unused}
        return pinned_seeds({**self._candidates, **own, TASK_FILE: self._command})

    def paths(self, version: Files) -> set[str]:
        """All that `vary` would change, the scorer's included: it may share a split of the data with the candidate."""
        return (self._pinned | {pin.file for pin in self.of_candidate(version)}) - {TASK_FILE}


def places(pinned: list[Pinned]) -> str:
    return ", ".join(f"{pin.file}:{pin.line}" for pin in pinned[:3])


def needs_building(paths: set[str]) -> bool:
    return any(path.endswith((*COMPILED, ".pyx", ".ts")) for path in paths)


def vary(tree: Tree, paths: set[str], seed: int) -> Tree:
    varied = dict(tree)
    for place in (f"task/{path}" for path in paths):
        node = tree.get(place)
        if isinstance(node, Copy):
            node = File.read(node.source)
        if isinstance(node, File):
            varied[place] = node.with_text(with_other_seeds(node.text, seed))
    return varied


def replaceable(files: Files) -> list[Pinned]:
    return [
        pin
        for pin in pinned_seeds(texts(files))
        if pin.file.endswith(".py") and SEED_LITERAL.search(pin.text)
    ]


def freed(files: Files) -> Files:
    pins = replaceable(files)
    changed = dict(files)
    for name in {pin.file for pin in pins}:
        numbers = [pin.line - 1 for pin in pins if pin.file == name]
        changed[name] = files[name].with_text(_reading_seed(files[name].text.split("\n"), numbers))
    return changed


def _reading_seed(lines: list[str], numbers: list[int]) -> str:
    above = "\n".join(lines[: min(numbers)])
    imported = re.search(r"^import os\s*$", above, re.MULTILINE)
    first_import = FIRST_IMPORT.search(above)
    module = "os" if first_import else '__import__("os")'
    for number in numbers:
        lines[number] = SEED_LITERAL.sub(rf'\1int({module}.environ.get("ASSAY_SEED", \2))', lines[number])
    if first_import and not imported:
        at = above.count("\n", 0, first_import.start())
        lines.insert(at, "import os" + ("\r" if lines[at].endswith("\r") else ""))
    return "\n".join(lines)
