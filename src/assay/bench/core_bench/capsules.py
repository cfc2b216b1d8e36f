"""A capsule's files: where they come from, and which of them each level gives."""

import os
import tempfile
from pathlib import Path

from assay.bench.archives import fetch, unpack
from assay.bench.reading import fetched
from assay.errors import BadInput
from assay.progress import Progress

ADDRESS = "https://corebench.cs.princeton.edu/capsules"
RECIPE = ("REPRODUCING.md", "environment", "code/run", "code/run.sh")
WITHHELD = {"hard": ("results", *RECIPE), "medium": ("results",), "easy": RECIPE}


def folder_of(split: Path) -> Path:
    return split.parent / "capsules"


def given(level: str, path: str) -> bool:
    return path.rstrip("/") not in WITHHELD[level]


def obtain(capsule: Path, may_download: bool, progress: Progress) -> None:
    """Afterwards the capsule's folder is there."""
    archive = capsule.with_name(f"{capsule.name}.tar.gz")
    if capsule.is_dir():
        return
    if archive.exists():
        unpack(fetched(archive), capsule, str(archive))
        return
    if not may_download:
        raise BadInput(missing(capsule))
    address = f"{os.environ.get('ASSAY_CAPSULES_URL', ADDRESS).rstrip('/')}/{archive.name}"
    progress.doing(f"Downloading {capsule.name}")
    capsule.parent.mkdir(exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=capsule.parent, prefix=".downloading-") as file:
        fetch(address, file)
        unpack(Path(file.name), capsule, address)


def missing(capsule: Path) -> str:
    return f"{capsule}: the capsule is missing; put it or its .tar.gz there, or set `download = true` in bench.toml"
