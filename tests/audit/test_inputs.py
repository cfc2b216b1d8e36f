"""Folders, archives and arXiv ids, and what is refused among them."""

import gzip
import io
import json
import tarfile
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from screen import as_pdf, as_source

from assay.audit.reading import limits

PAPER = as_source(1)


def document(body):
    return rf"\documentclass{{article}}\newtheorem{{thm}}{{Theorem}}\begin{{document}}{body}\end{{document}}".encode()


def tar(files, compression="gz"):
    """A text in place of a file's bytes makes a link."""
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode=f"w:{compression}") as archive:
        for name, content in files.items():
            entry = tarfile.TarInfo(name)
            if isinstance(content, str):
                entry.type = tarfile.SYMTYPE
                entry.linkname = content
                archive.addfile(entry)
            else:
                entry.size = len(content)
                archive.addfile(entry, io.BytesIO(content))
    return packed.getvalue()


def zipped(files):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return packed.getvalue()


def labels(ran):
    return [statement["label"] for statement in ran.json["statements"]]


NOTE = json.dumps({"sources": [{"usage": "toplevel", "filename": "real.tex"}]}).encode()
ARCHIVES = {
    "gzip": tar({"./paper.tex": PAPER}),
    "plain, in a folder": tar(
        {"a/b.tex": document(r"\input{c}"), "a/c.tex": PAPER.replace(b"documentclass", b"x")}, ""
    ),
    "arXiv's note": tar({"00README.json": NOTE, "main.tex": document(""), "real.tex": PAPER}, "xz"),
    "zip": zipped({"paper.tex": PAPER, "__MACOSX/._paper.tex": PAPER}),
    "one file": gzip.compress(PAPER),
}
REFUSED = {
    "leads out": [tar({"../paper.tex": PAPER}), tar({"/paper.tex": PAPER}), zipped({"..\\a.tex": PAPER})],
    "`link` leads out": [tar({"paper.tex": PAPER, "link": "../elsewhere"})],
    "cannot be read": [tar({"paper.tex": PAPER})[:100], zipped({"paper.tex": PAPER})[:100]],
    "several files could be the paper (a.tex, b.tex)": [tar({"a.tex": PAPER, "b.tex": PAPER})],
    "no .tex file": [tar({"notes.txt": b"x"})],
    "cycle (a.tex -> b.tex -> a.tex)": [
        tar({"main.tex": document(r"\input{a}"), "a.tex": rb"\input{b}", "b.tex": rb"\input{./a.tex}"})
    ],
    "outside the paper's folder": [document(r"\input{../other}")],
    "inputs nest deeper": [
        tar({"main.tex": document(r"\input{0}")} | {f"{n}.tex": rb"\input{%d}" % (n + 1) for n in range(50)})
    ],
    "braces and environments": [document("{" * 300)],
    "never closed": [document(r"\newcommand{\a}{{{ x")],
    "expand past the limit": [document(r"\def\a#1{\a{#1#1}}\a{\x}")],
    r"has no \begin{document}": [b"Only words."],
}


@pytest.mark.parametrize("form", ARCHIVES)
def test_an_archive_is_known_by_its_content(write, screen, form):
    assert labels(screen(write("paper.tar", ARCHIVES[form]), "--json")) == ["Theorem 1.1"]


@pytest.mark.parametrize("cause", REFUSED)
def test_a_refusal_names_its_cause_and_writes_nothing(write, screen, tmp_path, cause):
    for content in REFUSED[cause]:
        assert cause in screen(write("in/paper.tar", content), code=2).err
    assert [path.name for path in tmp_path.rglob("*")] == ["in", "paper.tar"]


@pytest.mark.parametrize("pack", [tar, zipped])
def test_limits_on_size_and_count(write, screen, monkeypatch, pack):
    monkeypatch.setattr(limits, "FILE_BYTES", 100_000)
    monkeypatch.setattr(limits, "FILES", 3)
    assert "unpacks to more than" in screen(write("big", pack({"a": bytes(200_000)})), code=2).err
    assert "limit of 3 files" in screen(write("many", pack(dict.fromkeys("abcd", b"x"))), code=2).err


def test_a_link_out_of_a_folder_is_not_followed(write, screen):
    main = write("paper/main.tex", document(r"\input{part}"))
    (main.parent / "part.tex").symlink_to(write("other.tex", "Not the paper's."))
    assert "leads out" in screen(main, code=2).err


@pytest.fixture
def arxiv(monkeypatch):
    """What a server on loopback answers at each path: bytes, or a status."""
    answers = {}

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            answer = answers.get(self.path, 404)
            self.send_response(answer if isinstance(answer, int) else 200)
            self.end_headers()
            self.wfile.write(b"" if isinstance(answer, int) else answer)

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv("ASSAY_ARXIV_URL", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr("assay.audit.reading.arxiv.PAUSE_SECONDS", 0)
        yield answers
        server.shutdown()


def test_an_id_gives_the_source_or_else_the_pdf(arxiv, screen):
    arxiv |= {"/src/2401.00001v2": ARCHIVES["gzip"], "/pdf/math/0301001": as_pdf(1)}
    for name, origin in (("arXiv:2401.00001v2", "source"), ("math/0301001", "pdf")):
        ran = screen(name, "--json")
        assert (ran.json["origin"], labels(ran)) == (origin, ["Theorem 1.1"])


def test_a_download_that_fails_says_why(arxiv, screen, monkeypatch):
    arxiv |= {"/src/2401.00002": 503, "/src/2401.00003": bytes(2000)}
    monkeypatch.setattr(limits, "FILE_BYTES", 1000)
    monkeypatch.setattr("assay.downloads.PAUSES", (0, 0))
    assert "no such paper" in screen("2401.00001", code=2).err
    assert "503" in screen("2401.00002", code=1).err
    assert "larger than the limit" in screen("2401.00003", code=2).err
    assert "no such file" in screen("2401.00001.pdf", code=2).err
