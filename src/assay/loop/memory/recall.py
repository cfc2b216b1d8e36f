"""For a model, which cannot open files: the most useful of the history, as far as its context has room."""

from collections.abc import Iterator

from assay.core.ledger.store import clip
from assay.loop.memory.history_folder import HistoryFolder
from assay.loop.record.history import History, Try
from assay.loop.task.spec import ProposerSpec
from assay.models.spec import split_model
from assay.text.words import fenced, number

RECENT, NEAR_MISSES, FAILURES = 30, 3, 3
NOTES_CHARS, LOG_CHARS, DIFF_CHARS = 16_000, 12_000, 4000
SMALL_CONTEXT = 8192  # tokens, of a model that nobody lists
LEAST_ROOM, MOST_ROOM = 4000, 60_000


def room_in_context(spec: ProposerSpec) -> int:
    """In characters, with a third left for the reply."""
    from assay.models.billing.prices import LARGEST_WINDOW, USUAL_WINDOW, find_tariff

    provider, name = split_model(spec.model or "")
    tariff = find_tariff(name, provider or "openai", spec.base_url)
    listed = tariff.window if tariff and tariff.window < LARGEST_WINDOW else None
    return 2 * (spec.context or listed or (USUAL_WINDOW if tariff else SMALL_CONTEXT))


def recall(history: History, folder: HistoryFolder, parent: int, notes: str, room: int) -> list[str]:
    """Sections, of which those that change least come first."""
    room = max(LEAST_ROOM, min(room, MOST_ROOM))
    sections = []
    if notes:
        sections.append(f"## Your notes\n\n{fenced(clip(notes, min(NOTES_CHARS, room // 3)))}")
    log = _logs(folder, parent, min(LOG_CHARS, room // 3))
    if log:
        sections.append(f"## What the files here printed\n\n{log}")
    room -= sum(map(len, sections))
    for section in _lessons(history, folder, parent):
        if len(section) <= room:
            sections.append(section)
            room -= len(section)
    return sections


def _lessons(history: History, folder: HistoryFolder, parent: int) -> Iterator[str]:
    """Near misses and failures in turn, so that a small room has some of each."""
    recent = [tried for tried in history.recent(RECENT) if tried.number != parent]
    missed = [tried for tried in recent if tried.status == "discard" and history.scores.get(tried.number)]
    missed.sort(key=lambda tried: -history.sign * (history.score(tried.number) or 0))
    failed = [tried for tried in reversed(recent) if tried.failed and tried.status != "skipped"]
    for place in range(max(NEAR_MISSES, FAILURES)):
        for tried in missed[:NEAR_MISSES][place : place + 1]:
            yield _shown(folder, tried, f"A near miss, at {number(history.score(tried.number))}")
        for tried in failed[:FAILURES][place : place + 1]:
            shown = _shown(folder, tried, "A failure")
            yield f"{shown}\n\n{tried.reason}\n\n{_logs(folder, tried.number, DIFF_CHARS // 2)}".rstrip()


def _shown(folder: HistoryFolder, tried: Try, title: str) -> str:
    diff = folder.folder_of(tried.number) / "diff.patch"
    edit = fenced(clip(diff.read_text(encoding="utf-8"), DIFF_CHARS)) if diff.exists() else ""
    return f"## {title}: try {tried.number}, from {tried.parent}\n\n{tried.description}\n\n{edit}".rstrip()


def _logs(folder: HistoryFolder, tried: int, room: int) -> str:
    logs = sorted(folder.folder_of(tried).glob("*.log"))
    texts = {log.stem: clip(log.read_text(encoding="utf-8"), room // len(logs)) for log in logs}
    return "\n\n".join(f"`{step}`:\n\n{fenced(text)}" for step, text in texts.items())
