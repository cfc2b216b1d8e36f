"""Which files another loop's instructions let an agent edit, less those that judge or record its work.

Only English phrases are read. Tests, benchmarks, scorers, checks, logs and notes are left out of `edit` even
if the instructions allow them, and a note names them. They are known by their names, by being named in the
scripts that measure and check, and by printing `METRIC`, so look over the list. A `train*` script, or the
only file in scope, stays editable though it prints its own score. Scoring is `self-reported`.

The instructions and logs go under `ignore`, so that the proposer is not told to loop for ever. A
`TIME_BUDGET` is guarded from outside, with two minutes to spare for start-up: tighten that once `assay
doctor` has timed a run.
"""

import os
import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from pathspec import PathSpec

from assay.agents.edits import read_source
from assay.integrations.init.draft import TaskDraft
from assay.integrations.init.evolve.sources import walk
from assay.integrations.init.instructions import MAX_STATEMENT, Instruction
from assay.loop.task.folder import SCORER_NAME

PATH = re.compile(r"(?<![\w./*~-])(?:\./)?([\w.*-]+(?:/[\w.*-]+)*/?)")
CHANGE = r"(?:modif(?:y|ies|ying)|edit(?:s|ing)?|change|touch)"
NEGATION = r"(?:not|never|cannot|n't)"
FORBIDDING = re.compile(
    rf"(?i){NEGATION}\b|off.limits|out.of.scope|read.only|may read"
    r"|frozen|fixed|immutable|forbid|protected|disallow|prohibit"
)
ALLOWING = re.compile(
    rf"(?i)files? in.scope|^scope|editable|mutable|(?:can|may) (?:do|{CHANGE})|(?:you|to) {CHANGE}|target files?"
)
# What is said after a file's name, and what is said before it.
IS_FIXED = re.compile(
    rf"(?i)^\W*(?:is )?(?:the )?(?:fixed|frozen|immutable|read.only)|\bread.only[.)]"
    rf"|{NEGATION} (?:be )?(?:{CHANGE}|modified|edited|changed)(?: it| this file| this)?\s*(?:[.)|]|$)"
)
IS_EDITED = re.compile(rf"(?i)\bfiles? (?:that )?(?:you|the \w+|to) (?:may |can |will )?{CHANGE}|edit target")
EDIT_THIS = re.compile(
    rf"(?i)(?:^(?!\w+ing)|\b(?:you|may|can|only|by|iteratively) ){CHANGE}(?: only| freely)?[ :|]+`?$"
)
LEAVE_THIS = re.compile(rf"(?i){NEGATION} {CHANGE}[ :|]+`?$")
DESCRIPTION = re.compile(r"[.:\u2013\u2014|] | - ")  # begins after the file that an item lists

RECORD = re.compile(
    r"(?i)\.auto(/.*)?|autoresearch\.[^/]*(/.*)?|program[^/]*\.md|results/.*|(.*/)?"
    r"(results[^/]*\.tsv|[^/]*\.log|(notes|ideas|log|journal|knowledge|learnings|report|todo|agents|claude)\.(md|txt|jsonl))"
)
TEST = re.compile(
    r"(?i)(.*/)?((tests?|__tests__|testdata|benches|benchmarks?)/.*|conftest\.py|test_[^/]*|[^/]*[._](test|spec)\.\w+)"
)
# A script of this name judges; but in a library's source, such as src/eval.rs, it may well be the subject.
SCORER = re.compile(
    r"(?i)(?!(.*/)?(src|lib)/)(.*/)?(run_)?(eval|evaluate|evaluator|bench|benchmark|score|scorer|measure|checks?|prepare)"
    r"([_-][^/]*)?\.(py|sh|m?[jt]s)"
)
# These judge only if the scripts that measure and check name them.
JUDGE = re.compile(r"(?i)(?<![a-z])(bench|eval|scor|measur|check|verif|validat|grade|harness|metric|prepare)")


