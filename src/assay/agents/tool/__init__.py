"""A program on an agent's PATH, with which it asks Assay for things from inside its sandbox."""

import os
import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from assay.agents.tool.request_socket import Allowance, Answer, RequestSocket, open_request_socket
from assay.files import File
from assay.sandbox import Step
from assay.sandbox.site import Site

CLIENT = Path(__file__).with_name("client.py")


@dataclass(frozen=True)
class Tool:
    name: str
    site: Site
    allowance: Allowance = field(default_factory=Allowance)

    @contextmanager
    def offered(self, step: Step, brief: str, answer: Answer) -> Iterator[Step]:
        """The step, with the tool on its PATH and a brief that it cannot change."""
        with (
            open_request_socket(self.name, self.site.scratch, self.allowance, answer) as socket,
            self.site.desk(self._kit(brief, socket, step)) as desk,
        ):
            path = os.pathsep.join(filter(None, (f"{desk.task}/bin", step.env["PATH"])))
            # Some agents run each command in a login shell, which the system gives another PATH.
            profile = Path(step.env["HOME"], ".profile")
            profile.unlink(missing_ok=True)  # it may link to the user's
            profile.write_text(f'export PATH={shlex.quote(path)}:"$PATH"\n')
            step = step.reading(str(desk.task)).writing(socket.socket)
            if not step.image:
                step = step.reading(os.path.realpath(sys.base_prefix))
            yield replace(step, env={**step.env, "PATH": path, "ASSAY_BRIEF": f"{desk.task}/brief.md"})

    def _kit(self, brief: str, socket: RequestSocket, step: Step) -> dict[str, File]:
        """The token is in no variable, since agents' shell tools drop those that look secret."""
        python = shlex.join(["python3" if step.image else os.path.realpath(sys.executable), "-I", "-S"])
        script = f'#!/bin/sh\nexec {python} "${{0%/*}}/../client.py" {shlex.quote(socket.socket)} "$@"\n'
        return {
            "brief.md": File(brief.encode(errors="replace")),
            f"bin/{self.name}": File(script.encode(), executable=True),
            "client.py": File.read(CLIENT),
            "token": File(socket.token.encode()),
        }
