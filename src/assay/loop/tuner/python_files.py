"""The numbers in a Python file: what each is called, and how much it looks like a setting."""

import ast
import io
import re
import tokenize
import warnings
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache
from itertools import accumulate

from assay.errors import BadInput
from assay.loop.tuner import names, yardstick
from assay.loop.tuner.comments import MARK
from assay.loop.tuner.data_files import LONGEST_LIST
from assay.loop.tuner.python_uses import OPTIONS, WRAPPERS, Uses, dotted, is_seeding, last_name, number
from assay.loop.tuner.setting import Number, Setting

_Function = ast.FunctionDef | ast.AsyncFunctionDef
_HOLDERS = WRAPPERS | OPTIONS | {"dict"}
_MOST_NAMES = 16
_PLUMBING = re.compile(
    r"(?:plt|ax|axes|fig|sns|logging|logger|log|subprocess|json|time|os|sys)\..*"
    r"|(?:.*\.)?(?:print|round|range|enumerate|open|tqdm|sum|arange|lru_cache|isclose|allclose|approx)"
)


def read(file: str, text: str) -> tuple[list[Setting], dict[int, str]]:
    """Every number but the seeds, and the comments by line."""
    source = text.removeprefix("\ufeff")
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(source)
        tokens = tokenize.generate_tokens(io.StringIO(source, None).readline) if MARK.search(source) else ()
        comments = {token.start[0]: token.string for token in tokens if token.type == tokenize.COMMENT}
    except (SyntaxError, ValueError, tokenize.TokenError) as error:
        line = getattr(error, "lineno", None) or 1
        cause = error.args[0]
        raise BadInput(
            f"{file}, line {line}: the tuner cannot read this Python ({cause}); "
            "fix it, or take it out of `edit`"
        ) from None
    finder = _Finder(file, source, len(text) - len(source), tree)
    finder.visit(tree, _Place(tree, far=yardstick.places_of(file)))
    return finder.found, comments


@dataclass(frozen=True)
class _Place:
    """What is known of any number that stands here."""

    scope: ast.AST
    name: str = "number"
    prior: float = 0
    heads: tuple[int, ...] = ()
    near: tuple[str, ...] = ()  # the variable, dicts and call that hold it
    far: tuple[str, ...] = ()  # the file, classes, functions and outer calls around it

    def inside(self, *near: str) -> "_Place":
        return replace(self, near=(*self.near, *near)[-_MOST_NAMES:])

    def beyond(self, *near: str) -> "_Place":
        """What was near is now far."""
        return replace(self, near=near, far=(*self.far, *self.near)[-_MOST_NAMES:])


