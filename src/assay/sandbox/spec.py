"""What a user lets into the sandbox: the table that a task calls [sandbox]."""

import os
from collections.abc import Iterable
from pathlib import Path

from pydantic import Field, field_validator

from assay.config import Megabytes, Section, Text, Texts
from assay.sandbox.step import Image


class SandboxSpec(Section):
    read: Texts = Field(default_factory=list)
    """More paths that steps may read, such as `"~/.cache/data"`."""
    env: Texts = Field(default_factory=list)
    """Names of your variables that steps get."""
    network: bool = False
    """Whether steps get the network."""
    memory: Megabytes | None = None
    """For each step, such as `"8GB"`. By default nine tenths of the machine's."""
    image: Text | None = Field(default=None, exclude_if=lambda image: not image)  # so that digests hold
    """A container image, or a Dockerfile, in which steps run."""

    @field_validator("env")
    @classmethod
    def _names(cls, names: list[str]) -> list[str]:
        for name in names:
            if not (name.isascii() and name.isidentifier()):
                shown = name.partition("=")[0]
                raise ValueError(f"list names alone, such as {shown!r}; the values come from your shell")
        return names

    def image_in(self, folder: Path, kept: Iterable[str]) -> Image | None:
        return Image(self.image, str(folder), tuple(sorted(kept))) if self.image else None

    def paths(self, folder: Path) -> list[str]:
        """`read` as absolute paths, with their links unresolved."""
        return [os.path.normpath(folder / os.path.expanduser(path)) for path in self.read]
