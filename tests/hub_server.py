"""A scripted Hugging Face Hub on loopback, for the real client.

with HubServer(daily_limit=2) as hub:
    hub.point(monkeypatch)  # for this process and its children
    hub.fail("commit", Fault(500, after=True))
    ...
    assert hub.spaces["alice/repro-x"].files["README.md"]
"""

import base64
import hashlib
import json
import re
import tempfile
import threading
from collections import defaultdict
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import yaml

TOKEN = "dummy-token-for-loopback"
STARTER = {
    ".gitattributes": b"*.bin filter=lfs\n",
    "README.md": b"---\nsdk: static\n---\n",
    "index.html": b"<h1>A new Space</h1>",
    "style.css": b"",
}
_SPACE = r"/api/spaces/([^/]+/[^/]+)"
_ROUTES = {
    "create": "POST /api/repos/create",
    "validate": "POST /api/validate-yaml",
    "info": f"GET {_SPACE}",
    "commits": f"GET {_SPACE}/commits/main",
    "preupload": f"POST {_SPACE}/preupload/main",
    "commit": f"POST {_SPACE}/commit/main",
}


@dataclass
class Fault:
    status: int | None  # None drops the connection
    message: str = "scripted failure"
    headers: dict = field(default_factory=dict)
    after: bool = False  # the request takes effect, and only its answer is lost


def rate_limit(seconds=0, message="Too many requests"):
    window = {"RateLimit": f'"api";r=0;t={seconds}', "RateLimit-Policy": '"fixed window";"api";q=1000;w=300'}
    return Fault(429, message, window)


@dataclass
class Space:
    files: dict = field(default_factory=lambda: dict(STARTER))
    commits: list = field(default_factory=lambda: ["initial commit"])

    @property
    def sha(self):
        return hashlib.sha1(repr(self.commits).encode()).hexdigest()


class HubServer:
    def __init__(self, daily_limit=20):
        self.daily_limit, self.created_today = daily_limit, 0  # set the second to 0 for a new day
        self.spaces = {}
        self.seen = []  # the name of each request's route
        self._faults = defaultdict(list)
        self._lock = threading.Lock()

    def fail(self, route, *faults):
        """The next requests on this route, one for each fault."""
        assert route in _ROUTES
        self._faults[route] += faults

    @property
    def env(self):
        return {
            "HF_ENDPOINT": self.url,
            "HF_TOKEN": TOKEN,
            "HF_HOME": self._home.name,
            "HF_TOKEN_PATH": f"{self._home.name}/token",
            "HF_HUB_DISABLE_TELEMETRY": "1",
            "HF_HUB_DISABLE_XET": "1",
            "HF_HUB_OFFLINE": "0",
            "NO_PROXY": "127.0.0.1",
            "no_proxy": "127.0.0.1",
        }

    def point(self, monkeypatch):
        """The client reads most settings on import, which another test may have done already."""
        for name, value in self.env.items():
            monkeypatch.setenv(name, value)
        from huggingface_hub import close_session, constants

        monkeypatch.setattr(constants, "ENDPOINT", self.url)
        for name in ("HF_HOME", "HF_TOKEN_PATH"):
            monkeypatch.setattr(constants, name, self.env[name])
        for name in ("HF_HUB_DISABLE_TELEMETRY", "HF_HUB_DISABLE_XET", "HF_HUB_OFFLINE"):
            monkeypatch.setattr(constants, name, self.env[name] == "1")
        close_session()
        return self

    def __enter__(self):
        self._home = tempfile.TemporaryDirectory()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.hub, self.url = self, f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()
        self._home.cleanup()

    def answer(self, request, authorization, body):
        """A Fault, or the JSON of a success."""
        matches = ((route, re.fullmatch(pattern, request)) for route, pattern in _ROUTES.items())
        route, found = next(((route, found) for route, found in matches if found), (request, None))
        with self._lock:
            self.seen.append(route)
            if not found:
                return Fault(404, "no such route")
            if authorization != f"Bearer {TOKEN}":
                message = "Invalid credentials in Authorization header"
                return Fault(401, message, {"X-Error-Message": message})
            fault = self._faults[route].pop(0) if self._faults[route] else None
            if fault and not fault.after:
                return fault
            if found.groups() and found[1] not in self.spaces:
                return Fault(404, "Repository not found", {"X-Error-Code": "RepoNotFound"})
            reply = getattr(self, f"_{route}")(*found.groups(), body)
            return fault or reply

    def _create(self, body):
        asked = json.loads(body)
        name = f"{asked['organization']}/{asked['name']}"
        if (asked["type"], asked["sdk"]) != ("space", "static"):
            return Fault(400, "only static Spaces are scripted")
        if self.created_today >= self.daily_limit:
            return rate_limit(
                188,  # of the five-minute window, as the Hub is reported to say
                f"You have exceeded the rate limit for space creation ({self.daily_limit} per day). "
                "You can retry this action in 1 day.",
            )
        if name not in self.spaces:
            self.spaces[name], self.created_today = Space(), self.created_today + 1
        return {"url": f"{self.url}/spaces/{name}"}

    def _validate(self, body):
        front = re.match(r"---\n(.*?)\n---\n", json.loads(body)["content"], re.S)
        if front and yaml.safe_load(front[1]).get("sdk") != "static":
            return Fault(400, "`sdk` should be static")
        return {"errors": [], "warnings": []}

    def _info(self, name, _):
        space = self.spaces[name]
        files = [{"rfilename": path, "blobId": _blob(content)} for path, content in space.files.items()]
        return {"id": name, "sha": space.sha, "siblings": files}

    def _commits(self, name, _):
        rest = {"id": "0" * 40, "authors": [], "date": "2026-01-01T00:00:00.000Z", "message": ""}
        return [rest | {"title": title} for title in reversed(self.spaces[name].commits)]

    def _preupload(self, _, body):
        mode = {"uploadMode": "regular", "shouldIgnore": False}
        return {"files": [mode | {"path": each["path"]} for each in json.loads(body)["files"]]}

    def _commit(self, name, body):
        space = self.spaces[name]
        header, *changes = map(json.loads, body.splitlines())
        if header["value"].get("parentCommit", space.sha) != space.sha:
            return Fault(412, "A commit has happened since")
        for change in changes:
            if change["key"] == "file":
                space.files[change["value"]["path"]] = base64.b64decode(change["value"]["content"])
            else:
                del space.files[change["value"]["path"]]
        space.commits.append(header["value"]["summary"])
        return {"commitUrl": f"{self.url}/spaces/{name}/commit/{space.sha}", "commitOid": space.sha}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = f"{self.command} {urlsplit(self.path).path}"
        reply = self.server.hub.answer(request, self.headers.get("Authorization"), body)
        fault = reply if isinstance(reply, Fault) else Fault(200)
        if fault.status is None:
            return
        content = json.dumps({"error": fault.message} if fault is reply else reply).encode()
        self.send_response(fault.status)
        for name, value in ({"Content-Type": "application/json"} | fault.headers).items():
            self.send_header(name, value)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST

    def log_message(self, *_):
        pass


def _blob(content):
    return hashlib.sha1(f"blob {len(content)}\0".encode() + content).hexdigest()
