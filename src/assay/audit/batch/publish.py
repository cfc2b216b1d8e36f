"""Publishing what a person has approved: the best first, and only so many new pages a day."""

import time
from pathlib import Path
from typing import Any

from assay.audit.batch import FAULTS, find_audits
from assay.audit.batch.status import status_of
from assay.audit.decisions import approvable_digest
from assay.audit.events import LogbookApproved, LogbookStaged, PageCreated, PagePublished, PageRefused
from assay.audit.publishing import DailyLimit, Target, open_target
from assay.audit.results import open_record
from assay.audit.staging import digest_of, staged_files
from assay.core.ledger import Ledger
from assay.errors import AssayError
from assay.secrets import Secrets

NEW_PAGES, DAY = 20, 86400


def publish(root: Path, address: str, per_day: int = NEW_PAGES) -> list[dict[str, Any]]:
    """What became of each audit: `created`, `updated`, `unchanged`, `waiting`, `not approved` or `failed`."""
    target = open_target(address)
    audits = sorted(map(status_of, find_audits(root)), key=lambda audit: -audit["points"])
    begun = [Path(audit["folder"]) for audit in audits if audit["logbook"]]
    slots = per_day - sum(_created_today(folder, target) for folder in begun)
    names = {folder: _name(folder) for folder in begun}
    results = []
    for audit in audits:
        folder = Path(audit["folder"])
        result = {
            "folder": audit["folder"],
            "points": audit["points"],
            "outcome": "not approved",
            "detail": None,
        }
        if audit["logbook"] in ("approved", "published"):
            before = _created_today(folder, target)
            try:
                _refuse_twins(folder, names)
                result["outcome"], result["detail"] = _publish(folder, target, slots > 0 or before)
            except DailyLimit as error:
                result["outcome"], result["detail"], slots = "waiting", str(error), 0
            except FAULTS as error:
                result["outcome"], result["detail"] = "failed", str(error)
            slots -= _created_today(folder, target) - before
        results.append(result)
    return results


def _publish(folder: Path, target: Target, may_create: bool) -> tuple[str, str]:
    with open_record(folder, Secrets()) as (ledger, record):
        files = staged_files(ledger.state)
        approval = ledger.newest(LogbookApproved)
        staged = ledger.newest(LogbookStaged)
        assert approval and staged
        if not approval.digest == digest_of(files) == approvable_digest(ledger, record):
            raise AssayError("it has changed since it was approved")
        # A page keeps its name under a new title, or the old one would go on showing what was retracted.
        named = ledger.newest(PagePublished, target=target.address) or staged
        new = not target.exists(named.name)
        made = ledger.newest(PageCreated, PageRefused, target=target.address, name=named.name)
        if not new and not (made and isinstance(made, PageCreated)):
            raise AssayError(
                f"{target.address} has a page {named.name} that this audit did not create; "
                "remove that, or give this audit its own `title` or `id`"
            )
        if new:
            if not may_create:
                return "waiting", "the day's new pages are used up"
            # Recorded first: a page whose creation was never confirmed may still have cost a slot.
            ledger.record(PageCreated(target.address, named.name))
            try:
                target.create(named.name)
            except DailyLimit:
                ledger.record(PageRefused(target.address, named.name))
                raise
        last = ledger.newest(PagePublished, target=target.address, name=named.name)
        url = target.upload(named.name, files)
        if not new and last and last.digest == approval.digest:
            return "unchanged", url
        ledger.record(PagePublished(target.address, named.name, approval.digest, url))
        return "updated" if last and not new else "created", url


def _created_today(folder: Path, target: Target) -> bool:
    with Ledger(folder, kind="audit") as ledger:
        last = ledger.newest(PageCreated, PageRefused, target=target.address)
    return bool(last and isinstance(last, PageCreated) and time.time() - last.recorded_at < DAY)


def _name(folder: Path) -> str | None:
    with Ledger(folder, kind="audit") as ledger:
        staged = ledger.newest(LogbookStaged)
    return staged.name if staged else None


def _refuse_twins(folder: Path, names: dict[Path, str | None]) -> None:
    twin = next((other for other, name in names.items() if name == names[folder] and other != folder), None)
    if twin:
        raise AssayError(f"its page would replace that of {twin}; give each audit its own `title` or `id`")
