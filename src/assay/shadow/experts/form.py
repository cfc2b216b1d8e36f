"""The experts' form: one file that holds the paper too, to send by e-mail or to serve on this machine."""

import asyncio
import base64
import hashlib
import json
import secrets
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from aiohttp import web

from assay.core.ledger import STATE, Ledger
from assay.errors import AssayError, BadInput
from assay.pages.frame import render
from assay.pages.serving import serving
from assay.shadow.experts import review
from assay.shadow.inbox import post
from assay.shadow.record import StudyRecord
from assay.shadow.scales import SCALES

COOKIE, COOKIE_SECONDS = "assay-reviewer", 365 * 86400
CONFLICT = "Not recorded: another review has come from this browser. Say whether this one replaces it."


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
    """A draft is kept here too, since the browser's own is lost with the port. It belongs to the browser whose
    cookie names it: a cookie outlasts the port, and is of no use without the address's token."""

    def __init__(self, folder: Path, on_review: Callable[[], None]) -> None:
        self._folder = folder
        self._on_review = on_review
        self._papers = papers(folder)
        self._drafts = folder / STATE / "drafts"
        self._drafts.mkdir(exist_ok=True)
        self._recording = threading.Lock()

    def _code(self, request: web.Request) -> str:
        code = request.match_info["code"]
        if code not in self._papers:
            raise web.HTTPNotFound(text="There is no such paper.")
        return code

    def _draft(self, code: str, writer: str) -> Path:
        return self._drafts / f"{code}-{hashlib.sha256(ascii(writer).encode()).hexdigest()[:32]}.json"

    async def index(self, request: web.Request) -> web.Response:
        return web.Response(
            text=render(__package__, "papers.html", codes=self._papers), content_type="text/html"
        )

    async def form(self, request: web.Request) -> web.Response:
        code = self._code(request)
        writer = request.cookies.get(COOKIE) or secrets.token_hex(16)
        path = self._draft(code, writer)
        draft = json.loads(path.read_text()) if path.exists() else None
        response = web.Response(text=page(self._papers[code], True, draft), content_type="text/html")
        response.set_cookie(COOKIE, writer, max_age=COOKIE_SECONDS, httponly=True, samesite="Lax")
        return response

    async def keep(self, request: web.Request) -> web.Response:
        code = self._code(request)
        if not request.cookies.get(COOKIE):
            raise web.HTTPBadRequest(text="Without cookies, your draft lasts only as long as this address.")
        path = self._draft(code, request.cookies[COOKIE])
        try:
            text = json.dumps(review.parse((await request.read()).decode(errors="replace"), "The draft"))
        except BadInput as error:
            raise web.HTTPBadRequest(text=str(error)) from None
        path.with_suffix(".part").write_text(text)
        path.with_suffix(".part").replace(path)
        return web.Response(text="Kept.")

    async def submit(self, request: web.Request) -> web.Response:
        code = self._code(request)
        text = (await request.read()).decode(errors="replace")
        try:
            receipt = await asyncio.to_thread(self._record, text, code)
        except review.ReviewConflict:
            raise web.HTTPConflict(text=CONFLICT) from None
        except AssayError as error:
            raise web.HTTPBadRequest(text=str(error)) from None
        place = " in place of your earlier one" if receipt.replaces else ""
        return web.Response(text=f"Your review is recorded{place}. Thank you.")

    def _record(self, text: str, code: str) -> review.Receipt:
        fields = review.parse(text, "The review") | {"paper": code}
        with self._recording:
            with Ledger(self._folder, kind="shadow") as ledger:
                record = StudyRecord(ledger)
            receipt = review.admit(*review.checked(fields, record, "The review"), "The review")
            if receipt.is_new:
                post(self._folder, receipt.review)
                # No report shows what a reviewer tells the organisers alone, so they get the file, as by e-mail.
                kept = self._folder / STATE / "reviews"
                kept.mkdir(exist_ok=True)
                (kept / f"review-{code}-{secrets.token_hex(3)}.json").write_text(json.dumps(fields, indent=1))
                self._on_review()
        return receipt


@contextmanager
def serve_forms(folder: Path, port: int = 0, on_review: Callable[[], None] = lambda: None) -> Iterator[str]:
    forms = _Forms(folder, on_review)
    routes = [web.get("/", forms.index), web.get("/{code}", forms.form)]
    with serving(
        [*routes, web.put("/{code}", forms.keep), web.post("/{code}", forms.submit)], port
    ) as address:
        yield address
