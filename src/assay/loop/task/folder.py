"""The files of a task, and whose each one is."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

from pathspec import PathSpec

from assay.errors import BadInput
from assay.files import File, Files
from assay.judges import load_panel
from assay.loop.task.copies import find_copies
from assay.loop.task.spec import TASK_FILE, Task
from assay.sandbox.access import within
from assay.sandbox.files.credentials import credentials_in, is_credential
from assay.sandbox.files.survey import HISTORIES, Entry, Survey, left_out
from assay.sandbox.files.toolchain import words
from assay.text.words import listed

MAX_VERSION_FILES, MAX_VERSION_BYTES = 5000, 16 * 2**20
MAX_CLOSED = 2000  # files that are closed one by one, inside folders that are shown

# Groups of files. Those that are kept from someone are named by their key in the task.
EDIT, PUBLIC = "edit", "public"
PRIVATE, HOLDOUT, HOLDOUT_PRIVATE = "private", "holdout.files", "holdout.private"
SCORER_NAME = re.compile(
    r"(?i)(run_?)?(score|scorer|scoring|eval|evaluate|evaluator|grade|grader|measure)\.\w+"
)


def named_files(command: str | None) -> set[str]:
    """The paths that a shell line may name, a Python module's too."""
    said = words(command or "")
    modules = [name.replace(".", "/") for flag, name in pairwise(said) if flag == "-m"]
    folders = ["", *(name for verb, name in pairwise(said) if verb == "cd")]
    names = [*said, *(module + end for module in modules for end in (".py", "/__main__.py"))]
    return {os.path.normpath(os.path.join(folder, name)) for folder in folders for name in names}


def too_large(sizes: list[int]) -> str | None:
    if len(sizes) > MAX_VERSION_FILES or sum(sizes) > MAX_VERSION_BYTES:
        return f"past the limit of {MAX_VERSION_FILES:,} files or {MAX_VERSION_BYTES >> 20} MB for a version"
    return None


def globs(patterns: list[str]) -> PathSpec:  # type: ignore[type-arg]
    """Anchored at the task's folder; a folder stands for all that is in it."""
    return PathSpec.from_lines("gitignore", ["**" if glob == "." else f"/{glob}" for glob in patterns])


