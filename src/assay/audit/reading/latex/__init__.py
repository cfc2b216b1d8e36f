r"""Numbering a paper from its source, by running as much of LaTeX as bears on numbers.

- Declarations: `\newtheorem`, `\spnewtheorem`, `\declaretheorem`, `\newtcbtheorem`, `\newaliascnt`, starred
  forms.
- Counters: Shared and nested ones, `\appendix`, `\setcounter`, `\numberwithin`, `\counterwithin`, a redefined
  `\thetheorem`.
- Restating: `restatable`, and repeats built on `\ref`. A statement is listed once, where it got its number.
- Formulas and floats: Rows of `align`, `\nonumber`, `\tag`, `subequations`; captions, but not those of
  panels.
- Macros and files: `\newcommand`, `\def`, `\newenvironment`; `\input`, `\include`, `\import`; local `.sty`
  and `.cls` files.
- Skipped: Comments, verbatim, `comment` environments, false branches of `\iffalse`, `\newif` and toggles.
- Classes built in: llncs, svjour3, jmlr and COLT, acmart, LIPIcs, SIAM, IEEEtran, REVTeX, elsarticle, book,
  report.
"""

from assay.audit.paper import Paper
from assay.audit.reading.latex import conditionals, declarations, definitions, inputs, structure, templates
from assay.audit.reading.latex.document import Document
from assay.audit.reading.sources import Sources
from assay.errors import BadInput

_ANYWHERE = {**conditionals.commands, **declarations.commands, **definitions.commands, **inputs.commands}
_BODY = r"\{\s*document\s*\}"


def read_latex(sources: Sources, main: str) -> Paper:
    document = Document(sources, main)
    inputs.open_file(document, main)
    document.stream.push(templates.BASE)
    while not document.ended and (token := document.stream.token()) is not None:
        _run(document, token)
    if not document.started:
        raise BadInput(
            f"{sources.name}: {main} has no \\begin{{document}}; give the paper's main LaTeX file or PDF"
        )
    if not document.ended:
        document.doubt(f"{main} stops before \\end{{document}}, so it may be cut short")
    return document.paper()


def _run(document: Document, token: str) -> None:
    stream = document.stream
    state = document.state
    if token in ("{", r"\begingroup", r"\bgroup"):
        state.begin("{")
    elif token in ("}", r"\endgroup", r"\egroup"):
        state.end("{")
    elif token in (r"\begin", r"\end") and stream.take(_BODY):
        _cross_body(document, token)
    elif token in (r"\verb", r"\lstinline"):
        stream.take(r"\*?(?:\[[^]\n]{0,99}\])?(?:\{[^}\n]{0,200}\}|([^\s{])[^\n]{0,200}?\1)")
    elif handler := _ANYWHERE.get(token) or (document.started and structure.commands.get(token)):
        handler(document, token)
    elif conditionals.is_conditional(document, token):
        conditionals.enter(document, token)
    elif token in document.restatable:
        if not stream.star():  # the starred form keeps its numbers
            stream.push(document.restatable[token])
    elif macro := state.macros.get(token):
        if "@" not in token:  # a package's inner workings are beyond this reader
            definitions.expand(document, token, macro)
    else:
        conditionals.set_flag(document, token)
        if document.started:
            structure.open_by_command(document, token[1:])


def _cross_body(document: Document, token: str) -> None:
    """Subfiles and standalone figures have a body of their own, which neither starts nor ends the paper's."""
    if token == r"\begin":
        if document.started:
            document.state.begin("document")
        else:
            document.started = True
            for leftover in (document.state.groups, document.branches, document.stream.pieces):
                leftover.clear()
    elif any(group.name == "document" for group in document.state.groups):
        document.state.end("document")
    else:
        document.ended = document.started and all(document.branches)
