"""The numbers in a Python file: what each is called, and how much it looks like a setting."""

import ast
import io
import re
import tokenize
import warnings
from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cache
from itertools import accumulate

from assay.errors import BadInput
from assay.loop.tuner import names
from assay.loop.tuner.comments import MARK
from assay.loop.tuner.data_files import LONGEST_LIST
from assay.loop.tuner.setting import Number, Setting

_Function = ast.FunctionDef | ast.AsyncFunctionDef
_WRAPPERS = {"float", "int", "array", "asarray", "tensor", "Parameter", "field", "Field", "float32", "float64"}
_OPTIONS = {"add_argument", "add_option", "option", "get", "getenv", "setdefault"}
_PLUMBING = re.compile(
    r"(?:plt|ax|axes|fig|sns|logging|logger|log|subprocess|json|time|os|sys)\..*"
    r"|(?:.*\.)?(?:print|round|range|enumerate|open|tqdm|sum|arange|lru_cache|isclose|allclose|approx)"
)


def read(file: str, text: str) -> tuple[list[Setting], list[int]]:
    """Every number but the seeds, and the lines that hold a comment."""
    source = text.removeprefix("\ufeff")
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(source)
        tokens = tokenize.generate_tokens(io.StringIO(source, None).readline) if MARK.search(source) else ()
        comments = [token.start[0] for token in tokens if token.type == tokenize.COMMENT]
    except (SyntaxError, ValueError, tokenize.TokenError) as error:
        line, cause = getattr(error, "lineno", None) or 1, error.args[0]
        raise BadInput(
            f"{file}, line {line}: the tuner cannot read this Python ({cause}); mend it, or take it out of `edit`"
        ) from None
    finder = _Finder(file, source, len(text) - len(source), tree)
    finder.visit(tree, _Place(tree))
    return finder.found, comments


@dataclass(frozen=True)
class _Place:
    """What is known of any number that stands here."""

    scope: ast.AST
    name: str = "number"
    prior: float = 0
    heads: tuple[int, ...] = ()


class _Uses:
    """What the whole file does with its names."""

    def __init__(self, tree: ast.Module) -> None:
        self.calls: dict[str, list[ast.Call]] = defaultdict(list)
        self.updated: set[tuple[ast.AST | None, str]] = set()
        self.indices: set[str] = set()
        self._sources: dict[str, set[str]] = defaultdict(set)
        self._survey(tree, tree, False)
        self.seeds: set[str] = set()
        waiting = [name for name in self._sources if names.is_seed(name)]
        while waiting:
            sources = self._sources[waiting.pop()] - self.seeds
            self.seeds |= sources
            waiting += sources

    def _survey(self, node: ast.AST, scope: ast.AST, looping: bool) -> None:
        match node:
            case ast.Call(func, args):
                self.calls[_last(func)].append(node)
                if _is_seeding(node):
                    self._sources["seed"].update(name for arg in args for name in _operands(arg))
            case ast.keyword(str(name), value) if names.is_seed(name):
                self._sources[name].update(_operands(value))
            case ast.AugAssign(target):
                self._update(target, scope)
            case ast.Assign(targets, value):
                self._sources[_last(targets[0])].update(_operands(value))
                if looping and _number(value) is None:
                    self._update(targets[0], scope)
            case ast.Global(shared) | ast.Nonlocal(shared):
                self.updated.update((None, name) for name in shared)
            case ast.Subscript(slice=ast.Name(name)):
                self.indices.add(name)
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                scope, looping = node, False
        for child in ast.iter_child_nodes(node):
            self._survey(child, scope, looping or isinstance(node, ast.For | ast.While))

    def _update(self, target: ast.expr, scope: ast.AST) -> None:
        for part in target.elts if isinstance(target, ast.Tuple) else [target]:
            while isinstance(part, ast.Subscript):
                part = part.value
            self.updated.add((scope if isinstance(part, ast.Name) else None, _last(part)))

    def always_given(self, callee: str, name: str, position: int | None = None) -> bool:
        """Whether every call here passes this argument, so that its default does nothing."""
        return bool(self.calls[callee]) and all(
            any(keyword.arg == name for keyword in call.keywords)
            or (position is not None and position < len(call.args))
            for call in self.calls[callee][:50]
        )


