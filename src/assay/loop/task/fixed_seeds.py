"""The hard-coded seeds in the code that a run uses, and making them vary in a step's copy of it."""

import re
from collections.abc import Mapping

from assay.files import File, Files, texts
from assay.loop.cheats.locks import TEST
from assay.loop.task.commands import COMPILED, reached, scripts_run
from assay.loop.task.spec import TASK_FILE, Task
from assay.loop.tuner.seeds import Pinned, pinned_seeds, with_other_seeds
from assay.sandbox.files.workspace import Copy, Tree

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
