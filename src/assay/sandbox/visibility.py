"""What a step sees of this machine, beyond its own workspace. Every job's steps get that from here."""

import os
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import NamedTuple

from assay.sandbox.access import within
from assay.sandbox.files import toolchain
from assay.sandbox.files.survey import HISTORIES


class Visibility(NamedTuple):
    """As the fields of a `Step`."""

    read: tuple[str, ...]
    hide: tuple[str, ...]
    sealed: tuple[str, ...]


def decide_visibility(
    folder: Path,
    scratch: Path,
    *,
    tools: Iterable[str],
    shown: Iterable[str],
    kept: Collection[str],
    secrets: Collection[str],
    hidden: Iterable[str] = (),
    granted: Iterable[str] = (),
) -> Visibility:
    """All are real paths. `folder` is the job's.

    `tools` are the programs that the step needs, and `shown` its data. Neither opens what is `kept` from it,
    such as answers, nor the `secrets`. What is `hidden` is only out of sight. `granted` may lie in a kept folder.
    """
    kept = {path for path in kept if not os.path.islink(path)}
    outermost = _outermost(kept)
    credentials = tuple(f"{path}/" for path in secrets if os.path.basename(path) not in HISTORIES)
    read = {*shown, *(path for path in tools if not path.startswith(credentials))}
    read = {path for path in read if not any(within(path, place) for place in outermost)}

    hide = {
        *outermost,
        *_outermost(secrets),
        *hidden,
        str(scratch),
        str(folder / ".git"),
        str(folder / ".assay"),
    }
    hide |= {str(parent / name) for parent in folder.parents for name in (".git", ".env", ".assay")}
    hide |= {*toolchain.secrets(), str(folder), str(folder / ".env")} - read
    read |= set(granted) - hide

    # An agent's command opens the files that it names, and must open none of these.
    around_read = {str(parent) for path in read for parent in Path(path).parents}
    closed = {*kept, *secrets}
    state = folder / ".assay"
    if str(state) in around_read:
        closed |= {str(path) for path in state.iterdir()} - read
    sealed = _outermost(closed - around_read)
    return Visibility(tuple(sorted(read)), tuple(sorted(hide)), tuple(sorted(sealed)))


def _outermost(paths: Collection[str]) -> set[str]:
    every = set(paths)
    return {path for path in every if os.path.dirname(path) not in every}
