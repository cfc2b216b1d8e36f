"""A fact in the ledger, as a typed model. Each job declares its own in an `events` module."""

from typing import ClassVar

from msgspec import Struct


class Event(Struct, kw_only=True, omit_defaults=True):
    """A field at its default is not stored, so give a new field a default, and earlier ledgers still open."""

    stored_as: ClassVar[str]  # the column `kind`

    # The ledger fills these in.
    event_id: int = 0
    recorded_at: float = 0.0