class _Finder:
    def __init__(self, file: str, source: str, offset: int, tree: ast.Module) -> None:
        self.found: list[Setting] = []
        self._file, self._uses = file, _Uses(tree)
        self._lines = re.split(r"(?<=\n)|(?<=\r)(?!\n)", source)
        self._starts = list(accumulate(map(len, self._lines), initial=offset))
        self._columns = cache(_columns)

    def visit(self, node: ast.AST, place: _Place) -> None:
        if isinstance(node, ast.expr | ast.stmt | ast.keyword) and (node.lineno,) != place.heads[-1:]:
            place = replace(place, heads=(*place.heads, node.lineno))
        if isinstance(node, ast.expr) and (value := _number(node)) is not None:
            self._add(node, value, place)
            return
        match node:
            case ast.Assign([target, *others], assigned) if not any(self._is_seed(_last(t)) for t in others):
                self._assignment(target, assigned, place)
            case ast.AnnAssign(target, _, ast.expr() as assigned):
                self._assignment(target, assigned, place)
            case ast.Assign() | ast.JoinedStr():
                pass
            case ast.Tuple(items) | ast.List(items):
                is_table = len(items) > 3 and isinstance(items[0], ast.Tuple | ast.List)
                prior = 0 if is_table or len(items) > LONGEST_LIST else place.prior
                for index, item in enumerate(items):
                    self.visit(item, replace(place, name=f"{place.name}[{index}]", prior=prior))
            case ast.Dict(keys, values):
                for key, item in zip(keys, values, strict=True):
                    label = str(key.value) if isinstance(key, ast.Constant) else "?"
                    prior = place.prior or 0.5 * names.is_tuned(label)
                    self._named(item, place, f"{place.name}.{label}" if place.prior else label, prior)
            case ast.Call():
                self._call(node, place)
            case ast.IfExp(_, body, otherwise):
                self.visit(body, place)
                self.visit(otherwise, place)
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                self._function(node, place)
            case _:
                scope = node if isinstance(node, ast.ClassDef) else place.scope
                for child in ast.iter_child_nodes(node):
                    self.visit(child, _Place(scope, place.name, 0, place.heads))

    def _is_seed(self, name: str) -> bool:
        return names.is_seed(name) or name.rpartition(".")[2] in self._uses.seeds

    def _named(self, node: ast.expr, place: _Place, name: str, prior: float) -> None:
        if not self._is_seed(name):
            self.visit(node, replace(place, name=name[-200:], prior=prior))

    def _assignment(self, target: ast.expr, value: ast.expr, place: _Place) -> None:
        if isinstance(target, ast.Tuple):
            if isinstance(value, ast.Tuple) and len(value.elts) == len(target.elts):
                for pair in zip(target.elts, value.elts, strict=True):
                    self._assignment(*pair, place)
            elif not any(self._is_seed(_last(part)) for part in target.elts):
                self.visit(value, place)
            return
        name, scope = _last(target), place.scope
        updated = {(scope, name), (None, name)} & self._uses.updated
        # A learning rate that decays starts from a setting; a tally or a running best does not.
        is_state = updated and not (names.has(name, names.POSITIVE) and isinstance(_number(value), float))
        is_zero = _number(value) == 0 and (updated or isinstance(scope, _Function))
        is_dead = isinstance(scope, ast.ClassDef) and self._uses.always_given(scope.name, name)
        is_index = name in self._uses.indices and isinstance(_number(value), int)
        if not name or is_state or is_zero or is_dead or is_index:
            prior = 0.0
        else:
            prior = 0.6 if isinstance(scope, _Function) else 1
        self._named(value, place, name or place.name, prior)

    def _function(self, node: _Function, place: _Place) -> None:
        if names.is_seed(node.name):
            return
        owner = node.name
        if node.name == "__init__" and isinstance(place.scope, ast.ClassDef):
            owner = place.scope.name
        place = _Place(node, heads=place.heads)
        ordered = [arg for arg in node.args.posonlyargs + node.args.args if arg.arg not in ("self", "cls")]
        defaults = [
            *zip(reversed(ordered), reversed(node.args.defaults), range(len(ordered))[::-1], strict=False),
            *((arg, value, None) for arg, value in zip(node.args.kwonlyargs, node.args.kw_defaults, strict=True)),
        ]
        for arg, default, position in defaults:
            if default:
                is_dead = self._uses.always_given(owner, arg.arg, position)
                self._named(default, place, arg.arg, 0 if is_dead else 0.6)
        for statement in node.body:
            self.visit(statement, place)

    def _call(self, call: ast.Call, place: _Place) -> None:
        path, callee, args = _dotted(call.func), _last(call.func), call.args
        if _is_seeding(call):
            return
        unnamed = replace(place, prior=0)
        self.visit(call.func, unnamed)
        texts = [arg.value for arg in args if isinstance(arg, ast.Constant) and isinstance(arg.value, str)]
        if callee in _OPTIONS and texts:
            name = max(texts, key=len).lstrip("-").replace("-", "_")
            prior = 1 if name != texts[0] or place.prior else 0
            for default in [*args[1:], *(kw.value for kw in call.keywords if kw.arg == "default")]:
                self._named(default, place, name, prior)
            return
        for index, arg in enumerate(args):
            if index == 0 and callee in _WRAPPERS:
                self.visit(arg, place)
            elif index == 0 and callee.startswith("Dropout"):
                self._named(arg, place, callee, 0.8)
            else:
                self.visit(arg, unnamed)
        for keyword in call.keywords:
            name = keyword.arg or "?"
            if callee in _WRAPPERS:
                self.visit(keyword.value, place if name == "default" else unnamed)
            elif _PLUMBING.fullmatch(path) or (name in ("dim", "dims") and (_number(keyword.value) or 0) < 5):
                self._named(keyword.value, place, name, 0)
            else:
                self._named(keyword.value, place, name, 0.8 if names.is_tuned(name) else 0.5)

    def _add(self, node: ast.expr, value: Number, place: _Place) -> None:
        literal = node.right if isinstance(node, ast.BinOp) else node
        span = (
            self._position(literal.lineno, literal.col_offset),
            self._position(literal.end_lineno or 0, literal.end_col_offset or 0),
        )
        prior = 0 if names.is_bookkeeping(place.name, value) else place.prior
        self.found.append(
            Setting(self._file, place.name, value, node.lineno, span, place.heads, None, literal is not node, prior)
        )

    def _position(self, line: int, byte: int) -> int:
        text = self._lines[line - 1]
        return self._starts[line - 1] + (byte if text.isascii() else self._columns(text)[byte])


