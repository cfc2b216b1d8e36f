"""The Markdown pages, which are all that the contest's judge reads."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath

from assay.audit.logbook.content import ClaimEntry, Logbook, LoggedRun, clean
from assay.audit.logbook.writing import markdown
from assay.audit.logbook.writing.fitting import Excerpt, caption
from assay.audit.logbook.writing.markdown import MarkdownCell, fence, field_of_row, line, quoted, table
from assay.audit.verdicts import POINTS
from assay.text.words import count, duration

SCOPE_HEADER = ("", "This run", "A full replication")
_URL = re.compile(r"https?://[\w.~:/?#@!$&+,;=%-]+", re.ASCII)
_SUFFIXES = {".py": "python", ".sh": "bash", ".r": "r", ".jl": "julia", ".toml": "toml", ".json": "json"}


def tally(book: Logbook) -> str:
    counts = Counter(entry.verdict for entry in book.entries)
    points = sum(POINTS[entry.verdict] for entry in book.entries)
    return (
        f"{count(len(book.entries), 'claim')}: {', '.join(f'{counts[word]} {word}' for word in POINTS)}. "
        f"That makes {points} of {max(POINTS.values()) * len(book.entries)} points."
    )


def links(book: Logbook) -> list[tuple[str, bool]]:
    """Each link, and whether it is a web address that is safe to follow."""
    paper = [f"https://openreview.net/forum?id={book.paper_id}"] if book.paper_id else []
    if book.arxiv_id:
        paper.append(f"https://arxiv.org/abs/{book.arxiv_id}")
    return [(link, bool(_URL.fullmatch(link))) for link in dict.fromkeys([*paper, *book.links])]


def ending(run: LoggedRun) -> str:
    return f"{'stopped' if run.exit_code is None else f'exit {run.exit_code}'} · {duration(run.seconds)}"


def index(title: str, pages: dict[str, str]) -> str:
    rows = [[f"[{name}](#/{slug})"] for slug, name in pages.items()]
    return f"# {title}\n\n## Pages\n\n{table(['Page'], rows)}\n"


def summary(book: Logbook, poster: str, time: str) -> list[MarkdownCell]:
    pinned = {"pinned": True, "pinned_at": time}
    rows = [[str(entry.number), entry.verdict, field_of_row(entry.claim, 80)] for entry in book.entries]
    blocks = [tally(book), table(["Claim", "Verdict", "Begins"], rows)]
    if book.scope:
        scope = [[field_of_row(text, 500) for text in row] for row in book.scope]
        blocks += ["## Scope and cost", table(SCOPE_HEADER, scope)]
    return [
        MarkdownCell("markdown", "Executive summary", blocks, pinned),
        MarkdownCell("figure", "Reproduction poster", [poster], pinned | {"poster": True}),
    ]


def conclusion(book: Logbook) -> list[MarkdownCell]:
    blocks = [tally(book), "Each claim's page gives the reason for its verdict, and the evidence."]
    addresses = links(book)
    if addresses:
        blocks += ["## Links", *(quoted(link) for link, _ in addresses)]
    return [MarkdownCell("markdown", "Conclusion", blocks)]


def claim(excerpt: Excerpt) -> list[MarkdownCell]:
    """The judge sees no cell's title, so each body names itself."""
    entry = excerpt.entry
    opening = [quoted(entry.claim), f"**Verdict: {entry.verdict}**"]
    if entry.reason.strip():
        opening.append(f"Reason: {line(entry.reason)}")
    if excerpt.note:
        opening.append(f"({excerpt.note} There is more in index.html.)")
    cells = [MarkdownCell("markdown", "Claim and verdict", opening)]
    evidence = list(_evidence(entry))
    if evidence:
        cells.append(MarkdownCell("markdown", "Evidence", ["## Evidence", *evidence]))
    cells += _runs(entry.runs)
    if entry.history:
        history = "\n".join(f"- {line(text)}" for text in entry.history)
        cells.append(MarkdownCell("markdown", "History", ["## History", history]))
    return cells


def _evidence(entry: ClaimEntry) -> Iterator[str]:
    if entry.table:
        header, *rows = [[field_of_row(text) for text in row] for row in entry.table]
        yield table(header, rows)
    for exhibit in entry.exhibits:
        yield f"Exhibit: {line(caption(exhibit.title))}"
        yield (
            fence(markdown.language(exhibit.language), exhibit.text)
            if exhibit.language
            else quoted(exhibit.text)
        )


def _runs(runs: Sequence[LoggedRun]) -> Iterator[MarkdownCell]:
    for run, scripts in with_new_scripts(runs):
        blocks = [f"Run: {line(caption(run.title))}", fence("bash", run.command, "$ "), ending(run)]
        for path, text in scripts.items():
            name = clean(re.sub(r"[^\w./-]", "_", path)[-100:]) or "script"
            language = _SUFFIXES.get(PurePosixPath(name).suffix.lower(), "text")
            as_above = f"The script {line(name)} is as above."
            blocks.append(as_above if text is None else fence(f"{language} title={name}", text))
        facts = {
            "command": ["sh", "-c", run.command],
            "exit_code": run.exit_code,
            "duration_s": round(run.seconds, 3),
        }
        yield MarkdownCell("code", caption(run.title), [*blocks, fence("output", run.output)], facts)


def with_new_scripts(runs: Sequence[LoggedRun]) -> Iterator[tuple[LoggedRun, dict[str, str | None]]]:
    """One script usually serves every seed. None stands for one that is as it was last shown."""
    shown: dict[str, str] = {}
    for run in runs:
        yield run, {path: None if shown.get(path) == text else text for path, text in run.scripts.items()}
        shown |= run.scripts
