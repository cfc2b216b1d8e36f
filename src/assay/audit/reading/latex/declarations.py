"""Commands that declare statements, and that make or change counters."""

import re

from assay.audit.reading.latex.document import Commands, Document, Theorem
from assay.audit.reading.latex.state import Macro
from assay.audit.screening.labels import KINDS, STATEMENT_KINDS

commands = Commands()
_KEY = re.compile(r"([A-Za-z][A-Za-z ]{0,30})=\s*(\{[^{}]*\}|[^,]*)")


def declare(document: Document, name: str, title: str, shared: str | None, within: str | None) -> None:
    state = document.state
    if name in document.theorems:
        document.touch(name)
    if not shared:
        state.aliases.pop(name, None)
        state.new_counter(name, within and within.strip(), prefixed=True)
    else:
        shared = shared.strip()
        if state.counter(shared) not in state.values:
            state.new_counter(shared)
            document.unsure[shared] = f"the counter `{shared}` is declared in a file that is missing"
        state.alias(name, shared)
    document.theorems[name] = Theorem(title, shared or name)


def _keys(text: str | None) -> dict[str, str]:
    return {key.replace(" ", "").lower(): value.strip("{} \n") for key, value in _KEY.findall(text or "")}


@commands.on(
    "newtheorem renewtheorem spnewtheorem newmdtheoremenv mdtheorem newshadetheorem newframedtheorem"
)
@commands.on("newtheoremrep")
def _new_theorem(document: Document, command: str) -> None:
    stream = document.stream
    starred = stream.star()
    stream.optional()
    name = stream.argument().strip()
    shared = stream.optional()
    title = stream.argument()
    within = stream.optional()
    if starred:
        document.theorems[name] = Theorem(title, None)
    else:
        declare(document, name, title, shared, within)
        if command.endswith("rep"):
            document.theorems[f"{name}rep"] = document.theorems[name]


@commands.on("newsiamthm newsiamremark")
def _new_siam_theorem(document: Document, _: str) -> None:
    declare(document, document.stream.argument(), document.stream.argument(), "theorem", None)


@commands.on("declaretheoremstyle")
def _declare_style(document: Document, _: str) -> None:
    keys = _keys(document.stream.optional())
    document.theorem_styles[document.stream.argument().strip()] = keys


@commands.on("declaretheorem")
def _declare_theorem(document: Document, _: str) -> None:
    keys = _keys(document.stream.optional())
    names = document.stream.argument()
    keys |= _keys(document.stream.optional())
    keys = document.theorem_styles.get(keys.get("style", ""), {}) | keys

    def first(*synonyms: str) -> str | None:
        return next(filter(None, map(keys.get, synonyms)), None)

    for name in map(str.strip, names.split(",")):
        title = first("name", "title", "heading") or name.capitalize()
        if keys.get("numbered") == "no":
            document.theorems[name] = Theorem(title, None)
            continue
        shared = first("sibling", "numberlike", "sharenumber")
        within = first("parent", "numberwithin", "within")
        declare(document, name, title, shared, within)
        if "unique" in keys.get("numbered", ""):
            document.unsure[name] = f"`{name}` has a number only if it is used more than once"


@commands.on("newtcbtheorem NewTcbTheorem")
def _new_box_theorem(document: Document, _: str) -> None:
    keys = _keys(document.stream.optional())
    name = document.stream.argument().strip()
    title = document.stream.argument()
    declare(
        document, name, title, keys.get("usecounterfrom") or keys.get("usecounter"), keys.get("numberwithin")
    )


@commands.on("newtcolorbox")
def _new_box(document: Document, _: str) -> None:
    stream = document.stream
    counting = stream.optional() or ""
    name = stream.argument().strip()
    stream.optional(), stream.optional()
    style = stream.argument()
    titled = re.search(r"([A-Z][a-z]{2,20})[~ ]{0,3}\\thetcbcounter", style)
    if titled:
        keys = _keys(counting)
        declare(
            document,
            name,
            titled[1],
            keys.get("usecounterfrom") or keys.get("usecounter"),
            keys.get("numberwithin"),
        )


@commands.on("newcounter")
def _new_counter(document: Document, _: str) -> None:
    document.state.new_counter(document.stream.argument().strip(), document.stream.optional())


@commands.on("newaliascnt")
def _new_alias(document: Document, _: str) -> None:
    document.state.alias(document.stream.argument().strip(), document.stream.argument().strip())


@commands.on("numberwithin counterwithin counterwithout @addtoreset @removefromreset")
def _within(document: Document, command: str) -> None:
    stream = document.stream
    state = document.state
    quiet = stream.star() or "@" in command
    style = stream.optional() or r"\arabic"
    name = stream.argument().strip()
    parent = stream.argument().strip()
    document.touch(name)
    joined = not command.endswith(("without", "fromreset"))
    children = state.resets[state.counter(parent)]
    (children.add if joined else children.discard)(state.counter(name))
    if not quiet:
        prefix = rf"\the{parent}." if joined else ""
        state.define(rf"\the{name}", Macro(f"{prefix}{style}{{{name}}}"), everywhere=True)


@commands.on("setcounter addtocounter")
def _set_counter(document: Document, command: str) -> None:
    state = document.state
    name = state.printed(document.stream.argument())
    written = document.stream.argument()
    document.touch(name)
    written = re.sub(r"\\getrefnumber\{([^{}]*)\}", lambda found: document.labels.get(found[1], "?"), written)
    value = state.integer(written)
    if value is None:
        document.unsure[state.counter(name)] = f"the value set at {document.where} could not be worked out"
    else:
        state.set(name, value + (state.value(name) if command == r"\addtocounter" else 0))


@commands.on("stepcounter refstepcounter")
def _step_counter(document: Document, command: str) -> None:
    name = document.state.printed(document.stream.argument())
    if not document.started:
        return
    document.touch(name)
    document.state.step(name)
    number = document.state.printed(rf"\the{name}")
    document.state.define(r"\@currentlabel", Macro(number))
    if command == r"\refstepcounter" and (kind := KINDS.get(name.lower()) or guess_kind(name)):
        document.doubt(f"{document.where} counts it without a heading that could be read", kind, number)


def guess_kind(name: str) -> str | None:
    """The kind of statement that an environment's or counter's name suggests."""
    return STATEMENT_KINDS.get(re.sub(r"^my|(counter|cnt|ctr)$", "", name.lower()))
