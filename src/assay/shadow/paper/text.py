"""A PDF's lines. Run as a program, it prints those of a file as JSON: an agent's PDF is read in a sandbox."""

import json
import sys
import unicodedata
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import pypdfium2
import pypdfium2.raw as pdfium

from assay.errors import BadInput
from assay.text.pdf import open_pdf

MAX_BYTES = 100_000_000
MAX_CHARACTERS = 5_000_000
_JOINED = dict.fromkeys((0x2, 0xFFFE))  # what PDFium leaves of a hyphen at the end of a line


class TypesetLine(NamedTuple):
    page: int
    text: str
    size: float


class Typeset(NamedTuple):
    pages: int
    lines: list[TypesetLine]

    @property
    def text(self) -> str:
        return "\n".join(line.text for line in self.lines)


def read_file(path: Path) -> Typeset:
    if not path.is_file():
        raise BadInput(
            f"{path}: {'not a file' if path.exists() else 'no such file'}; give the paper as a PDF"
        )
    if path.stat().st_size > MAX_BYTES:
        raise BadInput(f"{path}: larger than the limit of {MAX_BYTES:,} bytes")
    content = path.read_bytes()
    if b"%PDF-" not in content[:1024]:
        raise BadInput(f"{path}: not a PDF; give the typeset paper")
    lines: list[TypesetLine] = []
    characters = 0
    with open_pdf(str(path), content) as document:
        for number, page in enumerate(document, 1):
            with closing(page), closing(page.get_textpage()) as text:
                characters = characters + text.count_chars()
                if characters > MAX_CHARACTERS:
                    raise BadInput(f"{path}: more than the limit of {MAX_CHARACTERS:,} characters of text")
                lines += _lines(text, number)
        return Typeset(len(document), lines)


def _lines(page: pypdfium2.PdfTextPage, number: int) -> Iterator[TypesetLine]:
    offset = 0  # in UTF-16 units, as PDFium counts
    for raw in page.get_text_range(errors="replace").split("\n"):
        width = len(raw.encode("utf-16-le")) // 2
        text = unicodedata.normalize("NFKC", raw.translate(_JOINED)).strip()
        if text:
            # The largest of a few, since any one may be a superscript or a space that PDFium put in.
            yield TypesetLine(number, text, max(_size(page, offset + width * part // 5) for part in range(5)))
        offset += width + 1


def _size(page: pypdfium2.PdfTextPage, offset: int) -> float:
    index = pdfium.FPDFText_GetCharIndexFromTextIndex(page.raw, offset)
    matrix = pdfium.FS_MATRIX()
    pdfium.FPDFText_GetMatrix(page.raw, index, matrix)
    return float(round(pdfium.FPDFText_GetFontSize(page.raw, index) * abs(matrix.d), 1))


if __name__ == "__main__":
    try:
        print(json.dumps(read_file(Path(sys.argv[1]))))
    except BadInput as error:
        print(error, file=sys.stderr)
        sys.exit(error.exit_status)
