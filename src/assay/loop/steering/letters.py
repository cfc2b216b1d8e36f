"""What a user can send to a loop beside words: a veto, and an edit of their own."""

from assay.core.inbox import Letter


class Veto(Letter):
    stored_as = "veto"

    number: int
    reason: str


class OwnEdit(Letter):
    stored_as = "own edit"

    description: str
    files: dict[str, tuple[bytes, bool]]  # the folder's editable files, as they were
