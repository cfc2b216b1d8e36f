"""The one way to a model. It holds the key, keeps the budget and records every call."""

import asyncio
import os
import socket
import tempfile
import threading
from collections.abc import Callable, Coroutine, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import Any, Self

from aiohttp import web

from assay.core.clock import WorkClock
from assay.core.outages import Outages
from assay.errors import AssayError, Unavailable
from assay.models.access_token import AccessToken
from assay.models.billing.holds import AMPLE_OUTPUT, Billing, Quote
from assay.models.billing.prices import LARGEST_WINDOW, USUAL_WINDOW, Tariff, find_tariff, unpriced
from assay.models.billing.wallet import OverBudget, Wallet
from assay.models.call import Call, Tokens
from assay.models.endpoint import Endpoint
from assay.models.gemini import GeminiRequest
from assay.models.relay import Relay, error_response
from assay.models.request import COUNT, ModelRequest, Refused
from assay.models.spec import APIS, GEMINI, MESSAGES, ModelSpec
from assay.models.truncation import TruncationCheck
from assay.models.upstream import Upstream
from assay.sandbox.step import Door
from assay.secrets import Secrets

LARGEST_REQUEST = 64 * 2**20


class Gateway:
    """Serves from a thread of its own while it is entered. Callers need an access token from `admit`."""

    door: Door

    def __init__(
        self,
        endpoint: Endpoint,
        spec: ModelSpec,
        wallet: Wallet,
        secrets: Secrets,
        record: Callable[[Call], object],
        checks_prompts: bool = True,
    ) -> None:
        """Without `checks_prompts`, it is for the caller to notice a prompt that the server has cut."""
        self.endpoint = endpoint
        self._spec = spec
        self._wallet = wallet
        self._billing = Billing(wallet, lambda call: record(replace(call, error=secrets.redact(call.error))))
        self._secrets = secrets
        self._accesses: dict[str, AccessToken] = {}
        self._calls: set[asyncio.Task[web.StreamResponse]] = set()
        self._truncation = None
        # A listed model has a host that refuses what is too long.
        if (
            checks_prompts
            and endpoint.model
            and not (endpoint.official or find_tariff(endpoint.model, endpoint.provider, endpoint.url))
        ):
            self._truncation = TruncationCheck(endpoint.host)
        secrets.add(endpoint.key)
        if endpoint.model:
            self._tariff(endpoint.model)

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.door.port}"

    @property
    def capped(self) -> bool:
        return self._wallet.limit is not None

    @property
    def context(self) -> int:
        """The tokens that its model can read at once, or a usual number."""
        endpoint = self.endpoint
        tariff = find_tariff(endpoint.model, endpoint.provider, endpoint.url) if endpoint.model else None
        return tariff.window if tariff and tariff.window < LARGEST_WINDOW else USUAL_WINDOW

    @contextmanager
    def admit(
        self, whole_replies: bool = False, outages: Outages | None = None, clock: WorkClock | None = None
    ) -> Iterator[AccessToken]:
        """With `outages`, a call is held for as long as they allow. `clock` stands still while calls fail."""
        access = AccessToken(whole_replies, outages, clock or WorkClock())
        self._accesses[access.token] = access
        try:
            yield access
        finally:
            del self._accesses[access.token]
            access.clock.start(access)

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            # A socket's path holds about 100 bytes, which TMPDIR alone may pass.
            short = len(tempfile.gettempdir()) < 60
            folder = stack.enter_context(
                tempfile.TemporaryDirectory(prefix="assay-", dir=None if short else "/tmp")
            )
            listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
            self.door = Door(listener.getsockname()[1], os.path.realpath(f"{folder}/gateway"))
            self._loop = asyncio.new_event_loop()
            stack.callback(self._loop.close)
            thread = threading.Thread(target=self._loop.run_forever, name="gateway", daemon=True)
            thread.start()
            stack.callback(thread.join)
            stack.callback(self._loop.call_soon_threadsafe, self._loop.stop)
            self._run(self._start(listener))
            stack.callback(lambda: self._run(self._stop()))
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def _run(self, work: Coroutine[Any, Any, None]) -> None:
        asyncio.run_coroutine_threadsafe(work, self._loop).result()

    async def _start(self, listener: socket.socket) -> None:
        self._upstream = Upstream(self.endpoint)
        self._relay = Relay(self._upstream, self._billing, self._truncation)
        app = web.Application(client_max_size=LARGEST_REQUEST)
        if self.endpoint.api == GEMINI:
            app.router.add_post(
                "/v1beta/models/{model:[^:]+}:{api:generateContent|streamGenerateContent}", self._handle
            )
        else:
            app.router.add_post(f"/v1/{{api:{'|'.join((*APIS, COUNT))}}}", self._handle)
        self._runner = web.AppRunner(app, access_log=None, handler_cancellation=True, shutdown_timeout=0.1)
        await self._runner.setup()
        await web.SockSite(self._runner, listener, backlog=1024).start()
        await web.UnixSite(self._runner, self.door.socket, backlog=1024).start()

    async def _stop(self) -> None:
        await self._runner.cleanup()
        for call in self._calls:
            call.cancel()
        await asyncio.gather(*self._calls, return_exceptions=True)
        await self._upstream.close()

    async def _handle(self, caller: web.Request) -> web.StreamResponse:
        bearer = caller.headers.get("Authorization", "").removeprefix("Bearer ")
        tokens = (caller.headers.get("x-api-key"), caller.headers.get("x-goog-api-key"), bearer)
        access = next((self._accesses[token] for token in tokens if token in self._accesses), None)
        if access is None:
            return error_response(401, "Assay's gateway takes only the token that it gave out for this try")
        if access.halt:
            return self._turn_away(access, access.halt)
        try:
            raw = await caller.read()
            if caller.match_info["api"] == COUNT:
                return await self._relay.count(caller, ModelRequest(MESSAGES, raw, self.endpoint.model, None))
            quote = await asyncio.to_thread(self._quote, caller, raw)  # it may have a PDF to read
        except Refused as refusal:
            return error_response(400, str(refusal))
        except AssayError as error:
            return self._turn_away(access, error)
        call = asyncio.create_task(self._carry(caller, access, quote))
        self._calls.add(call)
        call.add_done_callback(self._calls.discard)
        # A paid call outlives its caller, to learn what it really cost. A free one frees its server.
        return await (asyncio.shield(call) if quote.usd(1) else call)

    async def _carry(self, caller: web.Request, access: AccessToken, quote: Quote) -> web.StreamResponse:
        try:
            return await self._relay.carry(caller, access, quote)
        except AssayError as error:
            return self._turn_away(access, error)
        except Exception as error:  # such as a full disk; raised here, nobody would hear of it
            return self._turn_away(access, AssayError(f"a model call could not be carried out: {error!r}"))

    def _quote(self, caller: web.Request, raw: bytes) -> Quote:
        api = caller.match_info["api"]
        request: ModelRequest
        if self.endpoint.api == GEMINI:
            request = GeminiRequest(raw, str(self.endpoint.model), api, self._spec.effort)
        else:
            request = ModelRequest(api, raw, self.endpoint.model, self._spec.effort)
        tariff = self._tariff(request.model)
        long_context = "context-1m" in caller.headers.get("anthropic-beta", "")
        limit = min(filter(None, (request.output_limit, self._spec.max_tokens)), default=None)
        worst_input = request.worst_input(tariff, long_context) if tariff else Tokens()
        stops_on_hangup = request.streams and self.endpoint.provider not in ("openrouter", "google")
        return Quote(
            request, tariff, worst_input, limit, self._spec.max_tokens or AMPLE_OUTPUT, stops_on_hangup
        )

    def _tariff(self, model: str) -> Tariff | None:
        tariff = find_tariff(model, self.endpoint.provider, self.endpoint.url, self._spec.price)
        if tariff is None and self.capped:
            raise unpriced(model)
        return tariff

    def _turn_away(self, access: AccessToken, error: AssayError) -> web.Response:
        error.args = (self._secrets.redact(str(error)),)
        access.halt = access.halt or error
        return error_response(
            {OverBudget: 402, Unavailable: 424}.get(type(access.halt), 403), str(access.halt)
        )
