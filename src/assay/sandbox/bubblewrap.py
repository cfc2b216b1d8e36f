"""The bubblewrap back end: a step gets its own file system, processes and network."""

import functools
import os
import platform
import shlex
import shutil
import stat
import subprocess
import sys
from pathlib import Path

from assay.sandbox import access, seccomp
from assay.sandbox.runner import MACHINE_MB, Launch, Sandbox
from assay.sandbox.step import Step

BRIDGE = str(Path(__file__).resolve().with_name("bridge.py"))


class Bubblewrap:
    name = "bubblewrap"

    def __init__(self) -> None:
        self._program = shutil.which("bwrap")

    def fault(self) -> str | None:
        """Why it does not work on this machine, if it does not."""
        if self._program is None:
            return "bwrap is not installed"
        with Sandbox(self) as sandbox:
            trial = sandbox.run(Step("true", "/"))
        return None if trial.ok else trial.stderr.strip() or "bwrap failed"

    def unenforced(self, door: bool) -> list[str]:
        return [] if _filter() else ["key rings: a step can read the keys of this user's session"]

    def launch(self, step: Step) -> Launch:
        # Never uid 0 inside: some programs refuse to work as root.
        uid, gid = os.getuid() or 1000, os.getgid() or 1000
        room = (
            ["--size", str(int((step.memory_mb or MACHINE_MB / 2) * 2**20))] if _sizes(self._program) else []
        )
        argv = [str(self._program), "--unshare-all", "--unshare-user", "--cap-drop", "ALL"]
        argv += ["--uid", str(uid), "--gid", str(gid), "--die-with-parent", *_system_links()]
        argv += ["--share-net"] * step.network + ["--seccomp", "5"] * bool(_filter())
        argv += ["--proc", "/proc", "--dev", "/dev", *room, "--tmpfs", "/tmp"]
        for device in access.gpus() if step.devices else ():
            argv += ["--dev-bind", device, device]
        command = [access.SHELL, "-c", step.command]
        if (door := step.door) and not step.network:
            python = os.path.realpath(sys.executable)
            step = step.reading(os.path.realpath(sys.base_prefix), BRIDGE, door.socket)
            command = [python, "-I", "-S", BRIDGE, str(door.port), door.socket, *command]
        rules = access.rules(step)
        sources = [access.source(step, path) for path in rules]
        for (path, kind), source in zip(rules.items(), sources, strict=True):
            if kind != "hide":
                argv += ["--bind" if kind == "write" else "--ro-bind", source, path]
            elif os.path.isdir(source):
                argv += ["--tmpfs", path]
            else:
                argv += ["--ro-bind", os.devnull, path]  # mounted without device access, so it won't open
        argv += ["--chdir", "/", "--", access.SHELL, "-c", "echo >&3; . /dev/fd/4"]
        script = f"exec 3>&- 4<&-; cd {shlex.quote(step.cwd)} || exit 126; unset OLDPWD; "
        script += "".join(f"export {shlex.quote(f'{name}={value}')}; " for name, value in step.env.items())
        # A mount holds on to a file, so one that was replaced makes another shape.
        shape = hash((*argv, *map(_identity, sources)))
        return Launch(argv, {}, seccomp=_filter(), script=f"{script}exec {shlex.join(command)}", shape=shape)


def _filter() -> bytes:
    """No namespace keeps a step from the key ring of the session that started it."""
    return seccomp.without_keys() if platform.machine() in seccomp.ARCHITECTURES else b""


def _identity(path: str) -> tuple[int, int]:
    info = os.stat(path)
    return info.st_ino, 0 if stat.S_ISDIR(info.st_mode) else info.st_ctime_ns


@functools.cache
def _system_links() -> list[str]:
    links = filter(os.path.islink, access.SYSTEM)
    return [word for link in links for word in ("--symlink", os.readlink(link), link)]


@functools.cache
def _sizes(program: str) -> bool:
    """Whether it can cap a folder that lives in memory, as it can from version 0.7."""
    return "--size" in subprocess.run([program, "--help"], capture_output=True, text=True).stdout
