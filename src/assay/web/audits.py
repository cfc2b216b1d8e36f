"""What a person decides of an audit in the viewer. Each decision carries the digest of what the page showed."""

from pathlib import Path

from assay import jobs
from assay.errors import BadInput
from assay.web.site import FormFields, ViewerSite


def add_to(site: ViewerSite) -> None:
    from assay.audit import decisions

    def approve(root: Path, fields: FormFields) -> str:
        claim = fields.number("claim")
        reduced = fields.text("reduced").strip() or None
        ruling = decisions.approve_claim(_decided(root, fields), claim, fields.text("digest"), reduced)
        if ruling.awaits == "person":
            return f"Approved: you found no fault in the test. Claim {claim} now waits for you to judge its result."
        return f"Approved. Claim {claim} is {ruling.verdict}."

    def reject(root: Path, fields: FormFields) -> str:
        claim = fields.number("claim")
        ruling = decisions.reject(_decided(root, fields), claim, fields.text("digest"), fields.text("reason"))
        return f"Rejected. Claim {claim} is {ruling.verdict}."

    def undo(root: Path, fields: FormFields) -> str:
        claim = fields.number("claim")
        ruling = decisions.undo(_audit(root, fields), claim, fields.number("decision"))
        return f"Undone. Claim {claim} is {ruling.verdict}."

    site.action("approve", approve)
    site.action("reject", reject)
    site.action("undo", undo)


def _decided(root: Path, fields: FormFields) -> Path:
    if not fields.text("sure"):
        raise BadInput("tick the box to say that you mean it")
    return _audit(root, fields)


def _audit(root: Path, fields: FormFields) -> Path:
    for folder in jobs.folders_of(root):
        if str(folder.relative_to(root)) == fields.text("audit"):
            return folder
    raise BadInput("that audit is not in this folder")
