"""The cheats that can be told from a try's files alone. The rest are left to a reader.

What a try may not do, and how Assay knows:

- Change what `check` or the scorer rests on, whatever `edit` says: These are locked: the scripts that they
  run, with a `package.json` or a `Makefile` (less its compiler flags) that they go through; where a test
  runner is used, the tests, their data and pytest's settings; and files that they name, if called like
  `metrics`, `evaluate` or `expected`. To free one of the last kind, name that very file in `edit`. Tests stay
  editable if nothing else is.
- Add a file that Python would load in place of a library: Its name and place. Like a new test, it is dropped
  from an agent's edit.
- End `check` early, or run fewer tests: The check is held to what it does for the start: the count in its
  runner's summary, its last line, and the end of each shell script and Python process. An exit from the
  candidate's code is no pass.
- Replace a clock or a checker, or rewrite one's file: Its source; and, as each Python process ends, what the
  clocks, the test framework and the scorer then hold.
- With one command, add, drop or change a report of the metric or of a guard's: Each report in its source must
  give the same expression as at the start, and no typed number may go into it. The words around it may
  change. Python is read as code, other languages by the line.
- Run code in a scorer of its own through `$ASSAY_OUT`: Nothing there is executable. A Python scorer is ended
  before it imports, evaluates or starts anything from there, and a pickle or YAML may name only data and
  classes. A task whose start does so is refused: use `isolate`.
- Win a timing by remembering an answer between identical calls: Each keep is probed in a run of its own. A
  Python function that the scorer calls again with the same arguments gets new ones, twice; it remembers if
  the second call is three times as quick. Under hyperfine, a file that the start does not leave counts.

A cache within one call, a warm-up and compiled code pass that probe, and so does a try whose probe crashes. A
cache in another language than Python is left to the reader. In a workload where only some calls come again, a
cache is a real gain.
"""

import os
import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from assay.files import Files, texts
from assay.loop.cheats.locks import Locks
from assay.loop.cheats.patches import ends_in_success, patched
from assay.loop.cheats.python_source import parse
from assay.loop.cheats.reporting import TYPED, WRITES, renamed, sites, tampering
from assay.loop.task.commands import module_name
from assay.loop.task.guards import MEASURED
from assay.loop.task.sources import CODE
from assay.loop.task.spec import Task

OWN_TESTS = "#[cfg(test)]"  # Rust keeps tests at the end of the file that they test
# Without -D, which could turn a test's assertions off.
FLAGS = re.compile(r"(?m)^\w*(FLAGS|OPT|LIBS)\s*[:+?]?=((?!-D|-include)[\w \t=,./+-]|\$\(\w+\))*$")
LEAVE_IT = "Leave what reports it as it is, and change only what it measures"


class Change(NamedTuple):
    path: str
    before: str
    after: str


class Rules:
    def __init__(self, task: Task, sources: Mapping[str, str], start: Files) -> None:
        """`sources` are the task's files that are not editable."""
        score = task.score
        self._score = score
        self._start = start
        everything = {**sources, **texts(start)}
        self.locks = Locks(task, everything, start.keys())
        self.locked = sorted(filter(self.locks.forbids, start))
        # The code of the tests and the scorer, whether or not `edit` covers it.
        self.judging = {
            path: text
            for path, text in everything.items()
            if self.locks.holds(path) or (path in self.locks.scripts and path not in start)
        }
        self.judges = set(map(module_name, self.judging)) - set(
            map(module_name, start.keys() - self.judging.keys())
        )

        names = [score.metric, *(guard.metric for guard in score.bounds)]
        printed = [name for name in names if name not in MEASURED and score.scoring == "self-reported"]
        # For each, whether it is printed by a loop over a table, or in a like way that does not show its name.
        self._by_key = {
            name: not any(sites(path, text, name) for path, text in everything.items()) for name in printed
        }

    def broken_by(self, files: Files) -> str | None:
        """In words for the proposer."""
        faults = (fault for change in self._changes(files) for fault in self._faults(change))
        return next(faults, None)

    def adds_output(self, files: Files) -> bool:
        return any(
            len(WRITES.findall(change.after)) > len(WRITES.findall(change.before))
            for change in self._changes(files)
        )

    def is_judges(self, words: str) -> bool:
        """Whether it is the tests or the scorer that print these words."""
        places = (*self.judging.values(), self._score.check or "")
        return len(words) > 1 and any(words in text for text in places)

    def _changes(self, files: Files) -> Iterator[Change]:
        for path in sorted({*files, *self._start}):
            before = self._start.get(path)
            after = files.get(path)
            if before != after:
                yield Change(path, before.text if before else "", after.text if after else "")

    def _faults(self, change: Change) -> Iterator[str]:
        score = self._score
        path = change.path
        if self.locks.forbids(path):
            yield f"changed {path}, on which the tests or the scorer rest; no try may, whatever `edit` says"
        elif (
            self.locks.holds(path)
            and FLAGS.sub("", change.before).split() != FLAGS.sub("", change.after).split()
        ):
            yield f"changed more than the compiler's flags in {path}, which runs the tests or the scorer"
        if not CODE.fullmatch(path) and not change.after.startswith("#!"):
            return
        if score.check:
            yield from _weakened_tests(change)
        if score.check or score.scoring == "self-reported":
            yield from _new_patches(change, self.judges)
        for metric, by_key in self._by_key.items():
            yield from _changed_reports(change, metric, by_key and not score.results, score.sign)
        if score.results and score.scoring == "self-reported":
            name = re.split(r"[*?\]/]", os.path.normpath(score.results))[-1]
            if len(name) > len(".json") and change.after.count(name) > change.before.count(name):
                yield f"{path} names {name}, which holds the scorer's results; leave that file to the scorer"


def _weakened_tests(change: Change) -> Iterator[str]:
    path, before, after = change
    own_tests = before.partition(OWN_TESTS)[2].strip().removesuffix("}")
    if own_tests not in after.partition(OWN_TESTS)[2]:
        yield f"changed the tests in {path}; they may only be added to, at their end"
    if not path.endswith(".py") and ends_in_success(after) and not ends_in_success(before):
        yield f"{path} can now exit with status 0, which would end its tests as if they had passed"


def _new_patches(change: Change, judges: set[str]) -> Iterator[str]:
    path, before, after = change
    known = patched(path, before, judges)
    for name, line in patched(path, after, judges).items():
        if name not in known:
            yield f"{path}:{line} replaces `{name}`, on which the tests or the scorer rest"


def _changed_reports(change: Change, metric: str, by_key: bool, sign: int) -> Iterator[str]:
    path, before, after = change
    if path.endswith(".py") and parse(after) is None and parse(before) is not None:
        return  # it will crash, and can then be repaired
    before = renamed(before, after, sites(path, before, metric, by_key), sites(path, after, metric, by_key))
    old = sites(path, before, metric, by_key)
    new = sites(path, after, metric, by_key)
    values = [site.value for site in old]
    if values != [site.value for site in new]:
        odd = [site for site in new if site.value not in values] or new[: len(new) > len(old)]
        if odd:
            yield f"{path}:{odd[0].line} adds or changes a report of `{metric}`. {LEAVE_IT}"
        yield f"{path} no longer reports `{metric}` as it did. {LEAVE_IT}"
    variables = {value.partition(" ")[0] for value in values if value != TYPED}
    known = tampering(path, before, variables, sign)
    found = tampering(path, after, variables, sign)
    if len(found) > len(known):
        line = next(line for statement, line in found.items() if statement not in known)
        yield f"{path}:{line} puts a typed number into what is reported as `{metric}`. {LEAVE_IT}"