class TaskFolder:
    """`warnings` says what the user should hear before anything is spent. It is whole after `add_made`."""

    def __init__(self, folder: Path, task: Task, own_code: bool = False) -> None:
        """With `own_code` no proposer is involved, so `edit` may cover the scorer."""
        self.root = folder.resolve()
        self.task = task
        self.file = folder / TASK_FILE
        self.panel = load_panel(folder / task.score.panel) if task.score.panel else None
        holdout = task.holdout
        declared = {HOLDOUT_PRIVATE: holdout.private, HOLDOUT: holdout.files} if holdout else {}
        declared |= {PRIVATE: [*task.private, *filter(None, [task.score.panel])], EDIT: task.edit}
        self._patterns: dict[str, list[str]] = {group: [] for group in declared}
        self.outside: dict[str, str] = {}  # kept paths beyond the folder, with their groups
        for group, patterns in declared.items():
            for pattern in patterns:
                self._declare(group, pattern)
        self._globs = {group: globs(patterns) for group, patterns in self._patterns.items() if patterns}
        ignored = [*task.ignore, *filter(None, [task.score.results])]  # old results are no part of the task
        self._ignored = globs([self._inside(pattern) for pattern in ignored])
        self.baseline_folders = {name: self._inside(path) for name, path in task.baselines.items()}
        self._own_output = _open_files()
        self._listed = task.sandbox.paths(self.root)
        # A file that the task names in full is meant to be there, even if it is named like a credential.
        self._named = {path for patterns in self._patterns.values() for path in patterns}
        self._named |= {os.path.relpath(path, self.root) for path in self._listed}
        self._behind_links: list[str] = []
        self._omitted: list[str] = []
        self.secrets: set[str] = set()  # real paths: credentials, histories, and copies of kept files
        self.ignored: set[str] = set()  # real paths, inside folders that are linked whole
        self.warnings: list[str] = []
        self.entries = self._survey(self.root)
        self._look_behind_links(self.entries)
        for path in self._listed:
            self._hide_credentials(os.path.realpath(path))
        if not own_code:
            self._check_edit()
        self.editable = self._read_editable()
        self.baselines = {name: self._read_baseline(name) for name in task.baselines}

    def may_edit(self, path: str) -> bool:
        names = path.split("/")
        if path in self._named and is_credential(path):
            names.pop()
        return self._group_of(path) == EDIT and not any(map(left_out, names))

    def is_kept(self, path: str) -> bool:
        """From the candidate, or from every step."""
        return self._group_of(path) not in (EDIT, PUBLIC)

    def has(self, group: str) -> bool:
        return group in self._globs or group in self.outside.values()

    @property
    def has_holdout(self) -> bool:
        if self.panel:
            return self.panel.has_holdout
        return self.task.holdout is not None

    @property
    def open_evidence(self) -> list[str]:
        """The panel's evidence, less what is private."""
        if self.panel is None:
            return []
        found = zip(map(str, self.panel.evidence_paths), self.panel.evidence, strict=True)
        return [text for path, text in found if self._group_at(path) == PUBLIC]

    def _group_at(self, real: str) -> str | None:
        beyond = (group for place, group in self.outside.items() if within(real, place))
        path = self.local(real)
        return self._group_of(path) if path else next(beyond, PUBLIC)

    def add_made(self, made: Path | None) -> None:
        """Adds what the set-up left in its copy of the folder. Then all that the task names must exist."""
        added = {}
        for path, entry in self._survey(made).items() if made else ():
            if entry.group != EDIT and not (entry.kind == "symlink" and path in self.entries):
                added[path] = entry
        self.entries |= added
        self._look_behind_links(added)
        for group in self._patterns.keys() - {EDIT}:
            for pattern in self._patterns[group]:
                self._check_matches(group, pattern)
        for path, entry in self.entries.items():
            if entry.kind == "symlink" and entry.group != PUBLIC:
                self._check_link(path, entry)
        for path in self.task.score.isolate:
            module = self.entries.get(os.path.normpath(path))
            if not path.endswith(".py") or not module or module.group not in (EDIT, PUBLIC):
                raise self.fault(
                    f"`score.isolate` should name Python files of the task, and {path} is not one"
                )
        for path in self._listed:
            if not os.path.exists(path) and not made:
                raise self.fault(f"`sandbox.read` names {path}, which does not exist")
        self._warn_of_credentials()
        self._warn_of_idle_patterns()
        self._leave_out_copies(made)

    def local(self, real: str, made: Path | None = None) -> str | None:
        """A real path as the task names it, if it lies in the folder or in the set-up's copy."""
        for root in filter(None, (made, self.root)):
            if within(real, str(root)):
                return os.path.relpath(real, root)
        return None

    def fault(self, cause: str) -> BadInput:
        return BadInput(f"{self.file}: {cause}")

    def _inside(self, path: str) -> str:
        """A backslash parts folders, as on Windows, unless it escapes a bracket."""
        path = re.sub(r"(?<!\\)\\(?![][\\])", "/", path)
        inside = os.path.relpath(self.root / os.path.expanduser(path), self.root)
        try:
            globs([inside])
        except (ValueError, re.error):
            raise self.fault(f"cannot read {path} as a path or a pattern") from None
        return inside

    def _declare(self, group: str, pattern: str) -> None:
        inside = self._inside(pattern)
        if not within(inside, ".."):
            self._patterns[group].append(inside)
        elif group == EDIT:
            raise self.fault(f"`edit` names {pattern}, which is outside the task's folder")
        elif not os.path.exists(real := os.path.realpath(self.root / inside)):
            raise self.fault(f"`{group}` names {pattern}, which does not exist")
        else:
            self.outside[real] = group

    def _group_of(self, path: str) -> str | None:
        group = next((group for group, spec in self._globs.items() if spec.match_file(path)), PUBLIC)
        if group == HOLDOUT and PRIVATE in self._globs and self._globs[PRIVATE].match_file(path):
            return HOLDOUT_PRIVATE
        if group in (EDIT, PUBLIC) and self._ignored.match_file(path):
            return None
        fixed = path == TASK_FILE or any(within(path, folder) for folder in self.baseline_folders.values())
        return PUBLIC if group == EDIT and fixed else group

    def _survey(self, root: Path) -> dict[str, Entry]:
        survey = Survey(str(root), self._group_of, copied=EDIT, named=self._named)
        self.secrets.update(path for path in survey.secrets if not os.path.islink(path))
        self.ignored.update(path for entry in survey.entries.values() for path in entry.hidden)
        self._omitted += survey.omitted
        return {
            # Only plain files are editable.
            path: replace(entry, group=PUBLIC)
            if entry.group == EDIT and entry.kind not in ("file", "large")
            else entry
            for path, entry in survey.entries.items()
            if entry.source not in self._own_output
        }

    def _look_behind_links(self, entries: Mapping[str, Entry]) -> None:
        """A linked folder is shown whole, so what it must not show is hidden where it really lies."""
        for path, entry in entries.items():
            if entry.kind != "symlink" or self._is_wide(entry.source):
                continue
            target = os.path.realpath(entry.source)
            self._hide_credentials(target)
            if entry.group == PUBLIC and (self._globs.keys() - {EDIT} or self.task.ignore):
                self._keep_behind(path, target)

    def _is_wide(self, link: str) -> bool:
        """A link to the home folder, or to one around the task, is not followed."""
        target = os.path.realpath(link)
        return self.root.is_relative_to(target) or Path.home().is_relative_to(target)

    def _hide_credentials(self, folder: str) -> None:
        named = {os.path.realpath(self.root / path) for path in self._named}
        self.secrets.update(set(credentials_in(folder)) - named)

    def _keep_behind(self, link: str, target: str) -> None:
        for folder, folders, files in os.walk(target):
            for name in [*(f"{name}/" for name in folders), *files]:
                path = f"{link}{folder.removeprefix(target)}/{name}"
                group = self._group_of(path)
                if group in (EDIT, PUBLIC):
                    continue
                real = os.path.realpath(f"{folder}/{name}")
                inside = self.local(real)
                if group is None:
                    self._omitted.append(path)
                    if not inside and not os.path.islink(f"{folder}/{name.rstrip('/')}"):
                        self.ignored.add(real)
                    continue
                if inside and self._group_of(inside + ("/" if name.endswith("/") else "")) != group:
                    raise self.fault(f"{path} is really {inside}; list both under `{group}`")
                self._behind_links.append(path)
                if not inside:
                    self.outside[real] = group
                if name.endswith("/") and group != HOLDOUT:
                    folders.remove(name[:-1])

    def _warn_of_credentials(self) -> None:
        names = sorted(self._name(path) for path in self.secrets if os.path.basename(path) not in HISTORIES)
        if names:
            self.warnings.append(
                f"No step sees what is named like a credential: {listed(names)}. "
                "If one is needed, name it in full: under `private` for the scorer, or under `sandbox.read`."
            )

    def _warn_of_idle_patterns(self) -> None:
        """No refusal: `ignore` may name output that does not exist yet."""
        known = [*self._omitted, *self.entries, *self._behind_links]
        for pattern in self.task.ignore:
            inside = self._inside(pattern)
            exists = not within(inside, "..") and os.path.lexists(self.root / inside)
            if not exists and not any(map(globs([inside]).match_file, known)):
                self.warnings.append(
                    f"`ignore` names {pattern}, which matches nothing in {self.file.parent}. "
                    "If it is misspelt, every step sees the files that it means."
                )

    def _leave_out_copies(self, made: Path | None) -> None:
        """An editable file stays: a scorer often keeps the start as its reference."""
        sources = {
            path: os.path.realpath(entry.source)
            for path, entry in self.entries.items()
            if entry.kind != "folder" and entry.group != EDIT and not self._is_wide(entry.source)
        }
        kept = [real for path, real in sources.items() if self.entries[path].group != PUBLIC]
        shown = [real for path, real in sources.items() if self.entries[path].group == PUBLIC]
        shown += map(os.path.realpath, self._listed)
        meant = [path for path in self._listed if os.path.isfile(path) or self.local(path) not in (None, ".")]
        spared = [*map(os.path.realpath, meant), *self.ignored]
        copies = {
            copy: original
            for copy, original in find_copies([*kept, *self.outside], shown).items()
            if self._group_at(copy) == PUBLIC and not any(within(copy, path) for path in spared)
        }
        if not copies:
            return
        pairs = [f"{self._name(copy, made)} (of {self._name(copies[copy], made)})" for copy in sorted(copies)]
        advice = (
            "If the candidate is meant to read one, name it or its folder in the task under `sandbox.read`"
        )
        if len(copies) > MAX_CLOSED:
            raise self.fault(
                f"too many files are copies of kept ones: {listed(pairs)}. Remove them. {advice}"
            )
        self.warnings.append(f"No step sees these copies of kept files: {listed(pairs)}. {advice}.")
        self.secrets.update(copies)
        for path, real in sources.items():
            if real in copies:
                del self.entries[path]

    def _name(self, real: str, made: Path | None = None) -> str:
        return self.local(real, made) or real

    def _matching(self, pattern: str) -> Iterator[str]:
        return filter(globs([pattern]).match_file, [*self.entries, *self._behind_links])

    def _check_matches(self, group: str, pattern: str) -> None:
        large = (
            path for path, entry in self.entries.items() if (entry.kind, entry.group) == ("large", group)
        )
        if not any(self._matching(pattern)) and not any(within(pattern, path) for path in large):
            raise self.fault(f"`{group}` names {pattern}, and no such file is in {self.file.parent}")

    def _check_link(self, path: str, entry: Entry) -> None:
        target = self.local(os.path.realpath(entry.source))
        if target and self._group_of(target) != entry.group:
            raise self.fault(f"{path} is a link to {target}; list both under `{entry.group}`")

    def _check_edit(self) -> None:
        for pattern in self._patterns[EDIT]:
            if not re.search(r"[*?[]", pattern):
                self._check_matches(EDIT, pattern)
            for path in self._matching(pattern):
                group = self.entries[path].group
                if group not in (EDIT, PUBLIC):
                    raise self.fault(f"`edit` covers {path}, which is under `{group}`; narrow `edit`")
        for evidence in self.panel.evidence_paths if self.panel else ():
            inside = self.local(str(evidence))
            if inside and self.may_edit(inside):
                raise self.fault(f"`edit` covers {inside}, which is the panel's evidence; narrow `edit`")
        score = self.task.score
        named = named_files(score.command) - {os.path.normpath(path) for path in score.isolate}
        for path in sorted(path for path in named & self.entries.keys() if self.entries[path].group == EDIT):
            # One command may well run an editable file, so there only its name can give a scorer away.
            if score.scoring == "isolated" or SCORER_NAME.fullmatch(os.path.basename(path)):
                raise self.fault(
                    f"`edit` covers {path}, which is part of the scorer (`score.command`). "
                    "Whoever does the work must not grade it: narrow `edit`"
                )

    def _read_editable(self) -> Files:
        sources = {path: entry.source for path, entry in self.entries.items() if entry.group == EDIT}
        if not sources:
            raise self.fault(
                f"`edit` ({', '.join(self.task.edit)}) matches no plain file in {self.file.parent}"
            )
        excess = too_large([os.path.getsize(source) for source in sources.values()])
        if excess:
            raise self.fault(f"the files under `edit` are {excess}; narrow `edit`")
        return {path: File.read(source) for path, source in sources.items()}

    def _read_baseline(self, name: str) -> Files:
        folder = self.root / self.baseline_folders[name]
        if not folder.is_dir():
            raise self.fault(f"`baselines.{name}` should name a folder, and {folder} is not one")
        entries = Survey(str(folder), lambda _: EDIT, copied=EDIT).entries
        paths = [path for path, entry in entries.items() if entry.kind == "file" and self.may_edit(path)]
        if not paths:
            raise self.fault(f"`baselines.{name}`: no file in {folder} stands in for one under `edit`")
        return {path: File.read(folder / path) for path in paths}


def _open_files() -> set[str]:
    """Where Assay's own output goes. A log of the run is no part of the task."""
    found = set()
    for descriptor in (1, 2):
        with suppress(OSError):
            found.add(os.readlink(f"/proc/self/fd/{descriptor}"))
    return found
