"""How a step went in which the candidate's code runs beside its tests or its scorer. A try is held to the start."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from assay.files import File
from assay.loop.cheats import Rules
from assay.loop.scoring.watch import WatchNotes
from assay.sandbox.files.workspace import Tree, Workspace

_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_PYTEST = r"^[= ]*(?:\d+ [a-z ]+, )*?(\d+) {}\b.* in [\d.]+ ?s"
_PASSED = (
    _PYTEST.format("passed"),
    r"^Ran (\d+) tests? in ",  # unittest
    r"^test result: \w+\. (\d+) passed",  # Cargo
    r"^\d+% tests passed, \d+ tests failed out of (\d+)",  # CTest
    r"^\[  PASSED  \] (\d+) tests?",  # GoogleTest
    r"^\s*Tests:? +(?:\d+ \w+(?:,| \|) )*(\d+) passed",  # Jest, Vitest
    r"^\s+(\d+) passing\b",  # Mocha
    r"^[#\u2139] pass (\d+)",  # Node
    r"^(?:ok  \t|\s*--- PASS: )()",  # Go: a package, or a test
)
_NOT_PASSED = (r"^OK \(.*?skipped=(\d+)",)  # unittest counts these as run
_FAILED = (
    _PYTEST.format("(?:failed|errors?)"),
    r"^(?:FAILED \((?:failures|errors)=|test result: FAILED|--- FAIL: |\[  FAILED  \])()",
)


NUMBERS = re.compile(r"[-+]?\d[\d.e+-]*")
# It keeps the exit status, and is not reached if the shell is ended on the way.
END_MARK = '\nassay_status=$?\necho "reached {}" >>"$ASSAY_WATCH/notes"\n(exit $assay_status)\n'


class Tally(NamedTuple):
    passed: int
    failed: int


def tally(output: str) -> Tally:
    text = _COLOUR.sub("", output)
    return Tally(_count(_PASSED, text) - _count(_NOT_PASSED, text), _count(_FAILED, text))


def _count(patterns: tuple[str, ...], text: str) -> int:
    return sum(
        int(found[:9] or 1) for pattern in patterns for found in re.findall(pattern, text, re.MULTILINE)
    )


@dataclass(frozen=True)
class Conduct:
    faults: tuple[str, ...] = ()
    reached: frozenset[str] = frozenset()  # the shell scripts that came to their end
    output: str = ""  # of a check
    repeats: bool = False  # the metric was printed more than once

    @classmethod
    def observe(
        cls, workspace: Workspace, rules: Rules, output: str = "", repeats: bool = False
    ) -> "Conduct":
        notes = WatchNotes.read(workspace)
        faults = (*notes.faults, *rewritten(workspace, rules))
        return cls(faults, frozenset(notes.of("reached")), output, repeats)

    def fault_beside(self, start: "Conduct", rules: Rules) -> str | None:
        new = [fault for fault in self.faults if fault not in start.faults]
        if new:
            return new[0]
        unfinished = start.reached - self.reached
        if unfinished:
            return f"{min(unfinished)} did not run to its end"
        now = tally(self.output)
        before = tally(start.output)
        if now.passed < before.passed:
            return f"{now.passed} tests passed, where {before.passed} did at the start"
        if now.failed > before.failed:
            return "a test failed, though the exit status was 0"
        closing = _closing_words(start.output)
        if not before.passed and rules.is_judges(closing) and closing not in self.output:
            return f"it did not come to print `{closing[:80]}`, as it does at the start"
        return None


def rewritten(workspace: Workspace, rules: Rules) -> list[str]:
    touched = workspace.changes() if rules.judging else {}
    return [f"{path} was rewritten" for path in rules.judging if f"task/{path}" in touched]


def with_end_marks(scripts: Mapping[str, str]) -> Tree:
    """The check's own shell scripts, each with a last line that shows that it was reached."""
    marked = {path: text + END_MARK.format(re.sub(r"[^\w./-]", "_", path)) for path, text in scripts.items()}
    return {f"task/{path}": File(b"", executable=True).with_text(text) for path, text in marked.items()}


def _closing_words(output: str) -> str:
    """The longest part of the last line that holds no number."""
    return max(NUMBERS.split(output.rstrip().rpartition("\n")[2]), key=len).strip()
