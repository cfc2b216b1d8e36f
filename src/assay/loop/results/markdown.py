"""Text for a pull request: of a loop's result, and of a comparison."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from assay.loop.record.history import History
from assay.loop.results import summary
from assay.loop.results.status import open_ledger, status_of
from assay.text.words import count, number, one_line

HEADLINES = {
    "better": "Better than",
    "worse": "Worse than",
    "same": "The same as",
    "unresolved": "Unresolved against",
}
LISTED = 50


def plain(text: str) -> str:
    """Nothing in it becomes a link, a picture, HTML, a table's cell or a mention."""
    text = re.sub(r"[\\`*\[\]<>|~&$]|(?<!\w)_|_(?!\w)", lambda sign: f"\\{sign[0]}", one_line(text, 2000))
    return re.sub(r"@|#(?=\d)|:(?=//)|(?<=www)\.", lambda sign: f"{sign[0]}&#8203;", text)


def comparison(found: dict[str, Any]) -> str:
    gain = found["gain"]
    said = f"The gain in {found['metric']} is {summary.interval(gain)}{summary.relative(gain)}"
    said += f", over {count(gain['n'], 'pair')} of runs. Positive is better."
    if gain["blocked"]:
        said += f" But {gain['blocked']}."
    elif found["verdict"] == "same":
        said += f" That is within {number(found['min_gain'], 3)}."
    elif found["more_runs"]:
        said += f" If it is as it seems, at least {found['more_runs']:,} more runs are needed."
    elif found["verdict"] == "unresolved":
        said += " More runs are unlikely to settle it, unless --min-gain says what counts as the same."
    rows = [(found["metric"], number(gain["start_score"], 4), number(gain["score"], 4), "")]
    rows += summary.other_rows(gain)
    notes = [
        *found["notes"],
        *summary.guard_notes(gain),
        *(f"Not enforced: {gap}." for gap in found["unenforced"]),
    ]
    if not found["changed"]:
        notes.insert(0, "No tracked file differs.")
    return _joined(
        f"### {HEADLINES[found['verdict']]} {plain(found['base'])} ({found['commit'][:8]})",
        plain(said),
        _table(("", "base", "this", "change"), rows),
        _bullets(notes),
    )


def pull_request(folder: Path) -> str:
    with open_ledger(folder) as ledger, ledger.together():
        status = status_of(ledger)
        history = History.of(ledger)
    gain = status["gain"] or {}
    steps = [tried for tried in reversed(list(history.lineage(history.best))) if tried.number]
    edits = _bullets([f"Try {tried.number}: {tried.description}" for tried in steps[-LISTED:]])
    if edits:
        edits = f"These tries were built on. `assay trim` finds those that carry the gain.\n\n{edits}"
    if status["trim"]:
        edits = _table(("edit", "where", "share of the gain"), summary.edit_rows(status["trim"]))
    return _joined(
        "## Result",
        plain(summary.conclusion(status)),
        _table((status["metric"], "start", "best", "gain"), summary.rows(status)),
        _table(("other metrics", "start", "best", "change"), summary.other_rows(gain)),
        edits and f"## Edits\n\n{edits}",
        f"## Limits\n\n{_bullets([*status['warnings'], *summary.limits(status)]) or 'None is known.'}",
        "## To check it again",
        "In the task's folder, with the branch that this is to be merged into:",
        "```\nassay compare --base BRANCH\n```",
    )


def _table(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    if not rows:
        return ""
    lines = [map(plain, headings), ["---"] * len(headings), *(map(plain, row) for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _bullets(lines: Iterable[str]) -> str:
    return "\n".join(f"- {plain(line)}" for line in lines)


def _joined(*parts: str) -> str:
    return "\n\n".join(filter(None, parts)) + "\n"
