"""The viewer's routes: pages that are drawn live, and actions whose outcome the next page confirms."""

import asyncio
import secrets
import time
import zlib
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from aiohttp import web

from assay import jobs
from assay.core.ledger import Ledger
from assay.errors import AssayError, BadInput
from assay.pages import frame


@dataclass(frozen=True)
class FormFields:
    """Of a query or a form."""

    given: Mapping[str, str]

    def text(self, name: str) -> str:
        return self.given.get(name, "")

    def number(self, name: str) -> int:
        text = self.text(name)
        if not (text.isascii() and text.isdigit() and len(text) < 12):
            raise BadInput(f"`{name}` should be a number")
        return int(text)


Answer = Callable[[Path, FormFields], str]


class ViewerSite:
    def __init__(self, folder: Path, kind: str) -> None:
        self._folder = folder
        self._kind = kind
        self._pages: dict[str, str] = {}
        self._said: dict[str, str] = {}  # by a key, so that no address can put words on a page
        self._one_at_a_time = asyncio.Lock()  # charts are not drawn safely in two threads
        self.routes = [web.get("/pulse", self._send_pulse)]

    def page(self, path: str, draw: Answer, label: str = "", content_type: str = "text/html") -> None:
        """With a `label`, every page links to it."""
        if label:
            self._pages[label] = path or "./"

        def respond(fields: FormFields) -> web.Response:
            return _response(draw(self._folder, fields), content_type=content_type)

        self.routes.append(web.get(f"/{path}", self._handler(respond)))

    def action(self, path: str, act: Answer) -> None:
        """`act` returns what the front page then says."""

        def respond(fields: FormFields) -> web.Response:
            began = time.time()
            key = secrets.token_hex(4)
            self._said[key] = act(self._folder, fields)
            jobs.update_reports(self._folder, began - 1)
            return web.Response(status=303, headers={"Location": f"./?said={key}"})

        self.routes.append(web.post(f"/{path}", self._handler(respond)))

    def file(self, path: str, package: str, name: str) -> None:
        """One that an installed package holds. The package is not loaded."""
        spec = find_spec(package)
        assert spec
        assert spec.origin
        file = Path(spec.origin).parent / name

        async def send(_: web.Request) -> web.FileResponse:
            return web.FileResponse(file)

        self.routes.append(web.get(f"/{path}", send))

    def _handler(
        self, respond: Callable[[FormFields], web.Response]
    ) -> Callable[[web.Request], Awaitable[web.Response]]:
        async def handle(request: web.Request) -> web.Response:
            given = await request.post() if request.method == "POST" else request.query
            fields = FormFields({name: str(value) for name, value in given.items()})
            here = request.path.split("/", 2)[2] or "./"
            async with self._one_at_a_time:
                return await asyncio.to_thread(self._live, respond, fields, here)

        return handle

    def _live(
        self, respond: Callable[[FormFields], web.Response], fields: FormFields, here: str
    ) -> web.Response:
        pulse, is_running = self._pulse()
        name = self._folder.resolve().name
        said = self._said.get(fields.text("said"), "")
        with frame.live(
            frame.Viewer(pulse, name, self._pages, here, said, is_running, self._kind != "bench")
        ):
            try:
                return respond(fields)
            except AssayError as error:
                waiting = here == "./"
                page = frame.render(__package__, "notice.html", message=str(error), waiting=waiting)
                return _response(page, 200 if waiting else 400 if isinstance(error, BadInput) else 409)

    async def _send_pulse(self, _: web.Request) -> web.Response:
        return web.Response(text=(await asyncio.to_thread(self._pulse))[0])

    def _pulse(self) -> tuple[str, bool]:
        """A mark that changes whenever the job does, and whether it runs."""
        folders = [self._folder]
        with suppress(AssayError):  # the page says what is wrong
            folders = jobs.folders_of(self._folder)
        states = list(map(_progress, folders))
        return str(zlib.crc32(repr(states).encode())), any(is_running for _, is_running in states)


def _progress(folder: Path) -> tuple[int, bool]:
    with suppress(AssayError), Ledger(folder) as ledger:
        return ledger.latest, ledger.in_use
    return 0, False


def _response(text: str, status: int = 200, content_type: str = "text/html") -> web.Response:
    return web.Response(
        body=text.encode(errors="replace"), status=status, content_type=content_type, charset="utf-8"
    )
