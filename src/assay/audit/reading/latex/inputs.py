"""Commands that read other files: inputs, classes and packages."""

import posixpath
import re

from assay.audit.paper import EQUATION, SECTION
from assay.audit.reading import limits
from assay.audit.reading.latex import templates
from assay.audit.reading.latex.document import Commands, Document
from assay.audit.reading.sources import escapes

commands = Commands()
# A % in \verb, \url or a listing starts no comment. Line ends stay, so that line numbers do.
_COMMENT = re.compile(
    r"(\\verb\*?([^A-Za-z\s*])[^\n]{0,200}?\2|\\(?:url|href)\{[^{}\n]{0,500}\}|\\.)|%[^\n]*",
)
_ARTWORK = (".pdf_tex", ".pdf_t", ".eps_tex", ".pgf", ".tikz", ".bbl")


def open_file(document: Document, path: str) -> bool:
    """Whether there is such a file."""
    stream = document.stream
    content = document.sources.read(path)
    if content is None:
        return False
    if path in stream.open_files:
        cycle = " -> ".join([*stream.open_files[stream.open_files.index(path) :], path])
        raise stream.fault(f"an \\input cycle ({cycle}); remove one of these inputs")
    if len(stream.open_files) >= limits.NESTING:
        raise stream.fault(f"inputs nest deeper than the limit of {limits.NESTING}; flatten them")
    if not stream.open_files:
        stream.place = (path, 1)
    document.bytes_read += len(content) + limits.TEXT_BYTES // limits.FILES  # even an empty file takes time
    if document.bytes_read > limits.TEXT_BYTES:
        raise stream.fault(
            f"more than the limit of {limits.TEXT_BYTES:,} bytes of LaTeX; give the PDF instead"
        )
    # Only names and numbers are interpreted, so a stray byte of an older encoding does no harm.
    text = re.sub(r"\r\n?", "\n", content.decode("utf-8-sig", errors="replace"))
    stream.push(rf"\@endoffile{{{len(document.branches)}}}")
    stream.open(path, _COMMENT.sub(lambda found: found[1] or "", text))
    return True


def _open_any(document: Document, names: list[str]) -> bool:
    folders = dict.fromkeys(posixpath.dirname(file) for file in (document.main, document.stream.place[0]))
    paths = [posixpath.normpath(posixpath.join(folder, name)) for folder in folders for name in names]
    return any(open_file(document, path) for path in paths if not escapes(path))


@commands.on("input include subfile import subimport inputfrom subinputfrom InputIfFileExists @input")
def _input(document: Document, command: str) -> None:
    stream = document.stream
    stream.star()
    folder = stream.argument() if command.endswith(("import", "from")) else ""
    written = stream.argument() if stream.peek(r"\{") else stream.take(r"[^\s{}\\]+")
    name = posixpath.join(document.state.printed(folder), document.state.printed(written).strip('"'))
    if escapes(posixpath.join(posixpath.dirname(document.main), name)):
        raise stream.fault(f"{name} is outside the paper's folder; give a folder that holds both")
    if name.endswith(_ARTWORK) or "jobname" in name or _open_any(document, [f"{name}.tex", name]):
        return
    if document.started and "Exists" not in command:
        reason = f"{name}, input at {document.where}, is missing"
        document.unsure.setdefault(None, reason)
        document.doubt(reason)


@commands.on("IfFileExists")
def _if_file_exists(document: Document, _: str) -> None:
    name, yes, no = (document.stream.argument() for _ in range(3))
    path = posixpath.normpath(posixpath.join(posixpath.dirname(document.main), name))
    found = not escapes(path) and any(document.sources.read(path + end) is not None for end in ("", ".tex"))
    document.stream.push(yes if found else no)


@commands.on("endinput")
def _end_input(document: Document, _: str) -> None:
    if all(document.branches):
        document.stream.end_file()


@commands.on("includepdf")
def _include_pdf(document: Document, _: str) -> None:
    document.doubt(f"{document.where} includes pages of a PDF, which were not read")


@commands.on("documentclass documentstyle LoadClass LoadClassWithOptions usepackage RequirePackage")
def _load(document: Document, command: str) -> None:
    stream = document.stream
    options = (stream.optional() or "").replace(" ", "").replace("\n", "").split(",")
    name, _, others = stream.argument().partition(",")
    if others:  # each must be read to its end before the next starts
        stream.push("".join(f"{command}[{','.join(options)}]{{{other}}}" for other in others.split(",")))
    path = document.state.printed(name)
    name = posixpath.basename(path)
    is_class = "ackage" not in command
    if name in document.options or document.started:
        return
    document.options[name] = options
    if name == "autonum" or "showonlyrefs" in options:
        document.unsure["equation"] = "only the equations that are referred to get a number"
    if name in ("apxproof", "proof-at-the-end"):
        reason = f"{name} moves text to the appendix, where it is numbered otherwise"
        document.doubt(reason)
        document.unsure["equation"] = reason
    known = templates.preamble(name, options)
    if known is not None:
        stream.push(known)
    elif not _open_any(document, [f"{path}.cls" if is_class else f"{path}.sty"]) and is_class:
        document.missing_class = f"the class {name} is missing, and may number in its own way"
        for kind in (SECTION, EQUATION):
            document.doubt(document.missing_class, kind)


@commands.on("DeclareOption")
def _declare_option(document: Document, _: str) -> None:
    option = document.stream.argument()
    code = document.stream.argument()
    package = posixpath.splitext(posixpath.basename(document.stream.place[0]))[0]
    if option in document.options.get(package, ()):
        document.stream.push(code)
