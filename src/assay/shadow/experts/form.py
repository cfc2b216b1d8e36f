"""The experts' form: one file that holds the paper too, to send by e-mail or to serve on this machine."""

import asyncio
import base64
import json
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from aiohttp import web

from assay.core.ledger import STATE, Ledger
from assay.errors import AssayError, BadInput
from assay.pages.frame import render
from assay.pages.serving import serving
from assay.shadow.experts import review
from assay.shadow.record import StudyRecord
from assay.shadow.scales import SCALES


def papers(folder: Path) -> dict[str, dict[str, Any]]:
    """By their codes, in whose order nothing shows which arm wrote which."""
    with Ledger(folder, kind="shadow") as ledger:
        ends = [
            (each, each.end) for each in StudyRecord(ledger).courses.values() if each.end and each.end.paper
        ]
        found = {
            str(end.paper): {"run": course.name, "code": end.paper, "venue": course.study.rules.venue}
            | {"pdf": base64.b64encode(ledger.attachment(end.event_id, "paper.pdf")).decode()}
            for course, end in ends
        }
    if not found:
        raise BadInput(f"{folder}: no run has ended with a paper yet; see `assay shadow status`")
    return dict(sorted(found.items()))


def page(paper: dict[str, Any], served: bool = False, draft: object = None) -> str:
    return render(
        __package__,
        "form.html",
        paper=paper,
        scales=SCALES,
        texts=review.TEXTS,
        required=review.REQUIRED_TEXTS,
        longest=review.LONGEST,
        served=served,
        draft=draft,
        nonce=secrets.token_urlsafe(16),
    )


def write_forms(folder: Path, out: Path) -> dict[str, Path]:
    """Each run's file."""
    written = {}
    for code, paper in papers(folder).items():
        out.mkdir(parents=True, exist_ok=True)
        written[paper["run"]] = out / f"review-{code}.html"
        written[paper["run"]].write_text(page(paper), encoding="utf-8")
    return written


class _Forms:
    """A draft is kept here too: the browser's own is lost with the port."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._papers = papers(folder)
        self._drafts = folder / STATE / "drafts"
        self._drafts.mkdir(exist_ok=True)

    def _draft(self, request: web.Request) -> Path:
        code = request.match_info["code"]
        if code not in self._papers:
            raise web.HTTPNotFound(text="There is no such paper.")
        return self._drafts / f"{code}.json"

    async def index(self, request: web.Request) -> web.Response:
        return web.Response(
            text=render(__package__, "papers.html", codes=self._papers), content_type="text/html"
        )

    async def form(self, request: web.Request) -> web.Response:
        path = self._draft(request)
        draft = json.loads(path.read_text()) if path.exists() else None
        return web.Response(text=page(self._papers[path.stem], True, draft), content_type="text/html")

    async def keep(self, request: web.Request) -> web.Response:
        path = self._draft(request)
        try:
            text = json.dumps(review.parse((await request.read()).decode(errors="replace"), "The draft"))
        except BadInput as error:
            raise web.HTTPBadRequest(text=str(error)) from None
        path.with_suffix(".part").write_text(text)
        path.with_suffix(".part").replace(path)
        return web.Response(text="Kept.")

    async def submit(self, request: web.Request) -> web.Response:
        path = self._draft(request)
        text = (await request.read()).decode(errors="replace")
        try:
            await asyncio.to_thread(self._record, text, path.stem)
        except AssayError as error:
            raise web.HTTPBadRequest(text=str(error)) from None
        path.unlink(missing_ok=True)
        return web.Response(text="Your review is recorded. Thank you.")

    def _record(self, text: str, code: str) -> None:
        with Ledger(self._folder, kind="shadow") as ledger:
            record = StudyRecord(ledger)
        fields = review.parse(text, "The review") | {"paper": code}
        if review.add(self._folder, *review.checked(fields, record, "The review")):
            # No report shows what a reviewer tells the organisers alone, so they get the file, as by e-mail.
            kept = self._folder / STATE / "reviews"
            kept.mkdir(exist_ok=True)
            (kept / f"review-{code}-{secrets.token_hex(3)}.json").write_text(json.dumps(fields, indent=1))


@contextmanager
def serve_forms(folder: Path, port: int = 0) -> Iterator[str]:
    forms = _Forms(folder)
    routes = [web.get("/", forms.index), web.get("/{code}", forms.form)]
    with serving(
        [*routes, web.put("/{code}", forms.keep), web.post("/{code}", forms.submit)], port
    ) as address:
        yield address
