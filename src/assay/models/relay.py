"""Carrying one call to the provider and its reply back, with bounded retries."""

import asyncio
import random
import re
from collections.abc import AsyncIterator, Mapping
from contextlib import suppress
from urllib.request import getproxies, proxy_bypass

import aiohttp
from aiohttp import web

from assay.errors import AssayError
from assay.models.endpoint import Endpoint
from assay.models.meter import Meter, explain
from assay.models.request import MESSAGES
from assay.models.ticket import Ticket, Unavailable
from assay.models.till import Hold, Quote, Till
from assay.secrets import MASK, SHORTEST

ATTEMPTS = 6
FIRST_PAUSE, LONGEST_PAUSE = 0.5, 60.0
SILENCE = 1800  # seconds; a reply that is not streamed comes only once the model has finished
_PASSED_ON = (
    *("accept", "user-agent", "anthropic-version", "anthropic-beta", "openai-beta"),
    *("x-app", "originator", "session-id", "thread-id", "x-codex-beta-features"),
    "x-openai-internal-codex-responses-lite",
)
_OPENAI_MODEL = re.compile(r"(gpt-|o)\d")
_NO_CREDIT = (b"insufficient_quota", b"credit balance is too low")
_TIMED_OUT_UPSTREAM = (504, 524)  # a proxy gave up, but the model may have gone on


class Passing(Exception):
    """A failure that another attempt may not meet."""

    def __init__(self, cause: str, pause: float | None = None) -> None:
        super().__init__(cause)
        self.pause = pause


