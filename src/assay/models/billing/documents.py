"""The most tokens that the images and documents in a request can count as. Their bytes say nothing of that."""

import base64
from contextlib import closing
from typing import Any, NamedTuple

from assay.errors import BadInput

_IMAGES = ("image", "image_url", "input_image")
_DOCUMENTS = ("document", "file", "input_file")
LARGEST_IMAGE = 50_000  # the dearest known: gpt-4o-mini counts up to 48,169
ORDINARY_IMAGE = 5_000  # Claude's largest, and other models' picture of a page


class Attachment(NamedTuple):
    encoded: str  # as it stands in the request
    tokens: int | None  # None: the request does not show how large it is


def measure_attachment(part: dict[str, Any], model: str) -> Attachment | None:
    """None for a part that is no attachment, or that is plain text."""
    kind = part.get("type")
    if kind not in (*_IMAGES, *_DOCUMENTS):
        return None
    source = part.get("source") or part.get("image_url") or part.get("file") or part
    if isinstance(source, dict):
        if source.get("type") in ("text", "content"):
            return None
        source = source.get("data") or source.get("url") or source.get("file_data")
    encoded = source if isinstance(source, str) else ""
    if kind in _IMAGES:
        return Attachment(encoded, ORDINARY_IMAGE if "claude" in model else LARGEST_IMAGE)
    page_image = LARGEST_IMAGE if "4o-mini" in model else ORDINARY_IMAGE
    return Attachment(encoded, _pdf_tokens(encoded, page_image))


def _pdf_tokens(encoded: str, page_image: int) -> int | None:
    """A provider shows the model each page's text and a picture of it."""
    from assay.text.pdf import open_pdf

    tokens = 0
    try:
        with open_pdf("the request", base64.b64decode(encoded.rpartition(",")[2])) as document:
            for page in document:
                with closing(page), closing(page.get_textpage()) as text:
                    tokens += page_image + len(text.get_text_range().encode(errors="replace"))
    except (BadInput, ValueError):
        return None
    return tokens
