"""Downloads, and arXiv's rules for programs, against a server on loopback and a clock that only sleep moves."""

import threading
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import pytest

from assay import downloads
from assay.audit.reading import arxiv
from assay.errors import AssayError, BadInput


@pytest.fixture
def server(monkeypatch):
    """It gives `replies` in turn, then a paper. `asked` holds the time of each request."""
    state = SimpleNamespace(replies=[], asked=[], now=0)

    def sleep(seconds):
        state.now += seconds

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            state.asked.append(state.now)
            status, headers = state.replies.pop(0) if state.replies else (200, {})
            self.send_response(status)
            for header in headers.items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(self.path.encode())

        def log_message(self, *_):
            pass

    clock = SimpleNamespace(sleep=sleep, monotonic=lambda: state.now, time=lambda: state.now)
    monkeypatch.setattr(downloads, "time", clock)
    monkeypatch.setattr(arxiv, "time", clock)
    monkeypatch.setattr(arxiv, "_PACE", arxiv.RequestPace())
    with HTTPServer(("127.0.0.1", 0), Handler) as http:
        threading.Thread(target=http.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv("ASSAY_ARXIV_URL", f"http://127.0.0.1:{http.server_port}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield state
        http.shutdown()


def test_requests_come_in_bursts_of_four(server):
    server.replies += [(302, {"Location": "/moved"})] * 7
    for _ in range(2):
        arxiv.download("2401.00001")
    assert server.asked == [0, 0, 0, 0, 1, 1, 1, 1, 2]


@pytest.mark.parametrize(
    ("header", "pause"), [(None, 1), ("soon", 1), ("20", 20), (formatdate(30, usegmt=True), 30)]
)
def test_a_retry_waits_as_long_as_the_server_asks(server, header, pause):
    server.replies.append((429, {"Retry-After": header} if header else {}))
    assert arxiv.download("2401.00001") == b"/src/2401.00001"
    assert server.asked == [0, pause]


def test_a_long_wait_is_left_to_the_user(server):
    server.replies.append((503, {"Retry-After": "3600"}))
    with pytest.raises(AssayError, match=r"503.*try later"):
        arxiv.download("2401.00001")
    assert server.asked == [0]


@pytest.mark.parametrize("statuses", [(403, 403), (404, 403), (403, 404)])
def test_a_refusal_is_not_a_missing_paper(server, statuses):
    server.replies += [(status, {}) for status in statuses]
    with pytest.raises(AssayError, match="refuses this machine") as raised:
        arxiv.download("2401.00001")
    assert not isinstance(raised.value, BadInput)


def test_the_pdf_serves_where_the_source_is_closed(server):
    server.replies.append((403, {}))
    assert arxiv.download("2401.00001") == b"/pdf/2401.00001"
