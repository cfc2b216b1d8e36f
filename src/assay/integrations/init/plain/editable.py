"""Which files a try may change: the source, and nothing that tests, measures or builds it."""

import os
import re
from collections import defaultdict

from assay.integrations.init.plain.project import PlainProject
from assay.integrations.init.plain.scorers import NO_SCRIPT, FoundScorer
from assay.integrations.init.scope import SCORER, TEST

ASIDE = re.compile(r"(?i)(docs?|examples?|samples?|scripts|tools|tutorials?|notebooks|fuzz\w*|perf)/.*")
# The names that C and Go give their tests and benchmarks, and the code with which a trainer scores itself.
MEASURES = re.compile(r"(?i)(.*/)?((bench\w*|testing|unittests?)/.*|(\w*tests?|bench\w*|\w*_bench\w*)\.\w+)")
SCORES_A_MODEL = re.compile(r"(?i)(.*/)?(metrics?|eval\w*|scoring)(\.py|/.*)")
SETTINGS = (".yaml", ".yml", ".toml", ".json", ".gin")


def find_editable(project: PlainProject, scorer: FoundScorer, suffixes: tuple[str, ...]) -> list[str]:
    sources = [path for path in project.files if path.endswith(suffixes)]
    used = {path for script in scorer.scripts for path in project.modules(script)}
    if scorer.subject:
        packages = {_package(path) for path in used if _is_packaged(project, path)} | {"src"}
        sources = [path for path in sources if path in used or _package(path) in packages]
        sources += _settings(project, scorer, used)
    else:
        sources = [path for path in sources if not ASIDE.fullmatch(path)]
        packaged = [path for path in sources if _is_packaged(project, path) and not _is_locked(path, scorer)]
        if packaged:
            sources = [*packaged, *used]
    free = {path for path in sources if not _is_locked(path, scorer)}
    if scorer.subject:
        free.add(scorer.subject)
    return _patterns(free, set(project.files) - free)


def _package(path: str) -> str:
    return path.partition("/")[0]


def _is_packaged(project: PlainProject, path: str) -> bool:
    return path.endswith(".py") and (_package(path) == "src" or project.has(f"{_package(path)}/__init__.py"))


def _is_locked(path: str, scorer: FoundScorer) -> bool:
    if path in scorer.judging or path == "build.rs":
        return True
    if NO_SCRIPT.fullmatch(path) and "/" not in path:
        return True
    if scorer.subject and SCORES_A_MODEL.fullmatch(path):
        return True
    return any(kind.fullmatch(path) for kind in (TEST, SCORER, MEASURES))


def _settings(project: PlainProject, scorer: FoundScorer, used: set[str]) -> list[str]:
    """The files of settings that the script or its command names."""
    text = "\n".join([scorer.command, *map(project.text, used)])
    named = set(re.findall(r"[\w.-]+", text))
    files = project.find(r"(?i).*(conf|param|setting|hyper).*|.*\.(ya?ml|gin)")
    return [path for path in files if path.endswith(SETTINGS) and os.path.basename(path) in named]


def _patterns(free: set[str], locked: set[str]) -> list[str]:
    """The widest globs that hold no locked file. The top of the project gets none, as tools look there for hooks."""
    mixed = defaultdict(set)  # for each suffix, the folders with a locked file in or below them
    for path in locked:
        mixed[os.path.splitext(path)[1]].update(_folders(path))
    beside_locked = {(os.path.dirname(path), os.path.splitext(path)[1]) for path in locked}
    patterns = []
    for path in sorted(free):
        folder = os.path.dirname(path)
        suffix = os.path.splitext(path)[1]
        clean = [each for each in _folders(path) if each not in mixed[suffix]]
        if clean:
            patterns.append(f"{_escaped(clean[0])}/**/*{suffix}")
        elif folder and (folder, suffix) not in beside_locked:
            patterns.append(f"{_escaped(folder)}/*{suffix}")
        else:
            patterns.append(_escaped(path))
    return list(dict.fromkeys(patterns))


def _folders(path: str) -> list[str]:
    """Those that hold it, the outermost first."""
    parts = path.split("/")
    return ["/".join(parts[:end]) for end in range(1, len(parts))]


def _escaped(path: str) -> str:
    return re.sub(r"([*?[\\])", r"\\\1", path)
