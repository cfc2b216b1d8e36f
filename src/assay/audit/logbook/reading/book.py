"""A logbook, read once for all the checks."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from assay.audit.logbook.reading import statements
from assay.audit.logbook.reading.homes import find_homes
from assay.audit.logbook.reading.pages import decode, read_pages
from assay.audit.logbook.reading.statements import Statement
from assay.audit.logbook.reading.view import judge_view
from assay.audit.screening.claims import MAX_CLAIMS
from assay.config import json_object

SETTINGS = "../metadata.json"  # Trackio's local settings, beside the logbook's folder


class Book:
    def __init__(self, files: Mapping[str, bytes], claims: Sequence[str] = ()) -> None:
        """Without the list of claims, they are taken to run up to the highest that has a page."""
        self.files, self.claims = files, claims
        self.pages = read_pages(files)
        self.view = judge_view(self.pages)
        self.homes = find_homes(self.pages)
        self.count = len(claims) or max((n for n in self.homes if n <= MAX_CLAIMS), default=0)
        self.stated: dict[int, list[Statement]] = defaultdict(list)
        for statement in statements.stated(self.pages, self.homes):
            self.stated[statement.claim].append(statement)
        self.printed = statements.printed(self.pages)
        manifest, local = (
            json_object(decode(files.get(path, b""))) or {} for path in ("logbook.json", SETTINGS)
        )
        self.settings = manifest | {key: value for key, value in local.items() if value}

    def says(self, claim: int) -> Statement | None:
        """One of the four words comes before any other, and then the claim's own page."""
        said = self.stated.get(claim, ())
        return min(said, key=lambda each: (not each.is_verdict, not each.at_home), default=None)
