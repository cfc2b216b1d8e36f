"""Time `assay audit screen` on a made-up paper, as a PDF and as source, start-up included.

python benchmarks/screen.py [PAGES]
"""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

LIMIT = 2.0  # seconds, for 50 pages
REPEATS = 5
FONTS = {"roman": "Times-Roman", "bold": "Times-Bold", "italic": "Times-Italic"}
PROSE = (
    "the estimator has a small error on every sample that we draw, and so the same bound holds for its mean."
)


def pdf(pages, trailer=""):
    """A PDF of these pages. A page is a list of lines, or raw drawing; a line is text, or (font, text) pairs."""
    fonts = "".join(f"/{key}<</Type/Font/Subtype/Type1/BaseFont/{name}>>" for key, name in FONTS.items())
    kids = " ".join(f"{3 + 2 * position} 0 R" for position in range(len(pages)))
    objects = ["<</Type/Catalog/Pages 2 0 R>>", f"<</Type/Pages/Count {len(pages)}/Kids[{kids}]>>"]
    for page in pages:
        drawing = page if isinstance(page, str) else f"BT 72 740 Td 12 TL {''.join(map(_line, page))} ET"
        contents = f"/Contents {len(objects) + 2} 0 R/Resources<</Font<<{fonts}>>>>"
        objects.append(f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]{contents}>>")
        objects.append(f"<</Length {len(drawing)}>>stream\n{drawing}\nendstream")
    text = "%PDF-1.4\n"
    table = f"xref\n0 {len(objects) + 1}\n0000000000 65535 f \n"
    for number, body in enumerate(objects, 1):
        table += f"{len(text):010} 00000 n \n"
        text += f"{number} 0 obj\n{body}\nendobj\n"
    end = f"trailer<</Size {len(objects) + 1}/Root 1 0 R{trailer}>>\nstartxref\n{len(text)}\n%%EOF\n"
    return (text + table + end).encode("latin-1")


def _line(line):
    runs = [("roman", line)] if isinstance(line, str) else line
    return "".join(f"/{font} 10 Tf <{text.encode('latin-1').hex()}> Tj " for font, text in runs) + "T*\n"


def as_pdf(pages):
    return pdf(
        [
            [
                [("bold", f"{n} Bounds")],
                [("bold", f"Theorem {n}.1. "), ("italic", PROSE[:80])],
                "x = y + z (" + str(n) + ")",
                f"Table {n}: Errors.",
                *[PROSE] * 52,
            ]
            for n in range(1, pages + 1)
        ]
    )


def as_source(pages):
    page = r"""\section{Bounds}\begin{theorem}It holds.\end{theorem}\begin{equation}x=y+z\end{equation}
\begin{table}\caption{Errors.}\end{table}
"""
    page += (PROSE + r" $\frac{\norm{x}}{\sqrt{n}}$" + "\n") * 52
    preamble = r"\documentclass{article}\newtheorem{theorem}{Theorem}[section]\newcommand{\norm}[1]{\|#1\|}"
    return (preamble + r"\begin{document}" + page * pages + r"\end{document}").encode()


def seconds(paper, claims, pages):
    command = [sys.executable, "-m", "assay", "audit", "screen", paper, "--claims", claims, "--json"]
    start = time.perf_counter()
    printed = subprocess.run(command, check=True, capture_output=True).stdout
    taken = time.perf_counter() - start
    report = json.loads(printed)
    assert len(report["statements"]) == pages
    assert [claim["version_gap"] for claim in report["claims"]] == [False, True]
    return taken


def main(pages):
    slowest = 0.0
    with tempfile.TemporaryDirectory() as folder:
        claims = Path(folder, "claims.txt")
        claims.write_text("Theorem 1.1 and Table 1 agree.\nTheorem 1.2 holds.\n")
        for name, make in (("paper.pdf", as_pdf), ("paper.tex", as_source)):
            paper = Path(folder, name)
            paper.write_bytes(make(pages))
            times = [seconds(paper, claims, pages) for _ in range(REPEATS)]
            median = statistics.median(times)
            slowest = max(slowest, median)
            print(f"{name}, {pages} pages: median {median:.2f} s, from {min(times):.2f} to {max(times):.2f}")
    if pages <= 50 and slowest >= LIMIT:
        sys.exit(f"Slower than the limit of {LIMIT:g} s.")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 50)
