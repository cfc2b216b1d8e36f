"""Serving pages on loopback, to the one browser that was given the address."""

import asyncio
import secrets
import socket
import threading
from collections.abc import Iterable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager

from aiohttp import web
from aiohttp.typedefs import Handler, Middleware

from assay.errors import BadInput

LARGEST_REQUEST = 2**20
LOOPBACK = ("127.0.0.1", "localhost")
HEADERS = {
    "Cache-Control": "no-store",
    "Referrer-Policy": "same-origin",  # the address holds the token
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}


@contextmanager
def serving(routes: Iterable[web.RouteDef], port: int = 0) -> Iterator[str]:
    """Serves from a thread of its own, and gives the address of the route "/".

    The token is the first part of every path, so pages link to each other by relative addresses.
    A cookie would also go to every other server on this machine.
    """
    token = secrets.token_urlsafe(24)
    app = web.Application(middlewares=[_guard(token)], client_max_size=LARGEST_REQUEST)
    app.add_routes(
        web.route(route.method, f"/{{token}}{route.path}", route.handler, **route.kwargs) for route in routes
    )
    app.on_response_prepare.append(_add_headers)
    try:
        listener = socket.create_server((LOOPBACK[0], port))
    except OSError as error:
        raise BadInput(f"cannot listen on port {port} ({error.strerror}); choose another") from None
    address = f"http://{LOOPBACK[0]}:{listener.getsockname()[1]}/{token}/"
    over = Future[None]()
    thread = threading.Thread(target=asyncio.run, args=[_serve(app, listener, over)], daemon=True)
    thread.start()
    try:
        yield address
    finally:
        over.set_result(None)
        thread.join()


async def _serve(app: web.Application, listener: socket.socket, over: Future[None]) -> None:
    await (runner := web.AppRunner(app, access_log=None, shutdown_timeout=0.1)).setup()
    await web.SockSite(runner, listener).start()
    await asyncio.wrap_future(over)
    await runner.cleanup()


def _guard(token: str) -> Middleware:
    @web.middleware
    async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
        # Any port will do, as `ssh -L` changes it. Another name is a site that points its DNS here.
        host = request.headers.get("Host", "")
        if host.partition(":")[0].lower() not in LOOPBACK:
            raise web.HTTPForbidden(text="This server answers only as 127.0.0.1 or localhost.")
        if request.headers.get("Origin", f"http://{host}") != f"http://{host}":
            raise web.HTTPForbidden(text="This server takes no requests from other sites.")
        if not secrets.compare_digest(ascii(request.path[1:].partition("/")[0]), ascii(token)):
            raise web.HTTPForbidden(text="Open the whole address that Assay printed.")
        return await handler(request)

    return guard


async def _add_headers(request: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(HEADERS)
