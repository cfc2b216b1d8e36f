"""Building an image from a Dockerfile, and talking to an engine."""

import os
import subprocess
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from assay.errors import BadInput
from assay.sandbox.access import within
from assay.sandbox.files.workspace import Workspace
from assay.sandbox.site import Shown, tree_of
from assay.sandbox.step import Image

DOCKERFILES = ("Dockerfile", "Containerfile")
ASKING_SECONDS = 60


def dockerfile_of(image: Image) -> Path | None:
    """None if it names an image that is built already."""
    place = Path(image.folder, os.path.expanduser(image.name))
    is_named_so = any(word.lower() in place.name.lower() for word in DOCKERFILES)
    if is_named_so and place.is_file():
        return place.resolve()
    found = [place / name for name in DOCKERFILES if (place / name).is_file()]
    if found:
        return found[0].resolve()
    if (is_named_so and ":" not in place.name) or (
        image.name.startswith((".", "/", "~")) and not place.exists()
    ):
        raise BadInput(f"{place}: `image` names it, and it is not there")
    return None


@contextmanager
def build_context(dockerfile: Path, image: Image) -> Iterator[Path]:
    """A copy of its folder with the small files that every step may see, so that `COPY . .` puts no answer in reach."""
    folder = dockerfile.parent
    kept = [path for path in image.kept if within(path, str(folder)) and path != str(folder)]

    def is_wanted(path: str) -> bool:
        return not any(within(f"{folder}/{path}".rstrip("/"), place) for place in kept)

    tree = tree_of(folder, wanted=is_wanted)
    large = [path for path, node in tree.items() if isinstance(node, Shown)]
    with tempfile.TemporaryDirectory(prefix="assay-build-") as copy:
        Workspace(Path(copy)).lay({path: node for path, node in tree.items() if path not in large})
        yield Path(copy)


def ask(argv: list[str], env: Mapping[str, str] | None = None, seconds: float = ASKING_SECONDS) -> str:
    """What the engine prints. Raises BadInput with the end of what it said, if it fails."""
    try:
        done = subprocess.run(
            argv,
            env=env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=seconds,
        )
    except subprocess.TimeoutExpired:
        raise BadInput(f"`{Path(argv[0]).name} {argv[1]}` did not end in {seconds:.0f} s") from None
    if done.returncode:
        said = "\n".join((done.stdout + done.stderr).strip().splitlines()[-8:])
        raise BadInput(f"`{Path(argv[0]).name} {argv[1]}` failed: {said[-1500:]}")
    return done.stdout.strip()
