"""A panel at work on documents."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

from assay.core.outages import Outages
from assay.judges.asking import Ask, ask_all, check_all, gravest_halt, open_judge
from assay.judges.panel import Panel
from assay.judges.prompts import ADDED_CLAIMS, KIND_OF_EDIT, EditKind
from assay.judges.question import A, Exhibits, Question, Reply
from assay.judges.quotes import Source
from assay.judges.rating import Assessment, Rating
from assay.models import Call, Wallet
from assay.secrets import Secrets

if TYPE_CHECKING:
    from assay.judges.judge import Judge

SHORTEST_BACKING = 3  # words; fewer are found in any evidence


class Judges:
    """Its methods raise OverBudget, Unavailable, TooLong, or Denied."""

    def __init__(self, panel: Panel, members: Sequence["Judge"]) -> None:
        self._panel = panel
        self._members = members

    def assess(self, document: str, seconds: float) -> Assessment:
        """Every judge once, in parallel."""
        exhibits = self._panel.exhibits(document=document)
        replies = _replies([Ask(judge, self._panel.review, exhibits) for judge in self._members], seconds)
        source = Source(document)
        names = (judge.spec.called for judge in self._members)
        return Assessment([Rating.of(*each, source) for each in zip(names, replies, strict=True)])

    def unbacked(self, before: str, after: str, seconds: float) -> list[str] | None:
        """The factual claims that a rewrite adds without backing. None: it could not be checked."""
        if before.split() == after.split():
            return []
        found = self._ask_first(ADDED_CLAIMS, self._panel.exhibits(before=before, after=after), seconds)
        if found is None:
            return None
        known = Source(before, *self._panel.evidence)
        # A claim's own words are no proof of it: "we are profitable" stands in "once we are profitable".
        bare = (
            each.claim.strip() for each in found.claims if not known.holds(each.backing, SHORTEST_BACKING)
        )
        return list(dict.fromkeys(filter(None, bare)))

    def kind_of_edit(self, before: str, after: str, seconds: float) -> EditKind | None:
        if before.split() == after.split():
            return "nothing"
        edit = self._ask_first(KIND_OF_EDIT, [("before", before), ("after", after)], seconds)
        return edit.kind if edit else None

    def _ask_first(self, question: Question[A], exhibits: Exhibits, seconds: float) -> A | None:
        return _replies([Ask(self._members[0], question, exhibits)], seconds)[0].answer


@contextmanager
def open_judges(
    panel: Panel,
    wallet: Wallet,
    secrets: Secrets,
    record: Callable[[Call], object],
    holdout: bool = False,
    outages: Outages | None = None,
) -> Iterator[Judges]:
    """The held-out judges alone, or the others. Raises BadInput at no cost for a missing key or price."""
    with ExitStack() as stack:
        opened = (open_judge(spec, wallet, secrets, record, outages) for spec in panel.judges(holdout))
        yield Judges(panel, [stack.enter_context(judge) for judge in opened])


def _replies(asks: Sequence[Ask[A]], seconds: float) -> list[Reply[A]]:
    check_all(asks)
    replies = ask_all(asks, seconds)
    halt = gravest_halt(replies)
    if halt:
        raise halt
    return replies