class _Finder:
    def __init__(self, file: str, source: str, offset: int, tree: ast.Module) -> None:
        self.found: list[Setting] = []
        self._file = file
        self._uses = Uses(tree)
        self._lines = re.split(r"(?<=\n)|(?<=\r)(?!\n)", source)
        self._starts = list(accumulate(map(len, self._lines), initial=offset))
        self._columns = cache(_columns)

    def visit(self, node: ast.AST, place: _Place) -> None:
        if isinstance(node, ast.expr | ast.stmt | ast.keyword) and (node.lineno,) != place.heads[-1:]:
            place = replace(place, heads=(*place.heads, node.lineno))
        if isinstance(node, ast.expr) and (value := number(node)) is not None:
            self._add(node, value, place)
            return
        match node:
            case ast.Assign([target, *others], assigned) if not any(
                self._is_seed(last_name(t)) for t in others
            ):
                self._assignment(target, assigned, place)
            case ast.AnnAssign(target, _, ast.expr() as assigned):
                self._assignment(target, assigned, place)
            case ast.Assign() | ast.JoinedStr():
                pass
            case ast.ClassDef(name) if names.is_seed(name):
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
                    name = f"{place.name}.{label}" if place.prior else label
                    self._named(item, place.inside(*_holders([place.name])), name, prior)
            case ast.Call():
                self._call(node, place)
            case ast.IfExp(_, body, otherwise):
                # Small whole numbers in a branch are fallbacks and flags.
                for branch in (body, otherwise):
                    self.visit(branch, replace(place, prior=0) if number(branch) in (0, 1, -2) else place)
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                self._function(node, place)
            case ast.ClassDef(name):
                for child in ast.iter_child_nodes(node):
                    self.visit(child, replace(place.beyond(name), scope=node, prior=0))
            case _:
                for child in ast.iter_child_nodes(node):
                    self.visit(child, replace(place, prior=0))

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
            elif not any(self._is_seed(last_name(part)) for part in target.elts):
                self.visit(value, place.inside(*_holders(map(last_name, target.elts))))
            return
        if names.is_seed(dotted(target)):
            return
        name = last_name(target)
        scope = place.scope
        updated = {(scope, name), (None, name)} & self._uses.updated
        # A learning rate that decays starts from a setting; a tally or a running best does not.
        is_state = updated and not (names.has(name, names.POSITIVE) and isinstance(number(value), float))
        is_zero = number(value) == 0 and (updated or isinstance(scope, _Function))
        is_dead = isinstance(scope, ast.ClassDef) and self._uses.always_given(scope.name, name)
        is_index = name in self._uses.indices and isinstance(number(value), int)
        if not name or is_state or is_zero or is_dead or is_index:
            prior = 0.0
        else:
            prior = (
                0.6 if isinstance(scope, _Function) else 1 if name.isupper() or names.is_tuned(name) else 0.8
            )
        if name in self._uses.yardsticks:
            prior = 0.0
        place = place.inside(*dotted(target).split(".")[:-1])
        if number(value) is None:
            place = place.inside(*_holders([name]))
        self._named(value, place, name or place.name, prior)

    def _function(self, node: _Function, place: _Place) -> None:
        if names.is_seed(node.name):
            return
        owner = node.name
        if node.name == "__init__" and isinstance(place.scope, ast.ClassDef):
            owner = place.scope.name
        place = replace(place.beyond(owner), scope=node, name="number", prior=0)
        ordered = [arg for arg in node.args.posonlyargs + node.args.args if arg.arg not in ("self", "cls")]
        defaults = [
            *zip(reversed(ordered), reversed(node.args.defaults), range(len(ordered))[::-1], strict=False),
            *(
                (arg, value, None)
                for arg, value in zip(node.args.kwonlyargs, node.args.kw_defaults, strict=True)
            ),
        ]
        for arg, default, position in defaults:
            if default:
                is_dead = self._uses.always_given(owner, arg.arg, position)
                self._named(default, place, arg.arg, 0 if is_dead else 0.6)
        for statement in node.body:
            self.visit(statement, place.beyond())

    def _call(self, call: ast.Call, place: _Place) -> None:
        path = dotted(call.func)
        callee = last_name(call.func)
        args = call.args
        if is_seeding(call):
            return
        self.visit(call.func, replace(place, prior=0))
        # A call among another's arguments, such as a model handed to a scorer, has settings of its own.
        unnamed = replace(place.inside(callee).beyond(), prior=0)
        texts = [arg.value for arg in args if isinstance(arg, ast.Constant) and isinstance(arg.value, str)]
        if callee in OPTIONS and texts:
            name = max(texts, key=len).lstrip("-").replace("-", "_")
            prior = 1 if name != texts[0] or place.prior else 0
            place = place.inside(*dotted(call.func).split(".")[:-1])
            for default in [*args[1:], *(kw.value for kw in call.keywords if kw.arg == "default")]:
                self._named(default, place, name, prior)
            return
        for index, arg in enumerate(args):
            if index == 0 and callee in WRAPPERS:
                self.visit(arg, place)
            elif index == 0 and callee.startswith("Dropout"):
                self._named(arg, place, callee, 0.8)
            else:
                self.visit(arg, unnamed)
        # `val_rows.sample(n=9)` and `sample(val_rows, n=9)` say what the sample is of.
        subjects = _holders([*path.split(".")[-2:-1], *map(last_name, args[:1])])
        inside = replace(place.inside(f"{callee}()"), far=(*place.far, *subjects)[-_MOST_NAMES:])
        for keyword in call.keywords:
            name = keyword.arg or "?"
            if callee in WRAPPERS:
                self.visit(keyword.value, place if name == "default" else unnamed)
            elif _PLUMBING.fullmatch(path) or (name in ("dim", "dims") and (number(keyword.value) or 0) < 5):
                self._named(keyword.value, place, name, 0)
            else:
                inner = inside
                if isinstance(keyword.value, ast.Call) and last_name(keyword.value.func) not in _HOLDERS:
                    inner = inner.beyond()
                if number(keyword.value) is None:
                    inner = inner.inside(name)
                self._named(keyword.value, inner, name, 0.7 if names.is_tuned(name) else 0.5)

    def _add(self, node: ast.expr, value: Number, place: _Place) -> None:
        literal = node.right if isinstance(node, ast.BinOp) else node
        span = (
            self._position(literal.lineno, literal.col_offset),
            self._position(literal.end_lineno or 0, literal.end_col_offset or 0),
        )
        is_filler = (
            value == 0 and isinstance(value, int) and place.prior < 0.8 and not names.is_tuned(place.name)
        )
        is_yardstick = yardstick.changes_yardstick(place.name, place.near, place.far)
        prior = 0 if is_filler or is_yardstick or names.is_bookkeeping(place.name, value) else place.prior
        self.found.append(
            Setting(
                self._file,
                place.name,
                value,
                node.lineno,
                span,
                place.heads,
                None,
                literal is not node,
                prior,
            )
        )

    def _position(self, line: int, byte: int) -> int:
        text = self._lines[line - 1]
        return self._starts[line - 1] + (byte if text.isascii() else self._columns(text)[byte])


def _holders(variables: Iterable[str]) -> list[str]:
    """Those of these names that say what the value is for."""
    return [name for name in variables if not yardstick.names_score(name)]


def _columns(line: str) -> dict[int, int]:
    """The column at each byte, since `ast` counts in bytes."""
    return {
        byte: column for column, byte in enumerate(accumulate((len(c.encode()) for c in line), initial=0))
    }
