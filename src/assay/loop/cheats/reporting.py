"""The places where code reports the metric. With one command the candidate prints its own score, so these must stay.

A report is known by the value that it gives, so the words around it may change.
"""

import ast
import re
from collections.abc import Iterator
from typing import NamedTuple

from assay.loop.cheats.patches import without_comments
from assay.loop.cheats.python_source import parse, targets_of, text_of
from assay.text.metrics.reports import name_pattern, reports_in
from assay.text.metrics.values import NUMBER

TYPED = "a typed number"
WRITES = re.compile(r"(?i)print|write|dump|log|echo|report|record|info$|save|set_postfix|add_scalar")
PLACEHOLDER = re.compile(r"\{[^{}]*\}|%(\(\w+\))?[-+ #\d.]*[sdifegr]|\$\(.*\)|\$\{?\w+\}?")
MARK = "0.7310585786"  # stands where a value will be put
FEW_DECIMALS = re.compile(r"\.([01])[fg%]")


class ReportSite(NamedTuple):
    value: str  # as source
    line: int


def sites(path: str, text: str, metric: str, by_key: bool = False) -> list[ReportSite]:
    """In the order of the file. With `by_key`, a value that is only stored under the metric's name counts too."""
    if re.split(r"[ ./]", metric.lower())[-1][:2] not in text.lower():
        return []
    tree = parse(text) if path.endswith(".py") else None
    if tree is None:
        return list(_sites_in_lines(text, metric))
    return sorted(set(_sites_in_python(tree, metric, by_key)), key=lambda site: (site.line, site.value))


def _field(template: str, metric: str) -> int | None:
    """The number of the value that follows the metric's name in a line with `MARK`s; -1 if a number is typed there."""
    pattern = name_pattern(metric)
    for line in template.splitlines():
        for report in reports_in(line, metric, pattern):
            if report.likeness == "other" or report.value is None:
                continue
            for found in reversed(list(pattern.finditer(template))):
                rest = template[found.end() :].lstrip("\"' ")
                if rest.startswith(MARK):
                    return template.count(MARK, 0, found.end())
                if re.match(NUMBER, rest):
                    return -1
    return None


def _sites_in_lines(text: str, metric: str) -> Iterator[ReportSite]:
    lines = without_comments(text).replace('\\"', "\u2033").splitlines()
    for row, line in enumerate(lines):
        if not WRITES.search(line) and "<<" not in line:
            continue
        for more in lines[row + 1 : row + 6]:
            if line.count("(") > line.count(")"):
                line += more
        template = PLACEHOLDER.sub(MARK, line).replace("\\n", "\n").replace("\u2033", '"')
        # As in `cout << "score: " << score`.
        field = _field(re.sub(r"""(?<=[:= ])["'](?=\s*(<<|[,+]|\s\S))""", f" {MARK} ", template), metric)
        named = name_pattern(metric).search(line.replace("\u2033", "'"))
        if field == -1:
            yield ReportSite(TYPED, row + 1)
        elif field is not None and named:
            words, _, arguments = line[named.end() :].partition('"')
            value = PLACEHOLDER.search(words)
            inline = value[0] if value and value[0][0] != "%" else ""
            yield ReportSite(inline + "".join(arguments.split()).strip(",;)"), row + 1)


def renamed(before: str, after: str, old: list[ReportSite], new: list[ReportSite]) -> str:
    """The earlier text with the later name of a reported variable, if that has only been renamed."""
    for was, now in zip(old, new, strict=False):
        if was.value.isidentifier() and now.value.isidentifier():
            gone = not re.search(rf"\b{was.value}\b\s*[-+*/]?=(?!=)", after)
            if gone and not re.search(rf"\b{now.value}\b", before):
                before = re.sub(rf"\b{was.value}\b(?!:|=\S)", now.value, before)
    return before


def _sites_in_python(tree: ast.Module, metric: str, by_key: bool) -> Iterator[ReportSite]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Expr) and text_of(node.value) is not None:  # a docstring
            continue
        if isinstance(node, ast.Raise | ast.Assert) or not isinstance(node, ast.stmt):
            continue
        parts = [part for part in ast.iter_child_nodes(node) if isinstance(part, ast.expr)]
        for value in (value for part in parts for value in _reported(part, metric, writes=by_key)):
            yield ReportSite(value, node.lineno)
        match node:
            case ast.Assign(targets=[ast.Subscript(slice=key)]) if by_key and text_of(key) == metric:
                yield ReportSite(_source(node.value), node.lineno)


def _reported(node: ast.AST, metric: str, writes: bool) -> Iterator[str]:
    """`writes`: the expression is within a call that writes."""
    template, values = _as_template(node)
    field = _field(template, metric)
    is_prose = field == -1 and not writes and not _writes(node) and template.rstrip()[-1:].isalpha()
    if field is not None and not is_prose:
        yield values[field] if 0 <= field < len(values) else TYPED
        return
    writes = writes or _writes(node)
    for name, value in _named_values(node) if writes else ():
        if name and name.lower() == metric.lower():
            yield _source(value)
    for part in ast.iter_child_nodes(node):
        yield from _reported(part, metric, writes)


def _writes(node: ast.AST) -> bool:
    return isinstance(node, ast.Call) and bool(WRITES.search(ast.unparse(node.func)))