class Relay:
    def __init__(self, endpoint: Endpoint, till: Till) -> None:
        self._endpoint, self._till = endpoint, till
        # A kept connection that the server has closed would look like a cut call, and be charged as one.
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, force_close=True),
            timeout=aiohttp.ClientTimeout(sock_connect=20, sock_read=SILENCE),
            cookie_jar=aiohttp.DummyCookieJar(),
            proxy=_proxy(endpoint),
        )

    async def close(self) -> None:
        await self._session.close()

    async def carry(self, caller: web.Request, ticket: Ticket, quote: Quote) -> web.StreamResponse:
        for attempt in range(ATTEMPTS):
            if (hold := await self._wait_for_funds(caller, quote)) is None:
                return web.Response(status=499)
            try:
                return await self._attempt(caller, ticket, hold)
            except Passing as failure:
                ticket.trouble = f"{self._endpoint.host}: {failure}"
                pause = FIRST_PAUSE * 2**attempt if failure.pause is None else failure.pause
            if attempt + 1 < ATTEMPTS:
                await asyncio.sleep(min(pause, LONGEST_PAUSE) * random.uniform(1, 1.25))
        raise Unavailable(f"{ticket.trouble}, {ATTEMPTS} times")

    async def _wait_for_funds(self, caller: web.Request, quote: Quote) -> Hold | None:
        """None if the caller goes first. It polls, since other threads share the wallet."""
        while caller.transport:
            if hold := self._till.hold(quote):
                return hold
            await asyncio.sleep(0.02)
        return None

    async def _attempt(self, caller: web.Request, ticket: Ticket, hold: Hold) -> web.StreamResponse:
        """Settles before the caller has the end of its reply, so that it finds its cost on record."""
        meter, error, billed = Meter(hold.quote.request.api), "the call was abandoned", True
        try:
            async with await self._post(caller, hold) as reply:
                if reply.status >= 300:
                    billed = reply.status in _TIMED_OUT_UPSTREAM
                    body = self._masked(await reply.read())
                    error = f"status {reply.status}: {explain(body)}"
                    self._raise_for(reply, body, error)
                    return web.Response(status=reply.status, body=body, content_type=reply.content_type)
                if reply.content_type != "text/event-stream":
                    meter.read_whole(body := self._masked(await reply.read()))
                    if error := meter.error or ("" if meter.ended else "the reply was not JSON"):
                        raise Passing(error)
                    ticket.trouble, ticket.cuts = "", 0
                    return web.Response(body=body, content_type="application/json")
                stream = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
                rest = bytearray()
                async for lines in self._lines(reply, meter):
                    if meter.ended or ticket.whole_replies:
                        rest += lines
                    else:
                        await _write(caller, stream, lines)
                error = meter.error or ("" if meter.ended else "the stream was cut")
        except (aiohttp.ClientError, TimeoutError) as failure:
            unsent = isinstance(failure, aiohttp.ClientConnectorError | aiohttp.ConnectionTimeoutError)
            billed &= not unsent and not isinstance(failure, aiohttp.ClientHttpProxyError)
            error = self._masked((str(failure) or "no reply in time").encode()).decode()
            raise Passing(error) from None
        finally:
            self._till.settle(hold, meter, error, billed)
        if error and not stream.prepared:
            raise Passing(error)
        # Part of a stream cannot be taken back, so asking again is up to the caller.
        ticket.trouble, ticket.cuts = (
            (f"{self._endpoint.host}: {error}", ticket.cuts + 1) if error else ("", 0)
        )
        if ticket.cuts >= ATTEMPTS:
            ticket.halt = Unavailable(f"{ticket.trouble}, {ATTEMPTS} times")
        await _write(caller, stream, bytes(rest))
        if not meter.ended and caller.transport:
            caller.transport.close()
        return stream

    async def _post(self, caller: web.Request, hold: Hold) -> aiohttp.ClientResponse:
        endpoint, request = self._endpoint, hold.quote.request
        headers = {name: caller.headers[name] for name in _PASSED_ON if name in caller.headers}
        headers["content-type"] = "application/json"
        if endpoint.key and endpoint.provider == "anthropic" and request.api == MESSAGES:
            headers["x-api-key"] = endpoint.key
        elif endpoint.key:
            headers["authorization"] = f"Bearer {endpoint.key}"
        for_openai = endpoint.provider == "openai" and (
            endpoint.official or _OPENAI_MODEL.match(request.model)
        )
        return await self._session.post(
            f"{endpoint.url}/{request.api}",
            params={"beta": "true"} if caller.query.get("beta") == "true" else None,
            data=request.encode(hold.output_limit, bool(for_openai)),
            headers=headers,
            allow_redirects=False,
        )

    async def _lines(self, reply: aiohttp.ClientResponse, meter: Meter) -> AsyncIterator[bytes]:
        """Whole lines as they come, metered, up to the last event or to where the stream was cut."""
        pending = b""
        with suppress(aiohttp.ClientError, TimeoutError):
            while not meter.ended:
                chunk = await reply.content.readany()
                lines, newline, pending = (pending + (chunk or b"\n")).rpartition(b"\n")
                meter.read_events(lines := self._masked(lines + newline))
                if not chunk:
                    meter.read_end()
                    if not meter.ended:
                        return
                # The blank line that completes the last event may not have come yet.
                yield lines.rstrip() + b"\n\n" if meter.ended else lines

    def _raise_for(self, reply: aiohttp.ClientResponse, body: bytes, error: str) -> None:
        """Returns only if the fault lies in this one request, for the caller to hear of."""
        status, said = reply.status, f"{self._endpoint.host} answered with {error}"
        if status in (401, 403):
            verb = "check" if self._endpoint.key else "set"
            raise AssayError(f"{said}; {verb} the key in {self._endpoint.key_variable}")
        if status == 402 or any(sign in body for sign in _NO_CREDIT):
            raise AssayError(f"{said}; add credit to the account")
        if status < 400:
            raise AssayError(f"{said}; redirects are not followed, so put the final address in `base_url`")
        if status in (404, 405):
            raise AssayError(f"{said}; check `model` and `base_url`")
        if status in (408, 409, 429) or status >= 500:
            raise Passing(error, _asked_pause(reply.headers))

    def _masked(self, text: bytes) -> bytes:
        key = self._endpoint.key
        return text.replace(key.encode(), MASK.encode()) if len(key) >= SHORTEST else text


async def _write(caller: web.Request, stream: web.StreamResponse, data: bytes) -> None:
    """A caller that has gone is no reason to stop reading: the usage comes last."""
    if data and caller.transport:
        with suppress(ConnectionError):
            await stream.prepare(caller)
            await stream.write(data)


def _asked_pause(headers: Mapping[str, str]) -> float | None:
    try:
        return max(0.0, float(headers["Retry-After"]))
    except (KeyError, ValueError):
        return None


def _proxy(endpoint: Endpoint) -> str | None:
    local = endpoint.host.startswith(("127.", "localhost", "[::1]"))
    return None if local or proxy_bypass(endpoint.host) else getproxies().get(endpoint.url.partition(":")[0])
