"""Commands that print a number: sections, statements, captions and formulas."""

import re

from assay.audit.paper import ALGORITHM, EQUATION, FIGURE, SECTION, TABLE
from assay.audit.reading.latex import declarations, definitions
from assay.audit.reading.latex.document import Commands, Document, SourceRow
from assay.audit.reading.latex.state import Group, Macro
from assay.audit.screening.labels import KINDS, NUMBER, STATEMENT_KINDS

commands = Commands()
_LEVELS = ("chapter", "section", "subsection", "subsubsection", "paragraph")
_ONE_ROW = ("equation", "multline", "dmath")
_MANY_ROWS = ("align", "gather", "eqnarray", "flalign", "alignat", "xalignat", "IEEEeqnarray")
_FLOAT = re.compile(
    r"(?:wrap|sideways|SC|margin|long|teaser|floating|deluxe)?(figure|table|algorithm)(?:2e)?"
)
_CAPTIONED = {"figure": FIGURE, "table": TABLE, "algorithm": ALGORITHM, "algocf": ALGORITHM}
_SUGGESTIVE = re.compile(
    r"theorem|(?<![iy])thm|lemma|proposition|corollary|definition|assumption", re.I | re.A
)
_HEADING = re.compile(rf"([A-Z][a-z]+) ?({NUMBER}'?|\\ref \S+?)(?:[.:]?$|[.:]? ?\(|[.:] )")


@commands.on("begin")
def _begin(document: Document, _: str) -> None:
    stream = document.stream
    state = document.state
    start = len(stream.pieces) - 1
    name = state.printed(stream.argument())
    bare = name.removesuffix("*")
    if bare in document.hidden or bare in document.verbatim:
        stream.until(rf"\end{{{name}}}")
        if bare in document.hidden:
            del stream.pieces[start:]
        return
    group = state.begin(name)
    group.start = start
    if bare == "restatable":
        _restatable(document, group)
    elif name == "empheq":
        stream.optional()
        _open(document, stream.argument().partition("=")[0], group)
    elif not _open(document, name, group):
        macro = state.macros.get(f"\\{name}")
        if macro:
            definitions.expand(document, f"\\{name}", macro)
        elif name == bare and (kind := declarations.guess_kind(name)):
            declarations.declare(document, name, kind, None, None)
            document.unsure[name] = (
                f"`{name}` is declared in a file that is missing, so its numbers are a guess"
            )
            _open(document, name, group)
        elif name == bare and (word := _SUGGESTIVE.search(name)):
            document.doubt(f"`{name}` at {document.where} is not declared", KINDS[word[0].lower()])


@commands.on("end")
def _end(document: Document, _: str) -> None:
    name = document.state.printed(document.stream.argument())
    closing = document.state.macros.get(rf"\end{name}")
    if closing:
        document.stream.push(rf"{closing.body}\@close{{{name}}}")
    else:
        document.state.end(name)


@commands.on("@close")
def _close(document: Document, _: str) -> None:
    document.state.end(document.stream.argument())


def open_by_command(document: Document, name: str) -> None:
    """An environment may be built on another by calling, say, \\theorem and \\endtheorem."""
    if document.state.groups and (name in document.theorems or name in _ONE_ROW + _MANY_ROWS):
        _open(document, name, document.state.groups[-1])


def _open(document: Document, name: str, group: Group) -> bool:
    """Whether this environment is one that numbers things."""
    state = document.state
    bare = name.removesuffix("*")
    theorem = document.theorems.get(name)
    if theorem:
        title = state.printed(re.sub(r"\\(text)?color\{[^{}]*\}", "", theorem.kind)).strip(" .:")
        if theorem.counter:
            kind = KINDS.get(title.lower(), title) if re.fullmatch(r"[\w -]+", title) else None
            if kind is None:
                kind = declarations.guess_kind(name) or name.capitalize()
                document.doubt(f"the title of `{name}` could not be worked out", kind)
            document.fill_on_close(document.count(kind, theorem.counter), group)
        elif heading := _HEADING.match(title):
            document.fill_on_close(document.record(heading[1], heading[2], ""), group)
    elif bare in _ONE_ROW + _MANY_ROWS:
        document.row = SourceRow(group, name == bare, bare in _MANY_ROWS, group.start, document.stream.place)
        group.on_close.append(lambda: _end_row(document, last=True))
    elif name == "subequations":
        _subequations(document, group)
    elif bare in ("subfigure", "subtable"):
        state.define(r"\@captype", Macro("panel"))
    elif name in ("longtblr", "talltblr"):
        document.fill_on_close(document.count(TABLE, "table"), group)
    elif floating := _FLOAT.fullmatch(bare):
        state.define(r"\@captype", Macro(floating[1]))
        if bare == "longtable":  # it takes one number, however many captions it has
            state.step("table")
            state.define(r"\@counted", Macro(""))
    else:
        return False
    return True


def _restatable(document: Document, group: Group) -> None:
    stream = document.stream
    stream.optional()
    name = stream.argument().strip()
    command = stream.argument().strip()
    # The starred form borrows the number from where its command is later used.
    borrows = group.name.endswith("*")
    body = stream.until(rf"\end{{{group.name}}}", consume=borrows)
    document.restatable[f"\\{command}"] = rf"\begin{{{name}}}{body}\end{{{name}}}"
    if borrows:
        document.state.end(group.name)
    elif not _open(document, name, group):
        stream.push(rf"\begin{{{name}}}")


