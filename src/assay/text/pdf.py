"""Opening a PDF."""

import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager

import pypdfium2
import pypdfium2.raw as pdfium

from assay.errors import BadInput

MAX_PAGES = 1_000
_PDFIUM = threading.RLock()  # it is not safe in two threads, even for two documents


@contextmanager
def open_pdf(name: str, content: bytes) -> Iterator[pypdfium2.PdfDocument]:
    try:
        with _PDFIUM, closing(pypdfium2.PdfDocument(content)) as document:
            if len(document) > MAX_PAGES:
                raise BadInput(f"{name}: more than the limit of {MAX_PAGES:,} pages; give the paper alone")
            yield document
    except pypdfium2.PdfiumError as error:
        if error.err_code in (pdfium.FPDF_ERR_PASSWORD, pdfium.FPDF_ERR_SECURITY):
            raise BadInput(f"{name}: the PDF is encrypted; give a copy without a password") from None
        raise BadInput(f"{name}: the PDF is damaged or cut short; get it again") from None
