"""One form for every claim: a statistic of the rows, a relation, and what the statistic is held against.

`mean(ours - baseline) > 0`, `slope(log(error), log(n)) == -0.5 ± 0.05` and `all(cost <= bound)` are each one part.
An ordering such as `mean(a) > mean(b) > mean(c)` is a part for each step.
"""

import ast
import math
import operator
import re
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

Relation = Literal["=", "<", "<=", ">", ">="]
STRICT = ("<", ">")
DEEPEST = 40
# With the number of arguments that each takes.
OF_EACH_ROW = dict.fromkeys(("abs", "sqrt", "exp", "log", "log2", "log10"), 1)
OF_ALL_ROWS = dict.fromkeys(("mean", "median", "std", "var", "sum", "min", "max", "count"), 1)
OF_ALL_ROWS |= dict.fromkeys(("quantile", "slope", "correlation", "trend"), 2)

_RELATIONS: dict[type, Relation] = {ast.Eq: "=", ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">="}
_MIRRORED: dict[Relation, Relation] = {"=": "=", "<": ">", "<=": ">=", ">": "<", ">=": "<="}
_SIGNS = str.maketrans({"≤": "<=", "≥": ">=", "\u2212": "-", "^": "**"})
_QUOTED = re.compile(r"""("[^"]*"|'[^']*')""")
_TOLERANCE = re.compile(r"(?:±|\+/?-)\s*((?:\d+\.?\d*|\.\d+)(?:e[-+]?\d{1,2})?)$", re.I)
_ARITHMETIC: dict[type, Callable[[float, float], float]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: math.pow,
    ast.Mod: operator.mod,
}


@dataclass(frozen=True)
class ClaimPart:
    statistic: str
    relation: Relation
    prediction: float = 0.0
    tolerance: float | None = None
    rival: str | None = None  # another statistic. The difference from it is what is held against 0
    of_every_row: bool = False

    @property
    def constants(self) -> list[float]:
        """The numbers inside its statistics, without their signs. Those that only choose rows are left out."""
        sides = filter(None, (self.statistic, self.rival))
        return [number for side in sides for number in _constants(ast.parse(side, mode="eval"))]

    @property
    def bounds_an_extreme(self) -> bool:
        """As in `max(cost) <= 10`, which applies to every row."""
        extreme = {"<": "max", ">": "min"}.get(self.relation[0])
        opposite = {"<": "min", ">": "max"}.get(self.relation[0])
        return _is_call(self.statistic, extreme) or _is_call(self.rival, opposite)

    def __str__(self) -> str:
        comparison = f"{self.statistic} {self.relation} {self.rival or f'{self.prediction:g}'}"
        return f"all({comparison})" if self.of_every_row else comparison


def parse_parts(text: str) -> list[ClaimPart]:
    """Raises ValueError, with the cause."""
    stated = _TOLERANCE.search(text)
    tolerance = float(stated[1]) if stated else None
    tree = _parse(text[: stated.start()] if stated else text)
    of_every_row = False
    match tree:
        case ast.Call(ast.Name("all"), [inner], []):
            tree = inner
            of_every_row = True
    if not isinstance(tree, ast.Compare) or any(type(sign) not in _RELATIONS for sign in tree.ops):
        raise ValueError(f"{text!r:.80} compares nothing; write one such as `mean(error) <= 0.25`")
    steps = zip(pairwise([tree.left, *tree.comparators]), tree.ops, strict=True)
    return [_part(*sides, _RELATIONS[type(sign)], tolerance, of_every_row) for sides, sign in steps]


def _constants(node: ast.AST) -> list[float]:
    match node:
        case ast.Constant(int() | float() as value):
            return [float(value)]
        case ast.Subscript(column):
            return _constants(column)
    return [number for child in ast.iter_child_nodes(node) for number in _constants(child)]


def _is_call(expression: str | None, function: str | None) -> bool:
    match expression and ast.parse(expression, mode="eval").body:
        case ast.Call(ast.Name(name)):
            return name == function
    return False


def _parse(text: str) -> ast.expr:
    pieces = _QUOTED.split(text)
    pieces[::2] = [re.sub(r"(?<![<>=!])=(?!=)", "==", piece.translate(_SIGNS)) for piece in pieces[::2]]
    try:
        tree = ast.parse("".join(pieces).strip().replace("\n", " "), mode="eval").body
    except (SyntaxError, RecursionError, MemoryError):
        raise ValueError(f"cannot read {text!r:.80}; write one such as `mean(error) <= 0.25`") from None
    level: list[ast.AST] = [tree]
    for _ in range(DEEPEST):
        level = [child for node in level for child in ast.iter_child_nodes(node)]
    if level:
        raise ValueError(f"it is nested more than {DEEPEST} deep")
    return tree


