"""Whether one script is a copy of another. Other names, numbers, comments and layout make no other script."""

import keyword
import re
from collections.abc import Iterable

RUN_LENGTH = 10  # tokens
SHARED = 0.8  # of the runs of tokens in either
FEWEST_RUNS = 30  # of an original that is pasted into a longer script

_COMMENT = re.compile(r'"""[^"]*+(?:"(?!"")[^"]*+)*+"""|(?:#|//(?= [A-Za-z]+ [A-Za-z]))[^\n]*')
# Every experiment has these lines, whoever wrote it.
_COMMON = re.compile(r"^[ \t]*(?:import |from \S+ import |[^\n]{0,60}ASSAY_[^\n]{0,60}$)[^\n]*", re.MULTILINE)
_TOKEN = re.compile(r"(?P<text>\"[^\"\n]{0,80}\"|\d[\w.]*)|(?P<dot>\.)?(?P<name>\w+)(?P<call>\s{0,3}\()?|\S")

Fingerprint = frozenset[tuple[str, ...]]


def fingerprint(texts: Iterable[str]) -> Fingerprint:
    runs: set[tuple[str, ...]] = set()
    for text in texts:
        code = _COMMON.sub("", _COMMENT.sub("", text)).replace("'", '"')
        own = set(re.findall(r"\b(?:def|class|function)\s+(\w+)", code))
        tokens = [_plain(token, own) for token in _TOKEN.finditer(code)]
        runs |= {
            tuple(tokens[start : start + RUN_LENGTH]) for start in range(max(1, len(tokens) - RUN_LENGTH + 1))
        }
    return frozenset(runs - {()})


def is_copy(new: Fingerprint, original: Fingerprint) -> bool:
    shared = len(new & original)
    is_pasted = len(original) >= FEWEST_RUNS and shared >= SHARED * len(original)
    return bool(shared) and (shared >= SHARED * len(new) or is_pasted)


def _plain(token: re.Match[str], own: set[str]) -> str:
    """The names of the language and its libraries stay. Those that the writer chose do not."""
    name = token["name"]
    if token["text"]:
        return "0"
    if name and (name in own or not (token["dot"] or token["call"] or keyword.iskeyword(name))):
        return "_(" if token["call"] else "_"
    return "".join(token[0].split())
