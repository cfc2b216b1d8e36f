"""Apptainer, which clusters have. It runs a .sif, and pulls any other image into this user's cache once."""

import json
import os
import tempfile
from functools import cached_property
from pathlib import Path

import platformdirs

from assay.digests import digest, file_digest
from assay.errors import BadInput
from assay.sandbox import access
from assay.sandbox.backend import HERE, Placement
from assay.sandbox.backends.containers import BUILD_SECONDS, KEY_CALLS, ContainerSandbox
from assay.sandbox.backends.containers.images import ask, dockerfile_of
from assay.sandbox.backends.containers.mounts import Mount
from assay.sandbox.step import Image, Step

# With these, a user's shell would add mounts and variables to every container.
ADDING = (
    "APPTAINERENV_",
    "SINGULARITYENV_",
    "APPTAINER_BIND",
    "SINGULARITY_BIND",
    "APPTAINER_MOUNT",
    "SINGULARITY_MOUNT",
)


class Apptainer(ContainerSandbox):
    name = "apptainer"

    def __init__(self, placement: Placement = HERE) -> None:
        super().__init__(placement)
        self._files: dict[str, Path] = {}  # by digest

    def fault(self) -> str | None:
        return None if self.program else "it is not installed"

    def engine_variables(self) -> dict[str, str]:
        return {name: value for name, value in os.environ.items() if not name.startswith(ADDING)}

    def obtain(self, image: Image) -> str:
        if dockerfile_of(image):
            raise BadInput(
                f"Apptainer cannot build {image.name}; build it with Podman or Docker, and name it or its .sif"
            )
        file = Path(image.folder, os.path.expanduser(image.name))
        if not file.is_file():
            file = platformdirs.user_cache_path("assay") / "images" / f"{digest(image.name)}.sif"
            self._pull(image.name, file)
        found = f"sha256:{file_digest(str(file))}"
        self._files[found] = file.resolve()
        return found

    def _pull(self, name: str, file: Path) -> None:
        """It appears whole or not at all, also where several jobs start at once."""
        if file.exists():
            return
        source = name if "://" in name or "-archive:" in name else f"docker://{name}"
        file.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=file.parent) as scratch:
            ask([self.program, "build", f"{scratch}/new.sif", source], seconds=BUILD_SECONDS)
            os.rename(f"{scratch}/new.sif", file)

    @cached_property
    def _filter(self) -> Path:
        """On a cluster, a user's key rings often hold their Kerberos tickets."""
        refused = {"names": KEY_CALLS, "action": "SCMP_ACT_ERRNO"}
        return self.save(
            "filter.json", json.dumps({"defaultAction": "SCMP_ACT_ALLOW", "syscalls": [refused]})
        )

    @cached_property
    def _own_name(self) -> Path:
        return self.save("hosts", "127.0.0.1 localhost\n::1 localhost\n")

    def run_line(self, step: Step, digest: str, mounts: list[Mount], name: str) -> list[str]:
        assert step.image
        argv = [
            self.program,
            "--quiet",
            "exec",
            "--containall",
            "--no-init",
            "--no-home",
            "--no-eval",
            "--pwd=/",
        ]
        argv += ["--no-mount=bind-paths,cwd,hostfs", "--no-privs", f"--security=seccomp:{self._filter}"]
        # Root in a container may lack a capability, and then needs a namespace as others do.
        if not os.getuid():
            argv.append("--userns")
        if not step.network:
            argv += ["--net", "--network=none", "--hostname=localhost"]
        if step.image.is_writable:
            argv.append("--writable-tmpfs")
        devices = access.gpus() if step.devices else []
        others = [Mount(device, device, True) for device in devices if not device.startswith("/dev/nvidia")]
        if len(others) < len(devices):
            argv.append("--nv")
        hosts = Mount("/etc/hosts" if step.network else str(self._own_name), "/etc/hosts", False)
        argv += [f"--mount={mount}" for mount in (*mounts, *others, hosts)]
        return [*argv, str(self._files[digest]), access.SHELL]