def _subequations(document: Document, group: Group) -> None:
    state = document.state
    state.step("equation")
    parent = state.value("equation")
    number = state.printed(r"\theequation")
    state.define(r"\theparentequation", Macro(number))
    state.define(r"\theequation", Macro(rf"{number}\alph{{equation}}"))
    state.set("equation", 0)
    place = document.stream.place

    def close() -> None:
        if state.value("equation"):  # otherwise the number is used up, but never printed
            document.fill(document.record(EQUATION, number, "", "equation"), group.start, place)
        state.set("equation", parent)

    group.on_close.append(close)


def _end_row(document: Document, *, last: bool) -> None:
    row = document.row
    if not row:
        return
    if row.tag is not None:
        document.fill(document.record(EQUATION, row.tag, ""), row.start, row.place)
    elif row.numbered and not row.skipped:
        document.fill(document.count(EQUATION, "equation"), row.start, row.place)
    start = len(document.stream.pieces)
    document.row = None if last else SourceRow(row.group, row.numbered, True, start, document.stream.place)


@commands.on("\\")
def _new_row(document: Document, _: str) -> None:
    if document.row and document.row.many and document.state.groups[-1] is document.row.group:
        _end_row(document, last=False)


@commands.on("nonumber notag IEEEnonumber")
def _no_number(document: Document, _: str) -> None:
    if document.row:
        document.row.skipped = True


@commands.on("tag eqno")
def _tag(document: Document, command: str) -> None:
    document.stream.star()
    written = document.stream.argument() if command == r"\tag" else document.stream.take(r"[^$\n]{0,40}")
    tag = document.state.printed(written).strip("()")
    # A tag is as often a remark, such as "by Jensen", as a number.
    number = tag if re.fullmatch(r"[\w.'*-]{1,12}|\\ref \S+", tag) else ""
    if document.row:
        document.row.tag = number
    else:
        document.record(EQUATION, number, written)


@commands.on(" ".join(_LEVELS))
def _section(document: Document, command: str) -> None:
    stream = document.stream
    name = command[1:]
    starred = stream.star()
    stream.optional()
    title = stream.peek(r"\{(?:[^{}]|\{[^{}]{0,200}\}){0,300}\}?")
    depth = document.state.value("secnumdepth")
    if title and not starred and _LEVELS.index(name) <= depth:
        document.count(SECTION, name, title[1:].removesuffix("}"))
    elif lettered := re.match(r"\{(?:Appendix[ ~]([A-Z])\b|([A-Z]?[\d.]*\d|[A-Z]\.)[.:]?[ ~\\])", title):
        document.record(SECTION, lettered[1] or lettered[2], title[1:].removesuffix("}"))
    else:
        _hand_set(document, command)


@commands.on("textbf textsc textit emph bf bfseries")
def _hand_set(document: Document, _: str) -> None:
    """A heading typed out, such as \\textbf{Assumption 1.}"""
    written = document.stream.peek(r"\{?[A-Z][a-z]{2,14}[ ~]{1,3}(?:[^{}\n]|\{[^{}\n]{0,40}\}){1,40}")
    heading = _HEADING.match(document.state.printed(written)) if written else None
    if heading and (kind := KINDS.get(heading[1].lower())) and "\\" not in heading[2]:
        if heading[1].lower() in STATEMENT_KINDS and re.search(r"\\the|\\arabic", written):
            position = document.record(kind, heading[2], written.lstrip("{"))
            for group in [group for group in document.state.groups if group.name != "{"][-1:]:
                document.fill_on_close(position, group)
        else:
            document.doubt(f"{document.where} has it typed out, perhaps only as a mention", kind, heading[2])


@commands.on("caption captionof tablecaption figcaption topcaption")
def _caption(document: Document, command: str) -> None:
    state = document.state
    starred = document.stream.star()
    counter = state.printed(document.stream.argument() if command == r"\captionof" else r"\@captype")
    if starred or not (kind := _CAPTIONED.get(counter)):
        for kind in (TABLE, FIGURE, ALGORITHM) if "\\" in counter and not starred else ():
            document.doubt(f"the caption at {document.where} is in an environment that is not known", kind)
        return
    if document.missing_class and state.printed(r"\thesection").isalpha():
        document.doubt(document.missing_class, kind)  # many classes start again in an appendix
    if r"\@counted" in state.macros:
        position = document.record(kind, state.printed(r"\thetable"), "", counter)
    else:
        position = document.count(kind, counter)
    floats = [group for group in state.groups if r"\@captype" in group.shadowed] or state.groups
    if floats:
        document.fill_on_close(position, floats[-1])


@commands.on("captionsetup")
def _caption_setup(document: Document, _: str) -> None:
    kind = re.search(r"\btype\s*=\s*(\w+)", document.stream.peek(r"\{[^{}]{0,200}"))
    if kind:
        document.state.define(r"\@captype", Macro(kind[1]))


@commands.on("subfloat subfigure subcaptionbox")
def _panel(document: Document, _: str) -> None:
    document.stream.optional()
    document.stream.argument()


@commands.on("label")
def _label(document: Document, _: str) -> None:
    document.stream.optional()
    key = document.stream.argument().strip()
    state = document.state
    if document.row:  # its number is given only at the row's end
        state.set("equation", state.value("equation") + 1)
        document.labels.setdefault(key, state.printed(r"\theequation"))
        state.set("equation", state.value("equation") - 1)
    else:
        document.labels.setdefault(key, state.printed(r"\@currentlabel"))
