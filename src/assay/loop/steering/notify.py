"""The task's `notify` command. It runs outside the sandbox, so only with the consent of the user who runs it."""

import json
import os
import signal
import subprocess
import tempfile
import threading
from collections import deque
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

from platformdirs import user_config_path

from assay.digests import digest, file_digest
from assay.loop.task.folder import named_files
from assay.progress import Forwarding, Progress
from assay.text.words import one_line

SECONDS = 30
BACKLOG = 20  # of messages; past it the oldest are dropped
LONG_WAIT = 600  # seconds


def _consent_file(folder: Path, command: str) -> Path:
    """It is the user's and not the folder's, which may be somebody else's. It covers the scripts that are named."""
    paths = (folder / name for name in sorted(named_files(command)) if not os.path.isabs(name))
    scripts = [file_digest(path) for path in paths if os.path.isfile(path) and _is_script(path)]
    return user_config_path("assay") / "allowed" / digest([str(folder.resolve()), command, scripts])


def _is_script(path: Path) -> bool:
    return os.access(path, os.X_OK) or path.suffix in (".py", ".sh", ".bash", ".js", ".mjs", ".rb", ".pl")


def is_allowed(folder: Path, command: str) -> bool:
    return _consent_file(folder, command).exists()


def allow(folder: Path, command: str) -> None:
    file = _consent_file(folder, command)
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(f"{folder.resolve()}\n{command}\n", errors="replace")


class Notifier(Forwarding):
    """The command runs in a thread, and cannot hold the loop up."""

    def __init__(self, folder: Path, command: str | None, progress: Progress) -> None:
        self._folder = folder
        self._command = command
        super().__init__(progress)
        self._messages: deque[dict[str, Any] | None] = deque(maxlen=BACKLOG)
        self._arrived = threading.Semaphore(0)
        self._told_of_wait = 0.0  # how long the outage had lasted by then
        self._thread = threading.Thread(target=self._deliver, daemon=True)
        if command and not is_allowed(folder, command):
            self._command = None
            progress.warn(
                "`notify` is not run without your consent. Read it, and give that with `--allow-notify`."
            )
        if self._command:
            self._thread.start()

    def kept(self, number: int, description: str, score: float | None) -> None:
        text = f"Try {number} is kept, and not yet confirmed: {description}"
        self.tells("keep", text, **{"try": number, "description": description, "score": score})

    def waits(self, reason: str, until: float, seconds: float) -> None:
        if seconds < self._told_of_wait:  # this is another outage
            self._told_of_wait = 0.0
        if seconds >= LONG_WAIT and not self._told_of_wait:
            self._told_of_wait = seconds
            self.tells("wait", f"Waiting for the provider: {reason}", reason=reason, until=until)

    def tells(self, event: str, text: str, **facts: object) -> None:
        if self._command:
            self._post({"event": event, "folder": str(self._folder.resolve()), "text": text, **facts})

    def _post(self, message: dict[str, Any] | None) -> None:
        self._messages.append(message)
        self._arrived.release()

    def _deliver(self) -> None:
        while self._arrived.acquire():
            message = self._messages.popleft() if self._messages else {}
            if message is None:
                return
            fault = self._run(message) if message else None
            if fault:
                self._progress.warn(f"`notify` {fault}. The run goes on.")

    def _run(self, message: dict[str, Any]) -> str | None:
        assert self._command
        try:
            if not is_allowed(self._folder, self._command):
                return "was not run, as a script that it names has changed"
            with (
                tempfile.TemporaryFile("w+") as given,
                tempfile.TemporaryFile("w+", errors="replace") as said,
            ):
                given.write(json.dumps(message) + "\n")
                given.seek(0)
                process = subprocess.Popen(
                    self._command,
                    shell=True,
                    cwd=self._folder,
                    stdin=given,
                    stdout=said,
                    stderr=said,
                    start_new_session=True,
                )
                code = _wait(process)
                said.seek(0)
                if code is None:
                    self._drop_keeps()
                    return f"was stopped after {SECONDS} s"
                return f"exited with status {code}: {one_line(said.read(1000), 200)}" if code else None
        except OSError as error:
            return f"could not be run: {error}"

    def _drop_keeps(self) -> None:
        """A command that hangs would otherwise hold up the end of the run once for each."""
        for message in list(self._messages):
            if message and message["event"] == "keep":
                message.clear()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if self._command and kind is not KeyboardInterrupt:
            self._post(None)
            self._thread.join()


def _wait(process: subprocess.Popen[bytes]) -> int | None:
    """None if it had to be stopped."""
    try:
        return process.wait(SECONDS)
    except subprocess.TimeoutExpired:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
        return None
