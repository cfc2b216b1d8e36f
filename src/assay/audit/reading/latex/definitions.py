"""Commands that define macros and environments, and the expansion of what they define."""

import re

from assay.audit.reading import limits
from assay.audit.reading.latex.document import Commands, Document
from assay.audit.reading.latex.state import Macro
from assay.audit.reading.latex.stream import COMMAND

commands = Commands()
_NUMBERING = re.compile(r"\\(begin|input|(sub)*section|caption|\w*counter)\b")


def expand(document: Document, name: str, macro: Macro) -> None:
    stream = document.stream
    if stream.depth >= limits.NESTING:  # a loop whose way out was not understood
        document.state.macros.pop(name, None)
        if _NUMBERING.search(macro.body):
            reason = f"{name} at {document.where} nests too deeply to follow"
            document.unsure.setdefault(None, reason)
            document.doubt(reason)
        return
    arguments = []
    kept = len(stream.pieces)
    if macro.default is not None:
        given = stream.optional()
        arguments.append(macro.default if given is None else given)
    if macro.closer:
        arguments.append(stream.until(macro.closer))
    arguments += [stream.argument() for _ in range(macro.parameters - len(arguments))]
    if "#" not in macro.body:  # what it swallows is not in the paper
        del stream.pieces[kept:]
    values = {"#": "#"} | {str(position): text for position, text in enumerate(arguments, 1)}

    def substitute(found: re.Match[str]) -> str:
        value = values.get(found[1], "")
        stream.spend(len(value))
        return value

    if "\\" in macro.body or any("\\" in text for text in arguments):
        stream.push(re.sub(r"#([1-9#])", substitute, macro.body))


def _name(document: Document) -> str:
    if not document.stream.take(r"\\csname\b"):
        return document.stream.argument().strip()
    built = document.stream.take(r".{0,200}?\\endcsname").removesuffix(r"\endcsname")
    return "\\" + document.state.printed(built)


def _define(document: Document, name: str, macro: Macro, everywhere: bool = False) -> None:
    if name.startswith(r"\the"):
        document.touch(name.removeprefix(r"\the"))
    document.state.define(name, macro, everywhere=everywhere)


def _signature(document: Document, command: str) -> tuple[int, str | None]:
    stream = document.stream
    if "Document" in command:
        letters = re.sub(r"\{[^{}]*\}|[\s+!]", "", stream.argument())
        understood = re.fullmatch(r"[oO]?m*", letters)
        if understood:
            return (len(letters), "" if letters[:1] in ("o", "O") else None)
        return (0, None)
    count = (stream.optional() or "").strip()
    return int(count) if re.fullmatch(r"[0-9]", count) else 0, stream.optional()


@commands.on("newcommand renewcommand providecommand DeclareRobustCommand newrobustcmd")
@commands.on("NewDocumentCommand RenewDocumentCommand DeclareDocumentCommand")
def _new_command(document: Document, command: str) -> None:
    document.stream.star()
    name = _name(document)
    signature = _signature(document, command)
    macro = Macro(document.stream.argument(), *signature)
    if command != r"\providecommand" or name not in document.state.macros:
        _define(document, name, macro)


@commands.on("def gdef edef xdef")
def _def(document: Document, command: str) -> None:
    name = _name(document)
    pattern = document.stream.take(r"[^{}]{0,300}(?=\{)")
    body = document.stream.argument()
    if command in (r"\edef", r"\xdef") and not pattern:
        body = document.state.printed(body)
    if re.fullmatch(r"(#\d\s*)*", pattern):
        macro = Macro(body, pattern.count("#"))
    elif re.fullmatch(rf"#1{COMMAND}", pattern) and r"\begin" in body:
        macro = Macro(body, 1, closer=pattern[2:])
    else:
        macro = Macro("")
    _define(document, name, macro, command in (r"\gdef", r"\xdef"))


@commands.on("let")
def _let(document: Document, _: str) -> None:
    name = _name(document)
    document.stream.take(r"=|\\expandafter")
    other = _name(document) if document.stream.peek(r"\\") else document.stream.take(".")
    if name.startswith(r"\c@") and other.startswith(r"\c@"):
        document.state.aliases[name[3:]] = document.state.counter(other[3:])
    elif name.startswith(r"\if") and other in document.flags:
        document.flags[name] = document.flags[other]
    elif other in (r"\relax", r"\undefined", r"\@undefined"):
        document.state.macros.pop(name, None)
    elif name != other:
        _define(document, name, document.state.macros.get(other, Macro(other if len(other) > 1 else "")))


@commands.on("newenvironment renewenvironment NewDocumentEnvironment RenewDocumentEnvironment")
def _new_environment(document: Document, command: str) -> None:
    document.stream.star()
    name = document.stream.argument().strip()
    signature = _signature(document, command)
    opening = document.stream.argument()
    closing = document.stream.argument()
    if re.search(r"\\comment\b", opening):
        document.hidden.add(name)
    elif name not in document.theorems:
        document.state.define(f"\\{name}", Macro(opening, *signature))
        document.state.define(rf"\end{name}", Macro(closing))


@commands.on("NewEnviron RenewEnviron")
def _new_environ(document: Document, command: str) -> None:
    name = document.stream.argument().strip()
    signature = _signature(document, command)
    opening, shown, closing = document.stream.argument().partition(r"\BODY")
    if not shown:
        document.hidden.add(name)
    document.state.define(f"\\{name}", Macro(opening, *signature))
    document.state.define(rf"\end{name}", Macro(closing))


@commands.on("excludecomment includecomment excludeversion includeversion")
def _comment_environment(document: Document, command: str) -> None:
    change = document.hidden.add if "exclude" in command else document.hidden.discard
    change(document.stream.argument().strip())


@commands.on("lstnewenvironment DefineVerbatimEnvironment newtcblisting")
def _verbatim_environment(document: Document, _: str) -> None:
    document.stream.optional()
    document.verbatim.add(document.stream.argument().strip())


@commands.on("AtBeginDocument AtEndPreamble")
def _at_once(document: Document, _: str) -> None:
    document.stream.push(document.stream.argument())


@commands.on("apptocmd pretocmd appto gappto g@addto@macro")
def _append(document: Document, _: str) -> None:
    name = _name(document)
    addition = document.stream.argument()
    macro = document.state.macros.get(name)
    if macro:
        document.stream.spend(len(macro.body))
        document.state.define(name, macro._replace(body=f"{macro.body} {addition}"))


@commands.on("titleformat titlespacing patchcmd string noexpand meaning url href")
def _names_without_running(document: Document, _: str) -> None:
    document.stream.star()
    document.stream.argument()
