"""Apptainer, which clusters have. Each image is unpacked once into this user's cache, so that a step starts quickly."""

import os
import tempfile
from pathlib import Path

import platformdirs

from assay.digests import digest, file_digest
from assay.errors import BadInput
from assay.sandbox import access
from assay.sandbox.backends.containers import BUILD_SECONDS, ContainerSandbox
from assay.sandbox.backends.containers.images import ask, dockerfile_of
from assay.sandbox.backends.containers.mounts import Mount
from assay.sandbox.files.workspace import remove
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

    @property
    def _cache(self) -> Path:
        return platformdirs.user_cache_path("assay") / "images"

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
            file = self._cache / f"{digest(image.name)}.sif"
            has_scheme = "://" in image.name or "-archive:" in image.name
            self._build(file, image.name if has_scheme else f"docker://{image.name}")
        found = file_digest(str(file))
        self._build(self._cache / found, str(file), "--sandbox", "--fix-perms")
        return f"sha256:{found}"

    def _build(self, place: Path, source: str, *options: str) -> None:
        """It appears whole or not at all, also where several jobs start at once."""
        if place.exists():
            return
        place.parent.mkdir(parents=True, exist_ok=True)
        scratch = Path(tempfile.mkdtemp(dir=place.parent))
        try:
            ask([self.program, "build", *options, str(scratch / "new"), source], seconds=BUILD_SECONDS)
            if not place.exists():
                (scratch / "new").rename(place)
        finally:
            remove(scratch)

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
        argv += ["--no-mount=bind-paths,cwd,hostfs", "--no-privs"]
        if not step.network:
            argv += ["--net", "--network=none", "--hostname=localhost"]
        if step.image.is_writable:
            argv.append("--writable-tmpfs")
        devices = access.gpus() if step.devices else []
        others = [Mount(device, device, True) for device in devices if not device.startswith("/dev/nvidia")]
        if len(others) < len(devices):
            argv.append("--nv")
        argv += [f"--mount={mount}" for mount in (*mounts, *others)]
        return [*argv, str(self._cache / digest.removeprefix("sha256:")), access.SHELL]
