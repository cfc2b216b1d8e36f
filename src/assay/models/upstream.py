"""The gateway's connection to the provider: its proxy, its certificates and its key."""

import os
import re
import socket
import ssl
from collections.abc import Callable, Mapping
from contextlib import suppress
from types import SimpleNamespace
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import aiohttp
from aiohttp import web

from assay.errors import BadInput, Denied, Unavailable
from assay.models.endpoint import Endpoint
from assay.models.faults import FIXES, ProviderError, classify
from assay.models.keys import is_token
from assay.models.spec import GOOGLE, MESSAGES
from assay.secrets import MASK, SHORTEST

SILENCE = 1800  # seconds; a reply that is not streamed comes only once the model has finished
_PASSED_ON = (
    *("accept", "user-agent", "anthropic-version", "anthropic-beta", "openai-beta"),
    *("x-app", "originator", "session-id", "thread-id", "x-codex-beta-features"),
    "x-openai-internal-codex-responses-lite",
)
_OPENAI_MODEL = re.compile(r"(gpt-|o)\d")


class Upstream:
    """Make it in the event loop that will use it. Raises BadInput for a proxy that cannot be used."""

    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        self._proxy_variable = f"{urlsplit(endpoint.url).scheme.upper()}_PROXY"
        self._proxy = _proxy(endpoint, self._proxy_variable)
        tracing = aiohttp.TraceConfig()
        tracing.on_request_headers_sent.append(_report_sending)
        # A kept connection that the server has closed would look like a cut call, and be charged as one.
        connector = aiohttp.TCPConnector(
            limit=0, force_close=True, ssl=_trust(), socket_factory=_probing_socket
        )
        self._session = aiohttp.ClientSession(
            connector=connector,
            timeout=aiohttp.ClientTimeout(sock_connect=20, sock_read=SILENCE),
            cookie_jar=aiohttp.DummyCookieJar(),
            proxy=self._proxy,
            trace_configs=[tracing],
        )

    async def close(self) -> None:
        await self._session.close()

    async def post(
        self, path: str, body: bytes, caller: web.Request, on_sending: Callable[[], None] = lambda: None
    ) -> aiohttp.ClientResponse:
        """`on_sending` is called once a connection stands, and the request begins to leave."""
        headers = {name: caller.headers[name] for name in _PASSED_ON if name in caller.headers}
        return await self._session.post(
            f"{self._endpoint.url}/{path}",
            params={"beta": "true"} if caller.query.get("beta") == "true" else None,
            data=body,
            headers={**headers, "content-type": "application/json", **self._credentials(path)},
            allow_redirects=False,
            trace_request_ctx={"on_sending": on_sending},
        )

    def is_openai(self, model: str) -> bool:
        endpoint = self._endpoint
        return endpoint.provider == "openai" and bool(endpoint.official or _OPENAI_MODEL.match(model))

    def mask(self, text: bytes) -> bytes:
        key = self._endpoint.key
        if len(key) >= SHORTEST:
            return text.replace(key.encode(), MASK.encode())
        return text

    def classify_answer(self, error: ProviderError, words: str) -> Unavailable | Denied | None:
        return classify(error, f"{self._endpoint.host} answered with {words}", self._endpoint.key_fix)

    def classify_failure(self, failure: aiohttp.ClientError | TimeoutError) -> Unavailable | Denied:
        """For a call that got no whole answer."""
        host = self._endpoint.host
        if self._proxy:
            host += f", through the proxy in {self._proxy_variable}"
        match failure:
            case aiohttp.ClientConnectorCertificateError():
                return Denied(f"{host}: {failure.certificate_error}; {FIXES['certificate']}")
            case aiohttp.ClientSSLError() if "WRONG_VERSION_NUMBER" in str(failure):
                return Denied(
                    f"{host}: no TLS is spoken there; check whether the address begins with http://"
                )
            # Its own words would show the proxy's password.
            case aiohttp.ClientHttpProxyError(status=status) if status < 500 and status not in (408, 429):
                return Denied(
                    f"{host}: the proxy refused with status {status}; check its address and password"
                )
            case aiohttp.ClientResponseError():
                return Unavailable(f"{host}: status {failure.status}, {failure.message:.200}")
        return Unavailable(f"{host}: {str(failure) or 'no reply in time'}")

    def _credentials(self, path: str) -> Mapping[str, str]:
        key = self._endpoint.key
        variable = self._endpoint.key_variable
        if not key or not variable:
            return {}
        if self._endpoint.provider == GOOGLE:
            return {"x-goog-api-key": key}
        if self._endpoint.provider == "anthropic" and path.startswith(MESSAGES) and not is_token(variable):
            return {"x-api-key": key}
        return {"authorization": f"Bearer {key}"}


async def _report_sending(session: object, context: SimpleNamespace, event: object) -> None:
    context.trace_request_ctx["on_sending"]()


def _proxy(endpoint: Endpoint, variable: str) -> str | None:
    if endpoint.host.startswith(("127.", "localhost", "[::1]")) or proxy_bypass(endpoint.host):
        return None
    address = getproxies().get(urlsplit(endpoint.url).scheme, "").strip()
    if not address:
        return None
    if "://" not in address:  # as curl reads it
        address = f"http://{address}"
    with suppress(ValueError):
        parts = urlsplit(address)
        if (
            parts.scheme in ("http", "https")
            and parts.port != 0
            and re.fullmatch(r"\S+", parts.hostname or "")
        ):
            return address
    raise BadInput(
        f"{variable} (or {variable.lower()}) should name an HTTP proxy, as in http://proxy.example.com:3128; "
        "SOCKS is not supported"
    )


def _trust() -> ssl.SSLContext | bool:
    """The system's authorities, and the one that Claude Code would be told of. Like it, this skips a bad file."""
    extra = os.environ.get("NODE_EXTRA_CA_CERTS")
    if not extra:
        return True
    context = ssl.create_default_context()
    with suppress(OSError):
        context.load_verify_locations(os.path.expanduser(extra))
    return context


def _probing_socket(address: aiohttp.AddrInfoType) -> socket.socket:
    """A network that is lost in silence shows within a minute, and is not taken for a model that thinks."""
    connection = socket.socket(*address[:3])
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    idle = getattr(socket, "TCP_KEEPALIVE", None) or socket.TCP_KEEPIDLE  # the first is its name on macOS
    for option, value in ((idle, 20), (socket.TCP_KEEPINTVL, 10), (socket.TCP_KEEPCNT, 4)):
        connection.setsockopt(socket.IPPROTO_TCP, option, value)
    return connection
