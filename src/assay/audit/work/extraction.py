"""Having the judge list a paper's claims, where the user has not."""

from pydantic import BaseModel

from assay.audit.events import ClaimsExtracted
from assay.audit.screening.listing import list_claims
from assay.audit.work.opening import OpenAudit
from assay.errors import AssayError
from assay.judges import Question, TooLong
from assay.reader import Reader
from assay.text.words import one_line

MOST_CLAIMS = 12


class Extracted(BaseModel):
    claim: str
    quote: str


class Extraction(BaseModel):
    claims: list[Extracted]


EXTRACT = Question(
    f"List the paper's main claims, at most {MOST_CLAIMS}. Each is one sentence that could turn out false, with the "
    "paper's own numbers, and ends with the theorem, table or figure that states it. Give with each a passage of "
    "under 1,000 characters that states it, copied character for character.",
    Extraction,
)


def extract_claims(audit: OpenAudit, judge: Reader, name: str) -> list[str]:
    """Keeps the claims whose quotations and numbers are the paper's."""
    audit.progress.doing("Extracting claims")
    reply = judge.ask(EXTRACT, [("paper", audit.folder.best_copy.text)])
    if reply.halt and not isinstance(reply.halt, TooLong):
        raise reply.halt
    if reply.answer is None:
        raise AssayError(f"no claims could be extracted: {reply.failure}; name a file of `claims` instead")
    quotes = {one_line(each.claim, 2000): each.quote[:1000] for each in reply.answer.claims[:MOST_CLAIMS]}
    listed = list_claims(list(filter(None, quotes)), audit.folder.copies.values())
    kept = [each.text for each in listed if audit.locate(quotes[each.text]) and not each.strangers]
    dropped = [text for text in quotes if text not in kept]
    if dropped:
        audit.progress.warn(f"{len(dropped)} extracted claims are dropped: the paper does not say so.")
    if not kept:
        raise AssayError("no extracted claim came with a quotation from the paper; name a file of `claims`")
    audit.add(ClaimsExtracted(name, kept, quotes, dropped))
    return kept
