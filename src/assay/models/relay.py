"""Carrying one call to the provider and its reply back, with bounded retries."""

import asyncio
import json
import random
import re
import time
from collections.abc import AsyncIterator, Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from urllib.request import getproxies, proxy_bypass

import aiohttp
from aiohttp import web

from assay.errors import Denied, Unavailable
from assay.models.endpoint import Endpoint
from assay.models.faults import ProviderError, classify
from assay.models.meter import Meter
from assay.models.request import MESSAGES
from assay.models.ticket import Ticket
from assay.models.till import Hold, Quote, Till
from assay.secrets import MASK, SHORTEST

ATTEMPTS = 6
FIRST_PAUSE, LONGEST_PAUSE = 0.5, 20.0
SILENCE = 1800  # seconds; a reply that is not streamed comes only once the model has finished
_PASSED_ON = (
    *("accept", "user-agent", "anthropic-version", "anthropic-beta", "openai-beta"),
    *("x-app", "originator", "session-id", "thread-id", "x-codex-beta-features"),
    "x-openai-internal-codex-responses-lite",
)
_OPENAI_MODEL = re.compile(r"(gpt-|o)\d")
_TIMED_OUT_UPSTREAM = (504, 524)  # a proxy gave up, but the model may have gone on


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
        failures = 0
        answers = ticket.answers
        try:
            while hold := await self._wait_for_funds(caller, ticket, quote):
                try:
                    return await self._attempt(caller, ticket, hold)
                except Unavailable as fault:
                    ticket.note_failure(quote, str(fault))
                    # While its other calls are answered, a caller is only being slowed down.
                    if ticket.answers > answers:
                        answers = ticket.answers
                        failures = min(failures, ATTEMPTS - 2)
                    failures += 1
                    until = _next_attempt(ticket, fault, failures)
                while time.time() < until and caller.transport:
                    await asyncio.sleep(min(until - time.time(), 0.5))
        finally:
            ticket.note_end(quote)
        return web.Response(status=499)

    async def _wait_for_funds(self, caller: web.Request, ticket: Ticket, quote: Quote) -> Hold | None:
        """None if the caller goes first. It polls, since other threads share the wallet."""
        while caller.transport:
            if ticket.halt:
                raise ticket.halt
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
                    said = ProviderError.read(
                        body.decode(errors="replace"), reply.status, _retry_at(reply.headers)
                    )
                    error = f"status {reply.status}: {said.message}"
                    if fault := self._classify(said, error):
                        raise fault
                    ticket.note_recovery(hold.quote)
                    return web.Response(status=reply.status, body=body, content_type=reply.content_type)
                ticket.note_recovery(hold.quote)
                stream = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
                rest = bytearray()
                if reply.content_type == "text/event-stream":
                    async for lines in self._lines(reply, meter):
                        if meter.ended or ticket.whole_replies:
                            rest += lines
                        else:
                            await _write(caller, stream, lines)
                    error = "" if meter.ended else "a stream that was cut"
                else:
                    stream.content_type = "application/json"
                    rest += self._masked(await reply.read())
                    meter.read_whole(bytes(rest))
                    error = "" if meter.ended else "a reply that was not JSON"
                if meter.error:
                    error = f"an error: {meter.error.message}"
        except (aiohttp.ClientError, TimeoutError) as failure:
            unsent = isinstance(failure, aiohttp.ClientConnectorError | aiohttp.ConnectionTimeoutError)
            billed &= not unsent and not isinstance(failure, aiohttp.ClientHttpProxyError)
            error = self._masked((str(failure) or "no reply in time").encode()).decode()
            raise Unavailable(f"{self._endpoint.host}: {error}") from None
        finally:
            self._till.settle(hold, meter, error, billed)
        fault = self._classify(meter.error or ProviderError(error), error) if error else None
        if fault and not stream.prepared:
            raise fault
        if meter.error and not stream.prepared:
            body = json.dumps({"type": "error", "error": {"message": meter.error.message}}).encode()
            return web.Response(status=400, body=body, content_type="application/json")
        # Part of a stream cannot be taken back, so asking again is up to the caller.
        if fault:
            ticket.note_failure(hold.quote, str(fault))
            ticket.cuts += 1
            if ticket.cuts >= ATTEMPTS or isinstance(fault, Denied):
                ticket.halt = ticket.halt or fault
        else:
            ticket.note_answer()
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

    def _classify(self, error: ProviderError, words: str) -> Unavailable | Denied | None:
        verb = "check" if self._endpoint.key else "set"
        key_fix = f"{verb} the key in {self._endpoint.key_variable}"
        return classify(error, f"{self._endpoint.host} answered with {words}", key_fix)

    def _masked(self, text: bytes) -> bytes:
        key = self._endpoint.key
        return text.replace(key.encode(), MASK.encode()) if len(key) >= SHORTEST else text


async def _write(caller: web.Request, stream: web.StreamResponse, data: bytes) -> None:
    """A caller that has gone is no reason to stop reading: the usage comes last."""
    if data and caller.transport:
        with suppress(ConnectionError):
            await stream.prepare(caller)
            await stream.write(data)


def _next_attempt(ticket: Ticket, fault: Unavailable, failures: int) -> float:
    """A Unix time. Raises Unavailable once quick retries have failed, unless the caller's job can wait."""
    now = time.time()
    pause: float = FIRST_PAUSE * 2 ** min(failures - 1, ATTEMPTS)
    if fault.retry_at is not None:
        pause = max(0.0, fault.retry_at - now)
    if failures < ATTEMPTS and pause <= LONGEST_PAUSE:
        return now + pause * random.uniform(1, 1.25)
    if ticket.outages is None:
        raise fault
    return ticket.outages.postpone(str(fault), fault.retry_at)


def _retry_at(headers: Mapping[str, str]) -> float | None:
    asked = headers.get("Retry-After", "")
    with suppress(ValueError):
        return time.time() + float(asked)
    with suppress(ValueError):
        return parsedate_to_datetime(asked).timestamp()
    return None


def _proxy(endpoint: Endpoint) -> str | None:
    local = endpoint.host.startswith(("127.", "localhost", "[::1]"))
    return None if local or proxy_bypass(endpoint.host) else getproxies().get(endpoint.url.partition(":")[0])