def _columns(line: str) -> dict[int, int]:
    """The column at each byte, since `ast` counts in bytes."""
    return {byte: column for column, byte in enumerate(accumulate((len(c.encode()) for c in line), initial=0))}


def _number(node: ast.expr) -> Number | None:
    match node:
        case ast.Constant(bool()):
            return None
        case ast.Constant(int(value) | float(value)):
            return value
        case ast.UnaryOp(ast.USub(), ast.Constant(int(value) | float(value))):
            return -value
        case ast.BinOp(ast.Constant(int(base)), op, ast.Constant(int(power))) if power < 64:
            return 1 << power if (base, type(op)) in ((2, ast.Pow), (1, ast.LShift)) else None
    return None


def _last(node: ast.expr) -> str:
    """`lr` for `lr`, `self.lr` and `config["lr"]`."""
    match node:
        case ast.Name(name) | ast.Attribute(attr=name) | ast.Subscript(slice=ast.Constant(str(name))):
            return name
    return ""


def _dotted(node: ast.expr) -> str:
    return f"{_dotted(node.value)}.{node.attr}" if isinstance(node, ast.Attribute) else _last(node)


def _is_seeding(call: ast.Call) -> bool:
    """`default_rng(1)` and `jax.random.key(1)` take a seed; `rng.normal(scale=2)` does not."""
    return names.is_seed(_last(call.func)) or _dotted(call.func).endswith("random.key")


def _operands(node: ast.expr) -> list[str]:
    """The names whose values pass into this one more or less as they are."""
    match node:
        case ast.BinOp() | ast.BoolOp() | ast.IfExp() | ast.Tuple() | ast.List():
            parts = [part for part in ast.iter_child_nodes(node) if isinstance(part, ast.expr)]
        case ast.Call(func, parts) if _last(func) in _WRAPPERS | _OPTIONS:
            pass
        case ast.Subscript(value) if not _last(node):
            parts = [value]
        case _:
            return [name] if (name := _last(node)) else []
    return [name for part in parts for name in _operands(part)]
