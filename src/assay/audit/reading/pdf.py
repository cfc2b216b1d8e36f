"""A PDF's text, line by line, with the fonts that tell a heading from a mention."""

import ctypes
import re
import sys
from collections.abc import Iterator
from contextlib import closing
from functools import partial

import pypdfium2
import pypdfium2.raw as pdfium

from assay.audit.paper import Doubt, Paper
from assay.audit.reading import limits
from assay.audit.reading.headings import Font, PageLine, find_parts
from assay.config import nfkc
from assay.errors import BadInput
from assay.text.pdf import open_pdf
from assay.text.words import count, one_line

FEW_CHARACTERS = 100  # a scanned page may still carry a stamp or a page number
# PDFium joins a hyphenated line to the next with U+0002, even where a caption comes between.
_LINE_END = re.compile(r"\n|\x02(?=(?:Table|Figure|Fig\.|Algorithm) \w)")


def read_pdf(name: str, content: bytes) -> Paper:
    with open_pdf(name, content) as document:
        lines, pictures = _read_pages(name, document)
        pages = len(document)
    if not lines or len(pictures) == pages:
        raise BadInput(f"{name}: the PDF has no text, as if scanned; give the LaTeX source or a typeset PDF")
    parts, doubts = find_parts(lines)
    if pictures:
        which = one_line(", ".join(map(str, pictures)), 60)
        doubts.append(Doubt(f"no text could be read from {count(len(pictures), 'page')} ({which})"))
    return Paper("pdf", "\n".join(line.text for line in lines), tuple(parts), tuple(doubts))


def _read_pages(name: str, document: pypdfium2.PdfDocument) -> tuple[list[PageLine], list[int]]:
    """The lines, and the pages that are only pictures."""
    lines: list[PageLine] = []
    pictures = []
    size = 0
    for number, page in enumerate(document, 1):
        with closing(page), closing(page.get_textpage()) as text:
            size += text.count_chars()
            if size > limits.TEXT_BYTES:
                raise BadInput(f"{name}: more than the limit of {limits.TEXT_BYTES:,} characters of text")
            found = list(_lines(text, number))
            letters = sum(map(str.isalnum, "".join(line.text for line in found)[:5000]))
            is_bare = letters < FEW_CHARACTERS and not any(re.match(r"Fig|Tab", line.text) for line in found)
            if is_bare and any(True for _ in page.get_objects([pdfium.FPDF_PAGEOBJ_IMAGE])):
                pictures.append(number)
            lines += found
    return lines, pictures


def _lines(page: pypdfium2.PdfTextPage, number: int) -> Iterator[PageLine]:
    # A character at a time, since offsets into PDFium's text of a page drift from those of its fonts.
    codes = map(partial(pdfium.FPDFText_GetUnicode, page.raw), range(page.count_chars()))
    characters = "".join(chr(min(code, sys.maxunicode)) for code in codes)
    offset = 0
    for raw in _LINE_END.split(characters):
        text = raw.strip()
        if text:
            first = offset + len(raw) - len(raw.lstrip())
            fonts = _font(page, first), _font(page, first + len(text) - 1)
            paired = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
            yield PageLine(nfkc(re.sub(r"[\x00-\x08]", "", paired)), number, *fonts)
        offset += len(raw) + 1


def _font(page: pypdfium2.PdfTextPage, index: int) -> Font:
    name = ctypes.create_string_buffer(256)
    matrix = pdfium.FS_MATRIX()
    pdfium.FPDFText_GetFontInfo(page.raw, index, name, len(name), None)
    pdfium.FPDFText_GetMatrix(page.raw, index, matrix)
    size = pdfium.FPDFText_GetFontSize(page.raw, index) * abs(matrix.d)
    return Font(name.value.decode(errors="replace").rpartition("+")[2], round(size, 1))
