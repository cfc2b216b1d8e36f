"""Finding agents, sandboxes, benchmarks and search strategies by name. Assay's own come the same way as any other's.

Each is an entry point of an installed package; docs/extending.md says how to write one.
"""

import functools
from typing import TYPE_CHECKING, Any, Literal

from assay.errors import AssayError, BadInput

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

Kind = Literal["agent", "sandbox", "benchmark", "strategy"]

GROUPS = {
    "agent": "assay.agents",
    "sandbox": "assay.sandboxes",
    "benchmark": "assay.benchmarks",
    "strategy": "assay.strategies",
}


def names(kind: Kind) -> list[str]:
    return sorted(_installed(kind))


def check_name(kind: Kind, name: str) -> str:
    """For a key of a user's file. Raises ValueError, and loads nothing."""
    plain = name.strip().lower()
    if plain not in _installed(kind):
        raise ValueError(f"there is no {kind} {name!r}; choose {', '.join(names(kind))}")
    return plain


def load(kind: Kind, name: str) -> Any:
    try:
        entry = _installed(kind)[check_name(kind, name)]
    except ValueError as error:
        raise BadInput(str(error)) from None
    try:
        return entry.load()
    except (ImportError, AttributeError) as error:
        raise AssayError(f"the {kind} {name!r} cannot be loaded from {entry.value}: {error}") from None


@functools.cache
def _installed(kind: Kind) -> dict[str, "EntryPoint"]:
    """No other package can take the name of one of Assay's own."""
    from importlib.metadata import entry_points

    entries = sorted(entry_points(group=GROUPS[kind]), key=lambda entry: entry.module.startswith("assay."))
    return {entry.name.lower(): entry for entry in entries}
