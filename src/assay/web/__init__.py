"""`assay view`: any job's report, live, with the pages and decisions that need a server."""

import asyncio
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from importlib.resources import files
from pathlib import Path

from aiohttp import web
from aiohttp.typedefs import Handler

from assay import jobs
from assay.core.ledger import Ledger
from assay.errors import AssayError, BadInput
from assay.pages import frame
from assay.pages.serving import serving

Fields = Mapping[str, str]


@contextmanager
def viewing(folder: Path, port: int = 0) -> Iterator[str]:
    """Gives the address. The job need not have begun."""
    kind = jobs.kind_of(folder)
    jobs.reporter(kind)  # loads its chart library before the first request
    script = files(__name__).joinpath("live.js").read_text()
    one_at_a_time = asyncio.Lock()  # charts are not drawn safely in two threads

    def route(answer: Callable[[Path, Fields], str | None]) -> Handler:
        async def handle(request: web.Request) -> web.Response:
            given = await request.post() if request.method == "POST" else request.query
            async with one_at_a_time:
                return await asyncio.to_thread(
                    _respond, answer, folder, {k: str(v) for k, v in given.items()}
                )

        return handle

    async def send_script(_: web.Request) -> web.Response:
        return web.Response(text=script, content_type="text/javascript")

    async def send_pulse(_: web.Request) -> web.Response:
        return web.Response(text=await asyncio.to_thread(pulse, folder))

    routes = [web.get("/", route(_front)), web.get("/live.js", send_script), web.get("/pulse", send_pulse)]
    if kind == "loop":
        routes += [web.get("/try", route(_try)), web.get("/tries", route(_tries))]
    if kind == "audit":
        routes += [web.post("/approve", route(_approve)), web.post("/reject", route(_reject))]
    with serving(routes, port) as address:
        yield address


def _respond(answer: Callable[[Path, Fields], str | None], folder: Path, fields: Fields) -> web.Response:
    """An answer of None is a change made, after which the front page is shown."""
    with frame.live(pulse(folder)):
        try:
            page = answer(folder, fields)
            status = 200
        except AssayError as error:
            waiting = answer is _front
            page = frame.render(__name__, "notice.html", message=str(error), waiting=waiting)
            status = 200 if waiting else 400 if isinstance(error, BadInput) else 409
    if page is None:
        return web.Response(status=303, headers={"Location": "./"})
    return web.Response(
        body=page.encode(errors="replace"), status=status, content_type="text/html", charset="utf-8"
    )


def _front(folder: Path, _: Fields) -> str:
    return jobs.page(folder)


def _try(folder: Path, fields: Fields) -> str:
    from assay.loop.report.tries import try_page

    return try_page(folder, _number(fields, "n"))


def _tries(folder: Path, fields: Fields) -> str:
    from assay.loop.report.tries import tries_page

    return tries_page(folder, _number(fields, "from"))


def _approve(root: Path, fields: Fields) -> None:
    from assay.audit.decisions import approve_claim

    approve_claim(_audit(root, fields), _number(fields, "claim"), fields.get("digest", ""))


def _reject(root: Path, fields: Fields) -> None:
    from assay.audit.decisions import retract

    claim = _number(fields, "claim")
    registration = _number(fields, "registration")
    retract(_audit(root, fields), claim, fields.get("reason", ""), registration)


def _audit(root: Path, fields: Fields) -> Path:
    from assay.audit.batch import find_audits

    for folder in find_audits(root):
        if str(folder.relative_to(root)) == fields.get("audit"):
            return folder
    raise BadInput("that audit is not in this folder")


def _number(fields: Fields, name: str) -> int:
    text = fields.get(name, "")
    if not (text.isascii() and text.isdigit() and len(text) < 12):
        raise BadInput(f"`{name}` should be a number")
    return int(text)


def pulse(folder: Path) -> str:
    folders = [folder]
    with suppress(AssayError):  # the page says what is wrong
        if jobs.kind_of(folder) == "audit":
            from assay.audit.batch import find_audits

            folders = find_audits(folder)
    return str(zlib.crc32(repr(list(map(_progress, folders))).encode()))


def _progress(folder: Path) -> tuple[int, bool] | None:
    with suppress(AssayError), Ledger(folder) as ledger:
        return ledger.latest, ledger.in_use
    return None
