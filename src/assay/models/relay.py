"""Carrying one call to the provider and its reply back, and trying again where the provider fails."""

import asyncio
import random
import time
from collections.abc import AsyncIterator, Mapping
from contextlib import suppress
from dataclasses import replace
from email.utils import parsedate_to_datetime

import aiohttp
from aiohttp import web

from assay.config import json_object
from assay.errors import Denied, Unavailable
from assay.models.access_token import AccessToken
from assay.models.billing.holds import Billing, Hold, Quote
from assay.models.billing.meter import Meter
from assay.models.billing.wallet import OverBudget
from assay.models.faults import ProviderError
from assay.models.request import COUNT, ModelRequest
from assay.models.spec import MESSAGES
from assay.models.truncation import TruncationCheck
from assay.models.upstream import Upstream

ATTEMPTS = 6  # quick ones, before a failure is an outage
FIRST_PAUSE, LONGEST_PAUSE = 0.5, 20.0
SLOW_START = 60  # seconds; a stream that has not opened by then is held up by its provider
OPENING_SECONDS = 10  # for which a stream without output is held back, so that a refusal in it can be retried
COUNT_SECONDS = 30
SHORTEST_TIMEOUT = 20  # seconds; a proxy that gives up sooner was not waiting for a model
_TIMED_OUT_UPSTREAM = (504, 524)  # a proxy gave up, but the model may have gone on
_BUSY = (429, 503, 529)


class Relay:
    def __init__(self, upstream: Upstream, billing: Billing, truncation: TruncationCheck | None) -> None:
        self._upstream = upstream
        self._billing = billing
        self._truncation = truncation

    async def carry(self, caller: web.Request, access: AccessToken, quote: Quote) -> web.StreamResponse:
        failures = 0
        answers = access.answers
        try:
            while True:
                began = time.monotonic()
                try:
                    hold = await self._reserve(caller, access, quote)
                    if hold is None:
                        return web.Response(status=499)
                    began = hold.started
                    return await self._attempt(caller, access, hold)
                except Unavailable as fault:
                    if fault is access.halt:
                        raise
                    access.note_failure(quote.request, str(fault), began)
                    # While its other calls are answered, a caller is only being slowed down.
                    if access.answers > answers:
                        answers = access.answers
                        failures = min(failures, ATTEMPTS - 2)
                    failures += 1
                    until = _next_attempt(access, fault, failures)
                while time.time() < until and caller.transport:
                    await asyncio.sleep(min(until - time.time(), 0.5))
        finally:
            access.note_end(quote.request)

    async def count(self, caller: web.Request, request: ModelRequest) -> web.Response:
        """The provider's count of a request's tokens. That is free, and its failure halts nobody."""
        try:
            async with (
                asyncio.timeout(COUNT_SECONDS),
                await self._upstream.post(COUNT, request.encode_for_count(), caller) as reply,
            ):
                body = self._upstream.mask(await reply.read())
                return web.Response(status=reply.status, body=body, content_type=reply.content_type)
        except (aiohttp.ClientError, TimeoutError):
            return error_response(503, "the provider could not be reached")

    async def _reserve(self, caller: web.Request, access: AccessToken, quote: Quote) -> Hold | None:
        """None if the caller goes first. It polls, since other threads share the wallet."""
        count = None
        if quote.request.api == MESSAGES and self._billing.is_large(quote) and caller.transport:
            count = await self.count(caller, quote.request)
            quote = _with_count(quote, count)
        while caller.transport:
            if access.halt:
                raise access.halt
            try:
                hold = self._billing.hold(quote)
                if hold:
                    return hold
            except OverBudget:
                # The budget may well cover the call, once the provider is there to count it.
                if count is not None and count.status in _BUSY:
                    raise Unavailable(
                        f"the provider could not count a request (status {count.status})"
                    ) from None
                raise
            await asyncio.sleep(0.02)
        return None

    async def _attempt(self, caller: web.Request, access: AccessToken, hold: Hold) -> web.StreamResponse:
        """Settles before the caller has the end of its reply, so that it finds its cost on record."""
        request = hold.quote.request
        meter = Meter(request.api)
        error = ""
        try:
            async with await self._post(caller, access, hold, meter) as reply:
                if reply.status >= 300:
                    was_slow = time.monotonic() - hold.started > SHORTEST_TIMEOUT
                    meter.billed = was_slow and reply.status in _TIMED_OUT_UPSTREAM
                    body = self._upstream.mask(await reply.read())
                    said = ProviderError.read(
                        body.decode(errors="replace"), reply.status, _retry_at(reply.headers)
                    )
                    error = f"status {reply.status}: {said.message}"
                    fault = self._upstream.classify_answer(said, error)
                    if fault:
                        raise fault
                    access.note_answer(request)
                    return web.Response(status=reply.status, body=body, content_type=reply.content_type)
                stream, rest = await self._pass_on(caller, access, request, reply, meter)
                error = meter.failure
        except (aiohttp.ClientError, TimeoutError) as failure:
            fault = self._upstream.classify_failure(failure)
            error = str(fault)
            raise fault from None
        except asyncio.CancelledError:
            error = "the call was abandoned"
            meter.abandoned = True
            raise
        finally:
            self._billing.settle(hold, meter, error)
        if error:
            self._note_broken_reply(access, hold, meter, stream)
        else:
            access.note_answer(request)
            if self._truncation and meter.tokens:
                self._truncation.check(request, meter.tokens)
        if meter.error and not stream.prepared:
            return error_response(400, meter.error.message)
        await _write(caller, stream, rest)
        if not meter.ended and caller.transport:
            caller.transport.close()
        return stream

    async def _post(
        self, caller: web.Request, access: AccessToken, hold: Hold, meter: Meter
    ) -> aiohttp.ClientResponse:
        request = hold.quote.request
        body = request.encode(hold.output_limit, self._upstream.is_openai(request.model))

        def on_sending() -> None:
            meter.billed = True
            if not request.streams:  # its answer may be long in coming, and that is the model's time
                access.note_recovery(request)

        def on_slow_start() -> None:
            if request.streams:
                access.note_failure(request, "the provider has not begun to answer", hold.started)

        alarm = asyncio.get_running_loop().call_later(SLOW_START, on_slow_start)
        try:
            return await self._upstream.post(request.path, body, caller, on_sending)
        finally:
            alarm.cancel()

    async def _pass_on(
        self,
        caller: web.Request,
        access: AccessToken,
        request: ModelRequest,
        reply: aiohttp.ClientResponse,
        meter: Meter,
    ) -> tuple[web.StreamResponse, bytes]:
        """The response to the caller, and the end of the reply, which has not been written to it."""
        access.note_recovery(request)
        if reply.content_type != "text/event-stream":
            body = self._upstream.mask(await reply.read())
            meter.read_whole(body)
            return web.StreamResponse(headers={"Content-Type": "application/json"}), body
        stream = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        opened = time.monotonic()
        pending = bytearray()
        async for lines in self._lines(reply, meter):
            pending += lines
            is_flowing = meter.has_output or time.monotonic() > opened + OPENING_SECONDS
            if is_flowing and not (meter.ended or access.whole_replies):
                await _write(caller, stream, bytes(pending))
                pending.clear()
        return stream, bytes(pending)

    def _note_broken_reply(
        self, access: AccessToken, hold: Hold, meter: Meter, stream: web.StreamResponse
    ) -> None:
        """Raises the fault while the caller has seen nothing. Once it has, asking again is up to the caller."""
        fault = self._upstream.classify_answer(meter.error or ProviderError("cut"), meter.failure)
        if fault is None:
            access.note_answer(hold.quote.request)
            return
        if not stream.prepared:
            raise fault
        access.note_failure(hold.quote.request, str(fault), hold.started)
        access.cuts += 1
        if access.cuts >= ATTEMPTS or isinstance(fault, Denied):
            access.halt = access.halt or fault

    async def _lines(self, reply: aiohttp.ClientResponse, meter: Meter) -> AsyncIterator[bytes]:
        """Whole lines as they come, metered, up to the last event or to where the stream was cut."""
        pending = b""
        with suppress(aiohttp.ClientError, TimeoutError):
            while not meter.ended:
                chunk = await reply.content.readany()
                lines, newline, pending = (pending + (chunk or b"\n")).rpartition(b"\n")
                lines = self._upstream.mask(lines + newline)
                meter.read_events(lines)
                if not chunk:
                    meter.read_end()
                    if not meter.ended:
                        return
                # The blank line that completes the last event may not have come yet.
                yield lines.rstrip() + b"\n\n" if meter.ended else lines


