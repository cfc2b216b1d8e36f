"""A Harbor task's folder: its task.toml, and what its Dockerfile says of the working folder."""

import json
import posixpath
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from pydantic import Field

from assay.bench.reading import TaskEntry, entry_of, text_of
from assay.config import read_text, toml_table

CONFIG, INSTRUCTION, TEST, DOCKERFILE = (
    "task.toml",
    "instruction.md",
    "tests/test.sh",
    "environment/Dockerfile",
)
USUAL_FOLDER = "/app"
ROOT = (None, "root", "0", 0)

Amount = Annotated[float, Field(gt=0, allow_inf_nan=False)]


class Phase(TaskEntry):
    timeout_sec: Amount | None = None
    user: str | int | None = None
    network_mode: str | None = None
    env: dict[str, str] = Field(default_factory=dict)


class Verifier(Phase):
    environment_mode: str | None = None
    environment: Any = None


class ContainerTable(TaskEntry):
    docker_image: str | None = None
    os: str = "linux"
    memory_mb: Amount | None = None
    gpus: int | None = None
    tpu: Any = None
    mcp_servers: Any = None
    healthcheck: Any = None
    workdir: str | None = None
    network_mode: str | None = None
    allow_internet: bool | None = None
    env: dict[str, str] = Field(default_factory=dict)


class HarborConfig(TaskEntry):
    agent: Phase = Phase()
    verifier: Verifier = Verifier()
    solution: Phase = Phase()
    environment: ContainerTable = ContainerTable()
    steps: Any = None
    optimization: Any = None  # AutoLab's: the reward measures a gain, and the reference earns a part of it

    @property
    def verifier_seconds(self) -> float:
        return self.verifier.timeout_sec or 600

    def allows_network(self, phase: Phase) -> bool:
        """An allowlist cannot be enforced, so it gives none."""
        mode = phase.network_mode or self.environment.network_mode
        if mode is None:
            return self.environment.allow_internet is not False
        return mode == "public"


class Copied(NamedTuple):
    source: str  # a pattern, from the Dockerfile's folder
    target: str  # in the image; a folder's ends in a slash


def is_task(folder: Path) -> bool:
    return (folder / CONFIG).is_file()


def read_config(folder: Path) -> HarborConfig:
    file = folder / CONFIG
    return entry_of(toml_table(file, read_text(file)), HarborConfig, file)


def unsupported(folder: Path, config: HarborConfig) -> str:
    """What the task needs beyond one container for each step."""
    container = config.environment
    verifier = config.verifier
    features = {
        "Docker Compose": any((folder / "environment").glob("docker-compose.y*ml")),
        "several steps": config.steps,
        "Windows": container.os.lower() != "linux",
        "a TPU": container.tpu,
        "MCP servers": container.mcp_servers,
        "a service that runs in its container": container.healthcheck,
        "a separate image for its verifier": verifier.environment or verifier.environment_mode == "separate",
        "a user other than root": config.agent.user not in ROOT or verifier.user not in ROOT,
    }
    return " and ".join(name for name, is_needed in features.items() if is_needed)


def read_dockerfile(folder: Path) -> tuple[str, list[Copied]]:
    """The last stage's WORKDIR, or "/", and what that stage copies from the task's own files."""
    workdir = "/"
    copies: list[Copied] = []
    for command, words in _instructions(folder / DOCKERFILE):
        paths = [word for word in words if not word.startswith("--")]
        is_own = not any(word.startswith(("--from", "<<")) for word in words)
        if command == "FROM":
            workdir = "/"
            copies = []
        elif command == "WORKDIR" and paths:
            workdir = posixpath.normpath(posixpath.join(workdir, paths[0]))
        elif command == "COPY" and is_own and paths:
            target = posixpath.normpath(posixpath.join(workdir, paths[-1]))
            if paths[-1].endswith(("/", ".")) or target == workdir:
                target = target.rstrip("/") + "/"
            copies += [Copied(posixpath.normpath(source).lstrip("/"), target) for source in paths[:-1]]
    return workdir, copies


def choose_folder(*candidates: str | None) -> str:
    """The first that can be mounted: neither the root, nor a path with a variable in it."""
    usable = (
        posixpath.normpath(path) for path in candidates if path and path.startswith("/") and "$" not in path
    )
    return next((path for path in usable if path.strip("/")), USUAL_FOLDER)


def _instructions(dockerfile: Path) -> Iterator[tuple[str, list[str]]]:
    text = text_of(dockerfile) if dockerfile.is_file() else ""
    text = re.sub(r"(?m)^[ \t]*#.*\n", "", text)
    for line in re.sub(r"\\[ \t]*\r?\n", " ", text).splitlines():
        found = re.match(r"(?i)\s*(FROM(?!.*\simport\s)|WORKDIR|COPY)\s+(.*)", line)
        if found:
            with suppress(ValueError):
                words = json.loads(found[2]) if found[2].startswith("[") else shlex.split(found[2])
                yield found[1].upper(), list(map(str, words))
