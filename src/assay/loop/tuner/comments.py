"""The `# assay:` comments that bound or freeze a setting.

    LR = 0.01  # assay: 0.001..0.1
    EPOCHS = 20  # assay: freeze
    TOKENS = 2**19  # assay: 17..21
    fit(k=64, a=0.1)  # assay: k freeze; a 0..1
    y = 0.85 * x  # assay: 0.5..1 (a reason may follow)

A comment applies to its own line, or to the next if it stands alone. On the first line of a call, dict,
function, TOML table or YAML block it covers all that is inside, and an inner comment wins. Where it covers
several numbers, a range applies to those that lie in it. `0.001 to 0.1`, `[0.001, 0.1]`, `frozen`, `fixed`
and `off` are understood too. A comment that cannot be read is an error that names the file and the line. In
JSON, `// assay:` works if your own reader allows it.
"""

import math
import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from assay.errors import BadInput
from assay.loop.tuner.setting import Setting

MARK = re.compile(r"(?:#|//)[ \t]*assay[ \t]*[:=]([^#\r\n]*)", re.IGNORECASE)

_NUMBER = r"2\*\*\d{1,2}|[-+]?(?:\d[\d_]*(?:\.\d+|\.(?!\.))?|\.\d+)(?:e[-+]?\d+)?"
_FREEZE = r"freeze|frozen|fix(?:ed)?|lock(?:ed)?|skip|ignore|off|keep|const(?:ant)?|no[- ]?tune"
_RANGE = (
    rf"(?:(?:range|bounds?|between|from|in|tune) ?[:=]? ?)?[\[(]? ?(?P<low>{_NUMBER}) ?"
    rf"(?:\.{{2,3}}|to|and|[-,:\u2013\u2014\u2026]) ?(?P<high>{_NUMBER}) ?[\])]?(?: log| linear)?"
)
_CLAUSE = re.compile(rf"(?:(?P<name>[a-z_][\w.]*)(?: ?[:=] ?| ))??(?:{_FREEZE}|{_RANGE})[.!]?")
_ASIDE = re.compile(r"(?<=\S),? (?:\(|[-\u2013\u2014]{1,2} )[A-Za-z].*")  # a reason, after the rule
_MEND = "write `# assay: 0.001..0.1` or `# assay: freeze`"


@dataclass(frozen=True)
class _Rule:
    where: str = field(compare=False)
    name: str | None
    bounds: tuple[float, float] | None  # None freezes


def obey(file: str, text: str, settings: list[Setting], comments: Mapping[int, str]) -> list[Setting]:
    """The settings as the comments leave them. A comment on a line of its own applies to the next one."""
    lines = re.split(r"\r\n|\r|\n", text)
    rules: dict[int, list[_Rule]] = defaultdict(list)
    target = 0
    for line in sorted(comments):
        mark = MARK.search(comments[line])
        if mark:
            target = max(target, line)
            while target < len(lines) and lines[target - 1].lstrip("\ufeff \t")[:1] in ("", "#", "/"):
                target += 1
            clauses = _ASIDE.sub("", mark[1]).strip("; \t").split(";")
            rules[target] += (_read(f"{file}, line {line}", clause) for clause in clauses)
    under: dict[int, list[int]] = defaultdict(list)
    for index, setting in enumerate(settings):
        for line in rules.keys() & {*setting.heads, setting.line}:
            under[line].append(index)
    ruled = list(settings)
    for line in sorted(rules):  # inner comments come later, and so win
        for rule in dict.fromkeys(rules[line]):
            for index in _subjects(rule, {index: settings[index] for index in under[line]}):
                bounds = rule.bounds and _fitted(rule.where, settings[index], *rule.bounds)
                ruled[index] = replace(settings[index], bounds=bounds, prior=1.2 if bounds else 0)
    return [setting for setting in ruled if setting.prior]


def _read(where: str, clause: str) -> _Rule:
    said = _CLAUSE.fullmatch(" ".join(clause.lower().replace("\u2212", "-").split())[:200])
    if not said:
        raise BadInput(f"{where}: cannot read `assay: {clause.strip()[:80]}`; {_MEND}")
    if not said["low"]:
        return _Rule(where, said["name"], None)
    low, high = sorted(
        2.0 ** int(end[3:]) if "**" in end else float(end.replace("_", ""))
        for end in said.group("low", "high")
    )
    if not math.isfinite(high - low):
        raise BadInput(f"{where}: the range `{clause.strip()[:80]}` is too wide; {_MEND}")
    return _Rule(where, said["name"], (low, high))


def _subjects(rule: _Rule, settings: dict[int, Setting]) -> list[int]:
    """Which of the numbers under a comment it means."""
    if rule.name:
        named = re.compile(rf"(?:^|\.){re.escape(rule.name)}(?![\w])", re.IGNORECASE)
        settings = {index: setting for index, setting in settings.items() if named.search(setting.name)}
        if not settings:
            raise BadInput(f"{rule.where}: no setting here is named `{rule.name}`; {_MEND}")
    if rule.bounds is None:
        return list(settings)
    low, high = rule.bounds
    likely = [index for index, setting in settings.items() if setting.prior] or list(settings)
    inside = [index for index in likely if low <= settings[index].value <= high]
    if not inside and len(likely) != 1:
        raise BadInput(
            f"{rule.where}: no number here lies in {low:g}..{high:g}, or it is a seed; "
            "put the comment beside the setting that it bounds"
        )
    return inside or likely


def _fitted(where: str, setting: Setting, low: float, high: float) -> tuple[float, float]:
    """The range, checked against the values that the setting can take."""
    if setting.exponent and 0 <= low <= math.log2(setting.value) <= high < min(64, setting.value):
        return 2.0 ** math.ceil(low), 2.0 ** math.floor(high)  # `2**19  # assay: 17..21`
    if setting.exponent and (high < 1 or 2 ** math.floor(math.log2(high)) < low):
        raise BadInput(
            f"{where}: `{setting.name}` is a power of two, and none lies in {low:g}..{high:g}; widen it"
        )
    if isinstance(setting.value, int) and math.floor(high) - math.ceil(low) < (low < high):
        raise BadInput(
            f"{where}: `{setting.name}` is a whole number, which cannot vary in {low:g}..{high:g}; "
            f"write it as {setting.value}.0, or widen the range"
        )
    return low, high
