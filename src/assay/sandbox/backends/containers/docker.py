"""Docker, and Podman, which takes nearly the same command lines."""

import json
import os
import resource
import shlex
import sys
from functools import cached_property
from pathlib import Path

from assay.errors import BadInput
from assay.sandbox import access
from assay.sandbox.backends.containers import BUILD_SECONDS, KEY_CALLS, ContainerSandbox
from assay.sandbox.backends.containers.images import ask, build_context, dockerfile_of
from assay.sandbox.backends.containers.mounts import Mount
from assay.sandbox.backends.local import memory_limit
from assay.sandbox.step import Image, Step

# What a package manager needs, and no more.
TO_INSTALL = ("CHOWN", "DAC_OVERRIDE", "FOWNER", "SETGID", "SETUID", "KILL")


def _own_limits() -> list[str]:
    """An engine asks for higher ones than it may be able to set."""
    if sys.platform != "linux":
        return []
    most = int(Path("/proc/sys/kernel/pid_max").read_text())
    processes = resource.getrlimit(resource.RLIMIT_NPROC)[1]
    processes = most if processes == resource.RLIM_INFINITY else min(processes, most)
    return [f"--ulimit=nofile={resource.getrlimit(resource.RLIMIT_NOFILE)[1]}", f"--ulimit=nproc={processes}"]


class Docker(ContainerSandbox):
    name = "docker"
    gpu_options: tuple[str, ...] = ("--gpus", "all")

    def fault(self) -> str | None:
        if not self.program:
            return "it is not installed"
        try:
            _ = self.is_rootless
        except BadInput as error:
            return str(error)
        return None

    @cached_property
    def is_rootless(self) -> bool:
        """If so, root inside is this user outside."""
        return "rootless" in ask([self.program, "info", "--format", "{{json .SecurityOptions}}"])

    @property
    def _user(self) -> str:
        """This one, as a container knows it."""
        return "0:0" if self.is_rootless else f"{os.getuid()}:{os.getgid()}"

    def obtain(self, image: Image) -> str:
        dockerfile = dockerfile_of(image)
        if dockerfile:
            with build_context(dockerfile, image) as context:
                build = [
                    self.program,
                    "build",
                    "--quiet",
                    "--network=host",
                    *_own_limits(),
                    "--file",
                    str(context / dockerfile.name),
                ]
                name = ask([*build, str(context)], seconds=BUILD_SECONDS).splitlines()[-1]
            return self._digest(name)
        try:
            return self._digest(image.name)
        except BadInput:
            ask([self.program, "pull", "--quiet", "--", self.full_name(image.name)], seconds=BUILD_SECONDS)
        return self._digest(self.full_name(image.name))

    def full_name(self, name: str) -> str:
        return name

    def _digest(self, name: str) -> str:
        found = ask([self.program, "image", "inspect", "--format", "{{.Id}}", "--", name])
        return f"sha256:{found.removeprefix('sha256:')}"

    def run_line(self, step: Step, digest: str, mounts: list[Mount], name: str) -> list[str]:
        assert step.image
        room = f"{memory_limit(step):.0f}m"
        argv = [
            self.program,
            "run",
            "--rm",
            "--interactive",
            "--name",
            name,
            "--pull=never",
            "--log-driver=none",
        ]
        argv += ["--no-healthcheck", "--pids-limit=-1", "--cap-drop=ALL", "--security-opt=no-new-privileges"]
        argv += [
            "--security-opt=label=disable",
            "--workdir=/",
            f"--tmpfs=/dev/shm:rw,exec,mode=1777,size={room}",
            *self.own_options(step),
        ]
        argv += _own_limits()
        argv += ["--network=host"] if step.network else ["--network=none", "--hostname=localhost"]
        if step.image.is_writable:
            argv += ["--user=0:0", *(f"--cap-add={name}" for name in TO_INSTALL)]
        else:
            argv += [f"--user={self._user}", "--read-only"]
            if all(mount.target != "/tmp" for mount in mounts):
                argv.append(f"--tmpfs=/tmp:rw,exec,mode=1777,size={room}")
        if sys.platform != "linux":  # where the supervisor cannot see its processes
            argv += [f"--memory={room}", f"--memory-swap={room}"]
        devices = access.gpus() if step.devices else []
        others = [device for device in devices if not device.startswith("/dev/nvidia")]
        argv += [f"--device={device}" for device in others]
        if len(others) < len(devices):
            argv += self.gpu_options
        argv += [f"--mount={mount}" for mount in mounts]
        return [*argv, f"--entrypoint={access.SHELL}", digest]

    def own_options(self, step: Step) -> list[str]:
        """Docker would hand on the proxies of its own settings, which may hold a password."""
        names = [f"{kind}_proxy" for kind in ("http", "https", "ftp", "all", "no")]
        return [f"--env={name}=" for name in (*names, *map(str.upper, names))]

    def last_act(self, step: Step) -> str:
        """What it made as root, or as another user, must be this user's to remove."""
        if not (step.image and step.image.is_writable and step.write):
            return ":"
        return shlex.join(["chown", "-hR", self._user, *step.write])

    def remove_line(self, name: str) -> list[str]:
        return [self.program, "rm", "--force", name]


class Podman(Docker):
    name = "podman"
    gpu_options = ("--device=nvidia.com/gpu=all",)

    @cached_property
    def is_rootless(self) -> bool:
        return ask([self.program, "info", "--format", "{{.Host.Security.Rootless}}"]) == "true"

    def full_name(self, name: str) -> str:
        """Podman would ask which registry is meant. It is Docker's, as everywhere else."""
        first, slash, _ = name.partition("/")
        names_a_registry = bool(slash) and ("." in first or ":" in first or first == "localhost")
        return name if names_a_registry else f"docker.io/{name}"

    def own_options(self, step: Step) -> list[str]:
        return ["--http-proxy=false", "--read-only-tmpfs=false", "--image-volume=ignore", *self._filter]

    @cached_property
    def _filter(self) -> list[str]:
        """Podman's own, less the calls that reach this user's key rings, which Docker's refuses anyway."""
        own = Path(ask([self.program, "info", "--format", "{{.Host.Security.SECCOMPProfilePath}}"]))
        if not own.is_file():  # it lies in a virtual machine, with key rings of its own
            return []
        profile = json.loads(own.read_text())
        for rule in profile["syscalls"]:
            rule["names"] = [name for name in rule["names"] if name not in KEY_CALLS]
        return [f"--security-opt=seccomp={self.save('filter.json', json.dumps(profile))}"]
