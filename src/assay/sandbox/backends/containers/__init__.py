"""The back ends that run steps in a container image: Podman, Docker and Apptainer.

A step sees the image's programs in place of this machine's, and its own files at the paths that they have here.
"""

import os
import secrets
import shlex
import shutil
import sys
import tempfile
import threading
import time
from abc import abstractmethod
from dataclasses import replace
from pathlib import Path

from assay.errors import AssayError, BadInput
from assay.sandbox import access
from assay.sandbox.backend import HERE, Placement, Running, Sandbox
from assay.sandbox.backends.containers.door import with_door
from assay.sandbox.backends.containers.mounts import Mount, mounts_of
from assay.sandbox.backends.local import Launch, LocalSandbox
from assay.sandbox.files.workspace import remove
from assay.sandbox.step import Image, Step
from assay.sandbox.supervisor.contained import FIRST_PROCESS

BUILD_SECONDS = 2 * 3600
KEY_CALLS = ("add_key", "keyctl", "request_key")
USUAL_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"


class ContainerSandbox(LocalSandbox):
    """An engine need only say how to get an image, and how to start a container of it."""

    supervisor_script = "contained.py"

    def __init__(self, placement: Placement = HERE) -> None:
        super().__init__(placement)
        self.program = shutil.which(self.name) or ""
        self._digests: dict[Image, str | BadInput] = {}
        self._resolving = threading.Lock()
        self._host: Sandbox | None = None
        self._stand_ins = Path(tempfile.mkdtemp(prefix="assay-hidden-")).resolve()

    @abstractmethod
    def obtain(self, image: Image) -> str:
        """Builds or pulls it if need be, and returns its digest. Raises BadInput."""

    @abstractmethod
    def run_line(self, step: Step, digest: str, mounts: list[Mount], name: str) -> list[str]:
        """The command that starts a container, up to the program that it runs."""

    def remove_line(self, name: str) -> list[str]:
        return []

    def last_act(self, step: Step) -> str:
        """A shell line for the container to run once the step has ended."""
        return ":"

    def unenforced(self, door: bool = False) -> list[str]:
        gaps = self._host.unenforced(door) if self._host else []
        if sys.platform != "linux":
            gaps = [*gaps, "memory: a step's peak is the container's, with the files that it has cached"]
            gaps += ["network: a step that calls a model can reach it"] if door else []
        return gaps

    def digest_of(self, image: Image) -> str:
        with self._resolving:
            if image not in self._digests:
                try:
                    self._digests[image] = self._tried(image, self.obtain(image))
                except BadInput as error:
                    self._digests[image] = error
            found = self._digests[image]
        if isinstance(found, BadInput):
            raise found
        return found

    def _tried(self, image: Image, digest: str) -> str:
        began = time.monotonic()
        trial = super().start(Step("true", "/", image=replace(image, digest=digest))).wait()
        self.start_seconds = time.monotonic() - began
        if not trial.ok:
            cause = trial.stderr.strip()[-1000:] or trial.cause
            raise BadInput(f"{self.name} cannot run /bin/sh in the image {image.name}: {cause}")
        return digest

    def start(self, step: Step) -> Running:
        """A step with no image runs as it would without this back end."""
        if self._closed:
            raise AssayError("the sandbox is closed")
        if step.image is None:
            return self._on_the_host().start(step)
        return super().start(replace(step, image=replace(step.image, digest=self.digest_of(step.image))))

    def _on_the_host(self) -> Sandbox:
        from assay.sandbox import open_sandbox

        with self._resolving:
            if self._closed:
                raise AssayError("the sandbox is closed")
            self._host = self._host or open_sandbox("auto", self.placement.folder, self.placement.scratch)
            return self._host

    def launch(self, step: Step) -> Launch:
        assert step.image
        digest = step.image.digest
        step = with_door(step)
        name = f"assay-{secrets.token_hex(8)}"
        argv = self.run_line(step, digest, mounts_of(step, self._stand_ins), name)
        argv += ["-c", FIRST_PROCESS, access.SHELL, self.last_act(step)]
        # The step's own programs come before the image's. No variable is on a command line, where others could read it.
        own_path = shlex.quote(step.env["PATH"] + ":") if step.env.get("PATH") else ""
        lines = [f"cd {shlex.quote(step.cwd)} || exit 126", "unset OLDPWD"]
        lines += [
            f"export {shlex.quote(f'{name}={value}')}" for name, value in step.env.items() if name != "PATH"
        ]
        lines += [
            f'export PATH={own_path}"${{PATH:-{USUAL_PATH}}}"',
            f"exec {shlex.join([access.SHELL, '-c', step.command])}",
        ]
        return Launch(argv, self.engine_variables(), script="; ".join(lines), remove=self.remove_line(name))

    def save(self, name: str, text: str) -> Path:
        """A file for the engine, which lasts until the sandbox is closed."""
        file = Path(tempfile.mkdtemp(dir=self._stand_ins), name)
        file.write_text(text)
        return file

    def engine_variables(self) -> dict[str, str]:
        return dict(os.environ)

    def close(self) -> None:
        super().close()
        if self._host:
            self._host.close()
        remove(self._stand_ins)