def _part(
    left: ast.expr, right: ast.expr, relation: Relation, tolerance: float | None, of_every_row: bool
) -> ClaimPart:
    if _number(left) is not None:
        left, right, relation = right, left, _MIRRORED[relation]
    varies = [_has_rows(side) for side in (left, right)]
    has_names = any(isinstance(node, ast.Name) for node in ast.walk(left))
    if _number(left) is not None or not has_names:
        raise ValueError(f"`{ast.unparse(left):.80}` names no column; put the statistic on the left")
    if of_every_row and not any(varies):
        raise ValueError("`all` is for a comparison that is made in each row; leave it out here")
    if any(varies) and not of_every_row:
        side = ast.unparse((left, right)[varies.index(True)])
        raise ValueError(f"`{side:.80}` has a value in each row; take its mean(…), or compare in all(…)")
    if tolerance is not None and relation in STRICT:
        raise ValueError(f"`{relation}` is strict, and takes no tolerance")
    prediction = _number(right)
    rival = ast.unparse(right) if prediction is None else None
    return ClaimPart(ast.unparse(left), relation, prediction or 0.0, tolerance, rival, of_every_row)


def _number(node: ast.expr) -> float | None:
    """What needs no rows, such as 0.5, 1/3 or sqrt(2). It is a prediction however it is written."""
    try:
        value = _worked_out(node)
    except (ValueError, ArithmeticError):
        return None
    return value if abs(value) < 1e100 else None


def _worked_out(node: ast.expr) -> float:
    match node:
        case ast.Constant(int() | float() as value):
            return float(value)
        case ast.UnaryOp(ast.USub(), operand):
            return -_worked_out(operand)
        case ast.BinOp(left, sign, right) if type(sign) in _ARITHMETIC:
            return _ARITHMETIC[type(sign)](_worked_out(left), _worked_out(right))
        case ast.Call(ast.Name(name), [argument], []) if name in OF_EACH_ROW:
            function = math.fabs if name == "abs" else getattr(math, name)
            return float(function(_worked_out(argument)))
    raise ValueError("it needs the rows")


def _has_rows(node: ast.expr) -> bool:
    """Whether it has a value for each row. Raises ValueError for all that is no part of the language."""
    match node:
        case ast.Constant(str()):
            return False
        case ast.Constant() if _number(node) is not None:
            return False
        case ast.Name() | ast.Call(ast.Name("column"), [ast.Constant(str())], []):
            return True
        case ast.Call(ast.Name(name), arguments, []):
            return _call_has_rows(name, [_has_rows(argument) for argument in arguments])
        case ast.Subscript(column, condition) if _has_rows(column) and _has_rows(condition):
            return True
        case ast.UnaryOp(ast.USub() | ast.Not(), operand):
            return _has_rows(operand)
        case ast.BinOp(left, sign, right) if type(sign) in _ARITHMETIC:
            return max(map(_has_rows, (left, right)))
        case ast.BoolOp(_, operands):
            return max(map(_has_rows, operands))
        case ast.Compare(left, signs, others) if {*map(type, signs)} <= {*_RELATIONS, ast.NotEq}:
            return max(map(_has_rows, (left, *others)))
    raise ValueError(
        f"cannot use `{ast.unparse(node):.80}`; there are columns, numbers, + - * / ** %, comparisons with "
        "`and`, `or` and `not`, functions, and column[condition]"
    )


def _call_has_rows(name: str, arguments: list[bool]) -> bool:
    functions = OF_EACH_ROW | OF_ALL_ROWS
    if name not in functions:
        raise ValueError(f"there is no function `{name:.40}` here; there are {', '.join(functions)}")
    if len(arguments) != functions[name]:
        raise ValueError(f"`{name}` takes {('one argument', 'two arguments')[functions[name] - 1]}")
    if name in OF_EACH_ROW:
        return arguments[0]
    if name == "quantile" and arguments != [True, False]:
        raise ValueError("`quantile` takes a column and a share, as in quantile(time, 0.9)")
    if name != "quantile" and not all(arguments):
        raise ValueError(f"`{name}` takes columns")
    return False