def error_response(status: int, message: str) -> web.Response:
    """In a form that clients of all three APIs read, and that tells them not to ask again."""
    body = {"type": "error", "error": {"type": "invalid_request_error", "message": message}}
    return web.json_response(body, status=status, headers={"x-should-retry": "false"})


async def _write(caller: web.Request, stream: web.StreamResponse, data: bytes) -> None:
    """A caller that has gone is no reason to stop reading: the usage comes last."""
    if data and caller.transport:
        with suppress(ConnectionError):
            await stream.prepare(caller)
            await stream.write(data)


def _with_count(quote: Quote, count: web.Response) -> Quote:
    if count.status == 200 and isinstance(count.body, bytes):
        match json_object(count.body.decode(errors="replace")):
            case {"input_tokens": int(tokens)} if tokens > 0 and quote.tariff:
                counted = quote.request.counted_input(quote.tariff, tokens)
                return replace(quote, input=min(quote.input, counted, key=quote.tariff.usd), counted=tokens)
    return quote


def _next_attempt(access: AccessToken, fault: Unavailable, failures: int) -> float:
    """A Unix time. Raises Unavailable once quick retries have failed, unless the caller's job can wait."""
    now = time.time()
    pause: float = FIRST_PAUSE * 2 ** min(failures - 1, ATTEMPTS)
    if fault.retry_at is not None:
        pause = max(0.0, fault.retry_at - now)
    if failures < ATTEMPTS and pause <= LONGEST_PAUSE:
        return now + pause * random.uniform(1, 1.25)
    return access.postpone(fault)


def _retry_at(headers: Mapping[str, str]) -> float | None:
    asked = headers.get("Retry-After", "")
    with suppress(ValueError):
        return time.time() + float(asked)
    with suppress(ValueError):
        return parsedate_to_datetime(asked).timestamp()
    return None
