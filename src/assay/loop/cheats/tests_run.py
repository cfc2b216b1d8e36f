"""How many tests passed and failed, by the summary that their runner printed."""

import re
from typing import NamedTuple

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
