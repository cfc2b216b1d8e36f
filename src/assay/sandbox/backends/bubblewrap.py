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

from assay.sandbox import access
from assay.sandbox.backend import HERE, Placement
from assay.sandbox.backends import seccomp
from assay.sandbox.backends.local import Launch, LocalSandbox, memory_limit
from assay.sandbox.step import Step

BRIDGE = str(Path(__file__).resolve().with_name("bridge.py"))
APPARMOR_SETTING = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")
APPARMOR_REMEDY = (
    "AppArmor restricts user namespaces here, as on Ubuntu 24.04. To allow them to bubblewrap alone, run "
    "`sudo apt-get install apparmor-profiles && "
    "sudo cp /usr/share/apparmor/extra-profiles/bwrap-userns-restrict /etc/apparmor.d/ && "
    "sudo apparmor_parser -r /etc/apparmor.d/bwrap-userns-restrict`"
)
NAMESPACES_REMEDY = (
    "it needs user namespaces, which a container or the setting `user.max_user_namespaces` may forbid"
)


class Bubblewrap(LocalSandbox):
    name = "bubblewrap"

    def __init__(self, placement: Placement = HERE) -> None:
        super().__init__(placement)
        self._program = shutil.which("bwrap")

    def fault(self) -> str | None:
        if self._program is None:
            return "bwrap is not installed; `apt-get install bubblewrap` installs it"
        trial = self.start(Step("true", "/")).wait()
        if trial.ok:
            return None
        cause = trial.stderr.strip() or "bwrap failed"
        remedy = _remedy(cause)
        return f"{cause.rstrip('.')}; {remedy}" if remedy else cause

    def unenforced(self, door: bool = False) -> list[str]:
        if _filter():
            return []
        return ["key rings: a step can read the keys of this user's session"]

    def launch(self, step: Step) -> Launch:
        # Never uid 0 inside: some programs refuse to work as root.
        uid = os.getuid() or 1000
        gid = os.getgid() or 1000
        # No smaller than the limit on memory, so that a step that fills such a folder is stopped for it.
        room = ["--size", str(int(memory_limit(step) * 2**20))] if _sizes(self._program) else []
        argv = [str(self._program), "--unshare-all", "--unshare-user", "--cap-drop", "ALL"]
        argv += ["--uid", str(uid), "--gid", str(gid), "--die-with-parent", *_system_links()]
        # With only loopback, the machine's own name would lead nowhere, and torchrun's workers call it.
        argv += ["--share-net"] if step.network else ["--hostname", "localhost"]
        if _filter():
            argv += ["--seccomp", "5"]
        argv += ["--proc", "/proc", "--dev", "/dev", *room, "--tmpfs", "/dev/shm", *room, "--tmpfs", "/tmp"]
        for device in access.gpus() if step.devices else ():
            argv += ["--dev-bind", device, device]
        command = [access.SHELL, "-c", step.command]
        door = step.door
        if door and not step.network:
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


def _remedy(cause: str) -> str | None:
    if APPARMOR_SETTING.exists() and APPARMOR_SETTING.read_text().strip() == "1":
        return APPARMOR_REMEDY
    if "namespace" in cause and "bwrap:" in cause:
        return NAMESPACES_REMEDY
    return None


def _filter() -> bytes:
    """No namespace keeps a step from the key ring of the session that started it."""
    if platform.machine() in seccomp.ARCHITECTURES:
        return seccomp.for_bubblewrap()
    return b""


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
