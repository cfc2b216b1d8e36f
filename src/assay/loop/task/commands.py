"""What a task's shell lines run, and which of its files they come to use. Nothing is run to find out."""

import os
import re
import shlex
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from itertools import dropwhile, groupby

_BEFORE_A_PROGRAM = re.compile(
    r"\w+=.*|-.*|[\d.]+[smh]?|env|exec|time|timeout|nice|taskset|uv|poetry|run|npx|if|then|else|do|!",
    re.DOTALL,
)
_INTERPRETER = re.compile(
    r"(python|pypy)[\d.]*|torchrun|(ba|da|z)?sh|source|\.|node|ruby|perl|Rscript|julia|lua"
)
_TAKES_A_VALUE = ("-W", "-X")
_WORD = re.compile(r"[^\W\d][\w-]*")
# Files that a tool reads without being told to.
_IMPLIED = {"make": ("Makefile", "makefile", "GNUmakefile"), "npm": ("package.json",), "just": ("justfile",)}
COMPILED = (".c", ".h", ".cc", ".cpp", ".hpp", ".cu", ".rs", ".go", ".java")


def scripts_run(line: str | None, sources: Mapping[str, str]) -> set[str]:
    """The paths that a shell line runs as programs, also by way of the shell scripts among `sources`."""
    found: set[str] = set()
    lines = [line or ""]
    while lines:
        for path in set(_programs(lines.pop())) - found:
            found.add(path)
            if path.endswith((".sh", ".bash")) or re.match(r"#!.*sh\b", sources.get(path, "")):
                lines += sources.get(path, "").replace("\\\n", " ").splitlines()
    return found


def _programs(line: str) -> Iterator[str]:
    folder = ""
    for words in _simple_commands(line):
        program, *arguments = list(dropwhile(_BEFORE_A_PROGRAM.fullmatch, words)) or [""]
        if program == "cd" and arguments:
            folder = os.path.join(folder, arguments[0])
        elif _INTERPRETER.fullmatch(os.path.basename(program)):
            yield from (_within(folder, path) for path in _interpreted(arguments))
        elif program in _IMPLIED:
            yield from (_within(folder, name) for name in _IMPLIED[program])
        elif "/" in program:
            yield _within(folder, program)


def _within(folder: str, path: str) -> str:
    if path.startswith("$"):
        return path
    return os.path.normpath(os.path.join(folder, path))


def _simple_commands(line: str) -> list[list[str]]:
    lexer = shlex.shlex(line.replace("\n", " ; "), posix=True, punctuation_chars="();|&")
    lexer.whitespace_split = True
    try:
        words = list(lexer)
    except ValueError:
        words = line.split()
    parts = groupby(words, key=lambda word: not word.strip("();|&"))
    return [list(part) for is_separator, part in parts if not is_separator]


def _interpreted(arguments: list[str]) -> list[str]:
    for before, word in zip(["", *arguments], arguments, strict=False):
        if before == "-m":
            return [word.replace(".", "/") + end for end in (".py", "/__main__.py")]
        if before == "-c":
            return []
        if not word.startswith("-") and before not in _TAKES_A_VALUE:
            return [word]
    return []


def reached(
    lines: Iterable[str | None], sources: Mapping[str, str], builds: bool = False, also: Iterable[str] = ()
) -> set[str]:
    """The sources that these lines mention by name, those that the sources mention, and so on. It errs towards more.

    With `builds`, all in a compiled language count too, since a build tool needs no names.
    `also` is more code that runs.
    """
    by_name: dict[str, list[str]] = {}
    for path in sources:
        by_name.setdefault(module_name(path), []).append(path)
    texts = [line for line in lines if line]
    found = {path for line in texts for path in scripts_run(line, sources) if path in sources}
    if builds:
        found |= {path for path in sources if path.endswith(COMPILED)}
    texts += [*also, *(sources[path] for path in found)]
    while texts:
        for name in _names_in(texts.pop()) & by_name.keys():
            for path in set(by_name.pop(name)) - found:
                found.add(path)
                texts.append(sources[path])
    return found


def module_name(path: str) -> str:
    """What other files call this one."""
    folder, name = os.path.split(path)
    stem = name.partition(".")[0]
    if stem in ("__init__", "__main__"):
        return os.path.basename(folder)
    return stem


@lru_cache(maxsize=4096)
def _names_in(text: str) -> frozenset[str]:
    return frozenset(_WORD.findall(text))
