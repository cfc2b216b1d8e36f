"""How a step in a container reaches the gateway: through a relay on its own loopback."""

import shlex
import sys
from dataclasses import replace
from pathlib import Path

from assay.sandbox.access import SHELL
from assay.sandbox.step import Step

IN_PYTHON = str(Path(__file__).resolve().parents[1] / "bridge.py")
# Debian's and Ubuntu's smallest images have Perl.
IN_PERL = str(Path(__file__).resolve().with_name("bridge.pl"))
HOST = "host.docker.internal"  # as a container in a virtual machine knows the machine around that


def with_door(step: Step) -> Step:
    """A socket's file does not cross into a virtual machine, so there the step needs the network."""
    door = step.door
    is_native = sys.platform == "linux"
    if door is None or (step.network and is_native):
        return step
    arguments = shlex.join([str(door.port), door.socket if is_native else HOST, SHELL, "-c", step.command])
    command = (
        f"if command -v python3 >/dev/null; then exec python3 -I -S {shlex.quote(IN_PYTHON)} {arguments}; "
        f"elif command -v perl >/dev/null; then exec perl {shlex.quote(IN_PERL)} {arguments}; "
        "else echo 'To call a model, the image needs python3 or perl.' >&2; exit 127; fi"
    )
    step = replace(step, command=command).reading(IN_PYTHON, IN_PERL)
    return step.reading(door.socket) if is_native else replace(step, network=True)
