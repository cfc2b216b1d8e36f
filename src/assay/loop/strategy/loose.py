"""Edits that paid off and that the lead lacks, because it moved while they were in flight."""

from assay.loop.strategy.made import Made


class LooseEdits:
    """An edit is named by its try: it is the difference between that try and its parent."""

    def __init__(self, memory: int) -> None:
        """Only the latest `memory` tries are followed."""
        self._memory = memory
        self._holds: dict[int, frozenset[int]] = {}  # by try: the edits that paid, of those that it has in it
        self._paid: dict[int, None] = {}  # oldest first

    def record(self, made: Made, paid: bool, lead: int) -> None:
        """A merge that does not pay has had its edits' last chance."""
        edits = made.edits or (made.number,)
        if paid and not made.aside and made.parent in self._holds:
            self._paid |= dict.fromkeys(edits)
        else:
            self.dismiss(edits)
        inherited = self._holds.get(made.parent, frozenset())
        self._holds[made.number] = frozenset(self._paid.keys() & {*inherited, *edits})
        if len(self._holds) > self._memory:
            oldest = next(number for number in self._holds if number != lead)
            del self._holds[oldest]
            self._paid.pop(oldest, None)

    def lacking(self, lead: int) -> tuple[int, ...]:
        held = self._holds.get(lead)
        if held is None:
            return ()
        return tuple(edit for edit in self._paid if edit not in held)

    def dismiss(self, edits: tuple[int, ...]) -> None:
        for edit in edits:
            self._paid.pop(edit, None)

    def restart(self, lead: int) -> None:
        """The lead has fallen back, so what it was built from is not to be merged in again."""
        self._paid.clear()
        self._holds.setdefault(lead, frozenset())
