"""Skipping what LaTeX would skip. Where a test cannot be decided, both branches are read, and doubted."""

import operator
import re

from assay.audit.reading.latex.document import Commands, Document
from assay.audit.reading.latex.stream import COMMAND, STYLES

commands = Commands()
_OPERAND = rf"-?\d+|\\value\{{\w+\}}|{COMMAND}"
_COMPARE = {"<": operator.lt, "=": operator.eq, ">": operator.gt}


def is_conditional(document: Document, token: str) -> bool:
    """Of TeX's own sort, which ends in \\fi."""
    if not token.startswith(r"\if") or token == r"\iff" or token in commands:
        return False
    return token in document.flags or not (token in document.state.macros or document.stream.peek(r"\{"))


def enter(document: Document, token: str) -> None:
    holds = _test(document, token)
    if holds is not False or _skip(document, to_else=True):
        document.branches.append(holds is not None)


def _test(document: Document, token: str) -> bool | None:
    stream = document.stream
    state = document.state
    match token:
        case r"\ifdefined":
            return document.defines(stream.argument())
        case r"\ifx":
            pair = [stream.take(rf"\\csname.{{0,99}}?\\endcsname|{COMMAND}|[^{{}}]") for _ in range(2)]
            first, second = map(state.macros.get, pair)
            if any("undefined" in name for name in pair):
                return not any(map(document.defines, pair))
            return first == second if first and second else None
        case r"\if":
            left, right = (state.printed(stream.take(rf"{COMMAND}|[^{{}}]")) for _ in range(2))
            if len(left) == len(right) == 1:
                return left == right
            return False if left == "0" else None
        case r"\ifnum":
            low = stream.take(_OPERAND)
            sign = stream.take("[<=>]")
            high = stream.take(_OPERAND)
            a = state.integer(low)
            b = state.integer(high)
            if sign and a is not None and b is not None:
                return bool(_COMPARE[sign](a, b))
            return None
    return document.flags.get(token)


def _skip(document: Document, *, to_else: bool) -> bool:
    """Whether it stopped at an \\else."""
    stream = document.stream
    depth = 0
    kept = len(stream.pieces)
    place = stream.place
    while (token := stream.token()) is not None:
        if depth == 0 and (token == r"\fi" or (to_else and token == r"\else")):
            del stream.pieces[kept:-1]
            return token == r"\else"
        if token == r"\newif":
            stream.argument()
        depth += is_conditional(document, token) - (token == r"\fi")
        if token == r"\@endoffile":  # a conditional that was miscounted must not swallow the paper
            break
    del stream.pieces[kept:]
    if not place[0].endswith(STYLES):
        document.doubt("the conditional at {}:{} has no end".format(*place))
    return False


@commands.on("else")
def _else(document: Document, _: str) -> None:
    if document.branches and document.branches[-1]:
        document.branches.pop()
        _skip(document, to_else=False)


@commands.on("fi @endbranches")
def _fi(document: Document, _: str) -> None:
    if document.branches:
        document.branches.pop()


@commands.on("@endoffile")
def _end_of_file(document: Document, _: str) -> None:
    """What a file seems to leave open was misread, and must not cast doubt on the rest."""
    before = document.stream.argument()
    if before.isdecimal():
        del document.branches[int(before[:9]) :]


@commands.on("newif")
def _new_if(document: Document, _: str) -> None:
    document.flags[document.stream.argument()] = False


def set_flag(document: Document, token: str) -> None:
    """As \\drafttrue does."""
    found = re.fullmatch(r"\\(.+)(true|false)", token)
    if found and rf"\if{found[1]}" in document.flags:
        _set(document, found[1], found[2] == "true")


def _set(document: Document, name: str, value: bool) -> None:
    if all(document.branches):
        document.flags[rf"\if{name}"] = value
    else:
        document.flags.pop(rf"\if{name}", None)


@commands.on(
    "newtoggle newbool newboolean toggletrue togglefalse booltrue boolfalse settoggle setbool setboolean"
)
def _toggle(document: Document, command: str) -> None:
    name = document.stream.argument().strip()
    value = document.stream.argument() if command.startswith(r"\set") else command
    _set(document, name, value.strip().lower().endswith("true"))


@commands.on(
    "iftoggle ifbool nottoggle notbool ifthenelse @ifundefined @ifpackageloaded @ifclassloaded ifdef"
)
def _choose(document: Document, command: str) -> None:
    test, yes, no = (document.stream.argument().strip() for _ in range(3))
    holds = _decide(document, command, test)
    if holds is None:
        document.branches.append(False)
        document.stream.push(rf"{yes} {no}\@endbranches")
    else:
        document.stream.push(yes if holds != command.startswith(r"\not") else no)


def _decide(document: Document, command: str, test: str) -> bool | None:
    state = document.state
    if command.endswith("loaded"):
        return test in document.options
    if command == r"\@ifundefined":
        return not document.defines(f"\\{test}")
    if command == r"\ifdef":
        return document.defines(test)
    equal = re.fullmatch(r"\\equal\s*\{([^{}]*)\}\s*\{([^{}]*)\}", test)
    if equal:
        left = state.printed(equal[1])
        right = state.printed(equal[2])
        return None if "\\" in left + right else left == right
    return document.flags.get(r"\if" + re.sub(r"^\\boolean\s*\{(\w+)\}$", r"\1", test))
