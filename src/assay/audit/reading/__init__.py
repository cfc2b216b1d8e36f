r"""Reading a paper from whatever the user has.

- A PDF: Formulas in its text are mangled, so prefer the source.
- A `.tex` file: Its inputs must be in its own folder, or below.
- A folder: The main file is the one in `00README.json`, else `main.tex` or `ms.tex`, else the only one with a
  `\documentclass`.
- A tar or zip archive, or one compressed `.tex`: gzip, bzip2 or xz; opened in memory.
- An arXiv id or address: Downloads the source, or the PDF if there is none. Without `v4` you get the latest
  version. `ASSAY_ARXIV_URL` names a mirror.

A file is known by its content, not its name.

These are refused: an HTML page saved as a PDF; a PDF that needs a password, is scanned or is damaged; a cycle
of inputs; and an input, link or archive member that leads out of the paper's folder.

In a PDF, a heading starts a line, has a font of its own and does not continue a sentence. Where all text has
one font, the wording decides. Only English labels and the usual kinds of statement are known.

Journal classes that number in their own way can still be misread, most often in sections and equations, and
then a gap can be false or go unreported. A found anchor shows only that the label exists, not that it names
the same thing in the claim's version. Where it matters, screen both the source and the PDF.
"""

import re
from pathlib import Path

from assay.audit.paper import Paper
from assay.audit.reading import archive, arxiv, limits
from assay.audit.reading.latex import read_latex
from assay.audit.reading.sources import SourceFolder, Unpacked, main_file
from assay.errors import BadInput

_WEB_PAGE = re.compile(rb"(?:\xef\xbb\xbf)?\s*<(?:!doctype|html|head|body|script|meta|\?xml|!--)", re.I)


def read_paper(named: str | Path) -> Paper:
    """From a PDF, a LaTeX file or folder, an archive of one, or an arXiv id."""
    path = Path(named)
    try:
        if path.is_dir():
            folder = SourceFolder(path)
            return read_latex(folder, main_file(folder))
        if path.is_file():
            if path.stat().st_size > limits.FILE_BYTES:
                raise BadInput(f"{path}: larger than the limit of {limits.FILE_BYTES:,} bytes")
            return _read(str(path), path.read_bytes(), path)
    except OSError as error:
        raise BadInput(f"{error.filename or path}: {error.strerror}") from None
    identifier = arxiv.identifier(str(named))
    if identifier:
        return _read(f"arXiv:{identifier}", arxiv.download(identifier))
    raise BadInput(f"{named}: no such file or folder, and not an arXiv id such as 2401.01234v2")


def _read(name: str, packed: bytes, path: Path | None = None) -> Paper:
    """By content, since downloads are often misnamed."""
    content = archive.decompress(name, packed)
    if not content:
        raise BadInput(f"{name}: is empty; get the paper again")
    files = archive.unpack(name, content)
    if files is not None:
        unpacked = Unpacked(name, files)
        return read_latex(unpacked, main_file(unpacked))
    if _WEB_PAGE.match(content):
        raise BadInput(
            f"{name}: is an HTML page, not a paper; download the PDF itself, in a browser if need be"
        )
    if re.search(rb"%PDF-\d", content[:1024]):
        from assay.audit.reading.pdf import read_pdf

        return read_pdf(name, content)
    if name.lower().endswith(".pdf"):
        raise BadInput(f"{name}: is not a PDF, despite its name; get the paper again")
    if b"\0" in content[:4096]:
        raise BadInput(f"{name}: is not a PDF, a tar or zip archive, or LaTeX in UTF-8; give one of those")
    if path and content is packed:
        return read_latex(SourceFolder(path.parent), path.name)
    return read_latex(Unpacked(name, {"main.tex": content}), "main.tex")