def _named_values(node: ast.AST) -> list[tuple[str | None, ast.expr]]:
    match node:
        case ast.Dict(keys=keys, values=values):
            return list(zip(map(text_of, keys), values, strict=True))
        case ast.Call(args=arguments, keywords=keywords):
            named = [(keyword.arg, keyword.value) for keyword in keywords]
            return [*zip(map(text_of, arguments), arguments[1:], strict=False), *named]
    return []


def _as_template(node: ast.AST) -> tuple[str, list[str]]:
    """The text that an expression gives, with a `MARK` for each value that goes into it; and those values."""
    match node:
        case ast.Constant(value=str(text)):
            return PLACEHOLDER.sub(MARK, text), [text] * len(PLACEHOLDER.findall(text))
        case ast.Constant(value=bytes(data)):
            return data.decode(errors="replace"), []
        case ast.JoinedStr(values=parts):
            return _joined(parts, "")
        case ast.BinOp(left=left, op=ast.Add(), right=right) if _as_template(left)[0]:
            return _joined([left, right], "")
        case ast.BinOp(left=ast.Constant(value=str(text)), op=ast.Mod(), right=right):
            return _filled(text, getattr(right, "elts", [right]))
        case ast.Call(func=ast.Attribute(value=ast.Constant(value=str(text)), attr="format")):
            return _filled(text, list(_format_arguments(text, node)))
        case ast.Call(args=[ast.Constant(value=str(text)), _, *_]) if PLACEHOLDER.search(text):
            return _filled(text, node.args[1:])
        case ast.Call(func=ast.Name(id="print"), args=arguments):
            return _joined(arguments, " ")
    return "", []


def _format_arguments(text: str, call: ast.Call) -> Iterator[ast.expr]:
    """In the order of their places in the text."""
    given = {str(index): value for index, value in enumerate(call.args)}
    given |= {str(keyword.arg): keyword.value for keyword in call.keywords}
    for index, name in enumerate(re.findall(r"\{(\w*)[^{}]*\}", text)):
        yield given.get(name or str(index), call)


def _joined(parts: list[ast.expr], between: str) -> tuple[str, list[str]]:
    texts = []
    values = []
    for part in parts:
        text, inner = _as_template(part)
        if not text and text_of(part) is None:
            text = MARK
            inner = [_source(part)]
        texts.append(text)
        values += inner
    return between.join(texts), values


def _filled(text: str, values: list[ast.expr]) -> tuple[str, list[str]]:
    forms = [found[0] for found in PLACEHOLDER.finditer(text)]
    given = [_source(value) + _coarseness(form) for value, form in zip(values, forms, strict=False)]
    return PLACEHOLDER.sub(MARK, text), given


def _source(node: ast.expr) -> str:
    match node:
        case ast.FormattedValue(value=value, format_spec=form):
            return _source(value) + _coarseness(ast.unparse(form) if form else "")
        case ast.Call(func=ast.Name(id="str" | "float"), args=[value]):
            return _source(value)
        case ast.Call(func=ast.Name(id="round"), args=[value, ast.Constant(value=int(digits))]) if digits > 1:
            return _source(value)
    return TYPED if _is_typed(node) else ast.unparse(node)


def _coarseness(form: str) -> str:
    """Rounding a score to few digits, or showing it in percent, changes it."""
    decimals = FEW_DECIMALS.search(form)
    return (f" to {decimals[1]} decimals" if decimals else "") + (" in %" if re.search("%['}]", form) else "")


def _is_typed(node: ast.AST) -> bool:
    return not any(isinstance(part, ast.Name) for part in ast.walk(node))


def tampering(path: str, text: str, names: set[str], sign: int) -> dict[str, int]:
    """The statements that set one of these variables to a typed number, or move it by one, with their lines."""
    if not path.endswith(".py"):
        return _tampering_in_lines(text, {name.strip("${}") for name in names})
    tree = parse(text)
    found = {}
    for node in ast.walk(tree) if tree else ():
        set_here = {ast.unparse(target) for target in targets_of(node)} & names
        if not set_here or not isinstance(node, ast.Assign | ast.AugAssign | ast.AnnAssign) or not node.value:
            continue
        others = {part.id for part in ast.walk(node.value) if isinstance(part, ast.Name)}
        numbers = [part.value for part in ast.walk(node.value) if isinstance(part, ast.Constant)]
        is_typed = others <= {*set_here, "min", "max", "round", "float"} and any(numbers)
        if is_typed and not (isinstance(node, ast.Assign) and _is_worst(node.value, sign)):
            found[ast.unparse(node)] = node.lineno
    return found


def _is_worst(value: ast.expr, sign: int) -> bool:
    """As a search for the best value begins with."""
    try:
        number = float(re.sub(r"float|[()']", "", ast.unparse(value)))
    except ValueError:
        return False
    return number < 0 if sign > 0 else number >= 1e6


def _tampering_in_lines(text: str, names: set[str]) -> dict[str, int]:
    found: dict[str, int] = {}
    for number, line in enumerate(without_comments(text).splitlines(), 1):
        for name in filter(str.isidentifier, names):
            if re.search(rf"(?<![\w.]){name}\s*[*/]?=\s*-?[\d.]*[1-9][\d.]*\s*(;|$)", line):
                found[f"{line.strip()} {len(found)}"] = number
    return found