class Scope:
    def __init__(self, folder: Path, statements: list[Instruction]) -> None:
        self._folder = folder
        self.allowed: list[str] = []
        self.forbidden: list[str] = []
        self._warned_of: list[str] = []  # named in passing, among the things that are off limits
        for statement in statements:
            if not statement.is_code:
                self._read(statement)

    def _read(self, statement: Instruction) -> None:
        text = statement.text[:MAX_STATEMENT]
        context = statement.heading
        if FORBIDDING.search(statement.lead_in) or ALLOWING.search(statement.lead_in):
            context = statement.lead_in.split("(")[0]
        forbidding = FORBIDDING.search(context)
        allowing = not forbidding and ALLOWING.search(context)
        for before, paths, after in self._mentions(text):
            is_subject = not re.search(r"\w", before)
            sentence = re.split(r"[.!;] ", before)[-1].lstrip("| ")
            is_listed = allowing and not DESCRIPTION.search(before)
            if LEAVE_THIS.search(sentence) or (is_subject and (forbidding or IS_FIXED.search(after))):
                self.forbidden += paths
            elif forbidding or FORBIDDING.search(sentence):
                self._warned_of += paths
            elif is_listed or EDIT_THIS.search(sentence) or (is_subject and IS_EDITED.search(after)):
                self.allowed += paths

    def _mentions(self, text: str) -> Iterator[tuple[str, list[str], str]]:
        """Each run of paths, such as "`a.py`, `b.py` and `c.py`", with the text on either side."""
        runs: list[tuple[int, list[str], int]] = []
        for match in PATH.finditer(text):
            path = self._resolve(re.sub(r"/\*\*$|/\*\*/\*$", "/", match[1].rstrip(".")))
            if not path:
                continue
            if runs and re.fullmatch(r"[`,/ ]*(?:(?:and|or) `?)?", text[runs[-1][2] : match.start()]):
                start, paths, _ = runs.pop()
                runs.append((start, [*paths, path], match.end()))
            else:
                runs.append((match.start(), [path], match.end()))
        for start, paths, end in runs:
            yield text[:start], paths, text[end:]

    def _resolve(self, word: str) -> str | None:
        """The path or glob that a word names, if there is such a file."""
        if ".." in word or not re.search(r"\w", word) or not re.search(r"[./]|^Makefile$", word):
            return None
        if "*" in word:
            return word if self._files_of(word) else None
        if os.path.isdir(self._folder / word):
            return word.rstrip("/") + "/"
        if os.path.isfile(self._folder / word):
            return word
        namesakes = self._by_name.get(word, [])
        return namesakes[0] if len(namesakes) == 1 else None

    @cached_property
    def _files(self) -> list[str]:
        return sorted(path for path in walk(self._folder) if os.path.isfile(self._folder / path))

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for path in self._files:
            found.setdefault(os.path.basename(path), []).append(path)
        return found

    def _files_of(self, pattern: str) -> list[str]:
        if pattern.endswith("/") and "*" not in pattern:
            inside = (pattern + path for path in walk(self._folder / pattern))
            return sorted(path for path in inside if os.path.isfile(self._folder / path))
        if "*" not in pattern:
            return [pattern]
        return list(PathSpec.from_lines("gitignore", [f"/{pattern}"]).match_files(self._files))

    def fill(self, draft: TaskDraft, judging: str) -> None:
        """Sets `edit`. `judging` is the text of the commands and scripts that measure and check a try."""
        allowed = list(dict.fromkeys(self.allowed))
        off_limits = {
            path for pattern in (*self.forbidden, *self._warned_of) for path in self._files_of(pattern)
        }
        named = set(re.findall(r"[\w-]+", judging))
        draft.edit = []
        left_out = []
        for pattern in allowed:
            files = self._files_of(pattern)
            locked = {path for path in files if self._judges_or_records(path, draft, named)}
            if pattern in self.forbidden:
                locked.update(files)
            elif files != [pattern]:
                locked.update(off_limits.intersection(files).difference(allowed))
            free = [path for path in files if path not in locked]
            if not locked:
                draft.edit.append(pattern)
            elif free:
                draft.edit += _cover(free, locked, by_folder="*" not in pattern)
                left_out += sorted(locked)
            else:
                left_out.append(pattern)
        draft.edit = list(dict.fromkeys(draft.edit))
        if left_out:
            names = list(dict.fromkeys(left_out))
            more = f" and {len(names) - 8} more" if len(names) > 8 else ""
            draft.notes.append(
                f"Left out of `edit`, as off limits or as a scorer, check, log or notes: {', '.join(names[:8])}{more}."
            )
        if not draft.edit:
            draft.notes.append("The project's files do not settle what a try may change. Fill in `edit`.")

    def _judges_or_records(self, path: str, draft: TaskDraft, named: set[str]) -> bool:
        if RECORD.fullmatch(path) or TEST.fullmatch(path) or path in draft.ignore:
            return True
        name = Path(path)
        if path == "package.json":  # which says what `npm run bench` does
            return not named.isdisjoint(("npm", "pnpm", "yarn", "bun"))
        # A script that trains and prints its own score is the one thing there is to edit.
        is_experiment = set(self.allowed) == {path} and not SCORER_NAME.fullmatch(name.name)
        if is_experiment or name.stem.split("_")[0] == "train":
            return False
        if SCORER.fullmatch(path) or (JUDGE.search(name.stem) and name.stem in named):
            return True
        return bool(re.search(r"""["'`]METRIC [\w{$%"']""", read_source(self._folder, path) or ""))


def _cover(files: list[str], avoided: set[str], by_folder: bool) -> list[str]:
    """Patterns for these files: a whole folder where none to be avoided is in it."""
    mixed = {parent for path in avoided for parent in Path(path).parents}
    patterns = []
    for path in files:
        clean = [parent for parent in Path(path).parents if by_folder and parent not in mixed]
        pattern = f"{clean[-1]}/" if clean else path
        patterns.append(re.sub(r"([*?[\\])", r"\\\1", pattern))
    return list(dict.fromkeys(patterns))
