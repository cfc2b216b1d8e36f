"""The record of a job: facts in SQLite that are only ever added to, and versions in git."""

from assay.core.ledger.store import STATE, Event, Ledger, StoredRow, make_state

__all__ = ["STATE", "Event", "Ledger", "StoredRow", "make_state"]
