"""Why tries gave no score: a line for each, and the tries that share one."""

import re
from collections import defaultdict
from typing import NamedTuple

from assay.core.ledger import Ledger
from assay.loop.record.history import History, Try
from assay.text.words import one_line, without_colour

_ERROR = re.compile(r"\w*(?:Error|Exception)\b|\berror\b|\bpanic|\bfatal\b|\bFAILED\b")
LOOKED_AT = 15  # of an output's last lines


class FailureGroup(NamedTuple):
    status: str
    cause: str  # that of the latest
    tries: list[int]


def cause_of(ledger: Ledger, tried: Try) -> str:
    """Its reason and, for a crash, the last line that names an error."""
    reason = one_line(tried.reason, 300)
    if tried.status != "crash":
        return reason
    outputs = [text for name, text in ledger.attachments(tried.outcome).items() if name != "sample"]
    end = without_colour(b"".join(outputs[-1:])[-10_000:].decode(errors="replace"))
    lines = [line for line in end.splitlines() if line.strip()][-LOOKED_AT:]
    named = [line for line in lines if _ERROR.search(line)]
    last = one_line("".join((named or lines)[-1:]), 200)
    return reason if last in reason else f"{reason}: {last}"


def causes(ledger: Ledger, history: History) -> dict[int, str]:
    return {tried.number: cause_of(ledger, tried) for tried in history.tries.values() if tried.failed}


def grouped(history: History, found: dict[int, str]) -> list[FailureGroup]:
    """The commonest first. Causes that differ only in their numbers are one."""
    groups = defaultdict(list)
    for number, cause in found.items():
        groups[history.tries[number].status, re.sub(r"0x[0-9a-f]+|\d[\d.,e-]*", "#", cause)].append(number)
    every = [FailureGroup(status, found[numbers[-1]], numbers) for (status, _), numbers in groups.items()]
    return sorted(every, key=lambda group: -len(group.tries))
