"""Taking secrets and control characters out of every text, before anything cuts one in two."""

import re
from dataclasses import replace

from assay.audit.logbook.content import ClaimEntry, Exhibit, Logbook, LoggedRun, clean
from assay.errors import AssayError
from assay.text.words import one_line

LONGEST_TITLE = 300


def cleaned(book: Logbook) -> Logbook:
    numbers = [entry.number for entry in book.entries]
    if len(set(numbers)) < len(numbers) or min(numbers, default=1) < 1:
        raise AssayError("a logbook's claims are numbered from 1, each once")
    return Logbook(
        one_line(clean(book.title), LONGEST_TITLE) or "Untitled paper",
        _identifier(book.paper_id),
        _identifier(book.arxiv_id),
        [_entry(entry) for entry in sorted(book.entries, key=lambda entry: entry.number)],
        [(clean(row), clean(here), clean(full)) for row, here, full in book.scope],
        [clean(link).strip() for link in book.links if link.strip()],
        book.at,
    )


def _identifier(text: str | None) -> str | None:
    return clean(re.sub(r"[^A-Za-z0-9._/-]", "", clean(text or "")))[:60] or None


def _entry(entry: ClaimEntry) -> ClaimEntry:
    return replace(
        entry,
        claim=clean(entry.claim),
        reason=clean(entry.reason),
        exhibits=[
            Exhibit(clean(each.title), clean(each.text), clean(each.language))
            for each in entry.exhibits
            if each.text.strip()
        ],
        table=[[clean(text) for text in row] for row in entry.table],
        runs=[_run(run) for run in entry.runs],
        history=[clean(text) for text in entry.history],
    )


def _run(run: LoggedRun) -> LoggedRun:
    return replace(
        run,
        title=clean(run.title),
        command=clean(run.command),
        scripts={clean(name): clean(text) for name, text in sorted(run.scripts.items())},
        output=clean(run.output),
    )
