"""The value of a claim's part on one run's rows. `parts` has checked the expression, so each node is a known one."""

import ast
from collections.abc import Callable
from functools import partial, reduce
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from assay.audit.events import PartValue
from assay.audit.measuring.parts import OF_EACH_ROW, ClaimPart
from assay.audit.measuring.rows import BadRows, Rows

ROUNDING = 1e-9  # the share by which two floating-point numbers may differ and still be equal
LARGEST = 1e100
Array = NDArray[Any]

_OPERATIONS: dict[type, Callable[..., Array]] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.Pow: np.power,
    ast.Mod: np.mod,
    ast.USub: np.negative,
    ast.Not: np.logical_not,
    ast.And: np.logical_and,
    ast.Or: np.logical_or,
    ast.Eq: np.equal,
    ast.NotEq: np.not_equal,
    ast.Lt: np.less,
    ast.LtE: np.less_equal,
    ast.Gt: np.greater,
    ast.GtE: np.greater_equal,
}


def _slope(y: Array, x: Array) -> Array:
    return np.asarray(np.mean((x - x.mean()) * (y - y.mean())) / x.var())


def _correlation(y: Array, x: Array) -> Array:
    return np.asarray(_slope(y, x) * x.std() / y.std()) if y.std() else np.zeros(())


def _trend(y: Array, x: Array) -> Array:
    """Spearman's rank correlation."""
    from scipy.stats import rankdata

    return _correlation(rankdata(y), rankdata(x))


def _spread(of: Callable[..., Array], values: Array) -> Array:
    return of(values, ddof=1) if len(values) > 1 else np.asarray(np.nan)


def _quantile(values: Array, share: Array) -> Array:
    return np.asarray(np.quantile(values, share) if 0 <= share <= 1 else np.nan)


_STATISTICS: dict[str, Callable[..., Any]] = {
    "mean": np.mean,
    "median": np.median,
    "std": partial(_spread, np.std),
    "var": partial(_spread, np.var),
    "sum": np.sum,
    "min": np.min,
    "max": np.max,
    "quantile": _quantile,
    "slope": _slope,
    "correlation": _correlation,
    "trend": _trend,
}


class Values(NamedTuple):
    values: Array
    rows: Array | None = None  # that they come from. None: it is one number for all


def value_of(part: ClaimPart, rows: Rows) -> PartValue:
    """Raises BadRows."""
    evaluation = Evaluation(rows)
    with np.errstate(all="ignore"):
        sides = [evaluation.finite(text) for text in (part.statistic, part.rival or repr(part.prediction))]
    if part.of_every_row and part.relation == "=" and part.tolerance is None:
        _check_exact(rows, evaluation.columns)
    used = _common_rows(sides)
    left, right = np.broadcast_arrays(*(np.atleast_1d(side.values) for side in sides))
    over = np.where(_are_equal(left, right), 0, left - right)
    worst = int(np.argmax({"=": abs(over), "<": over, ">": -over}[part.relation[0]]))
    value = float(left[worst] if over[worst] and not part.rival else over[worst] + part.prediction)
    # One whole number among fractions may be a rounded one: a probability that underflows is 0.
    size = 0.0
    if evaluation.largest_term or not (_is_whole(left) & _is_whole(right)).all():
        size = float(max(abs(left[worst]), abs(right[worst]), evaluation.largest_term, 1))
    if used is None:
        return PartValue(value, evaluation.fewest_rows, size)
    return PartValue(value, len(used), size, rows.describe(int(used[worst])))


def _is_whole(values: Array) -> Array:
    return np.asarray((values % 1 == 0) & (abs(values) < 2**53))


def _are_equal(left: Array, right: Array) -> Array:
    """Whole numbers are exact, so that 1,000,000,001 is not 1,000,000,000."""
    size = np.maximum(abs(left), abs(right))
    are_near = np.isfinite(size) & (abs(left - right) <= ROUNDING * size)
    return np.asarray(np.where(_is_whole(left) & _is_whole(right), left == right, are_near))


def _check_exact(rows: Rows, columns: list[str]) -> None:
    """An identity that is off by one would hold, once its numbers were rounded."""
    for name in columns:
        row = rows.first_rounded(name)
        if row is not None:
            raise BadRows(
                f"wrote a whole number that is too long to compare exactly, as `{name}` in row {row + 1}; "
                "write the difference of the two sides"
            )


class Evaluation:
    def __init__(self, rows: Rows) -> None:
        self._rows = rows
        self.fewest_rows = rows.count  # behind any one statistic
        self.columns: list[str] = []  # that were read as numbers
        self.largest_term = 0.0  # of any sum or difference of fractions, which keeps their rounding errors

    def finite(self, expression: str) -> Values:
        return self._finite(ast.parse(expression, mode="eval").body)

    def _finite(self, node: ast.expr) -> Values:
        found = self._evaluate(node)
        shown = f"`{ast.unparse(node):.80}`"
        if found.values.dtype == object:
            raise BadRows(f"has text, and no number, as {shown}")
        if not found.values.size:
            raise BadRows(f"wrote no row for {shown}")
        bad = np.flatnonzero(~(abs(found.values) < LARGEST))
        if bad.size:
            where = "" if found.rows is None else f" in {self._rows.describe(int(found.rows[bad[0]]))}"
            raise BadRows(f"has no finite number as {shown}{where}")
        return found

    def _evaluate(self, node: ast.expr, as_text: bool = False) -> Values:
        match node:
            case ast.Constant(value):
                return Values(np.array(value, dtype=object if isinstance(value, str) else float))
            case ast.Name(name) | ast.Call(ast.Name("column"), [ast.Constant(str(name))]):
                return self._column(name, as_text)
            case ast.Subscript(column, condition):
                return self._chosen(self._evaluate(column, as_text), self._evaluate(condition))
            case ast.Call(ast.Name("count"), [column]):
                return Values(np.array(float(self._evaluate(column).values.size)))
            case ast.Call(ast.Name(name), [argument]) if name in OF_EACH_ROW:
                return _apply(getattr(np, name), self._evaluate(argument))
            case ast.Call(ast.Name(name), arguments):
                return self._statistic(name, [self._finite(argument) for argument in arguments])
            case ast.UnaryOp(sign, operand):
                return _apply(_OPERATIONS[type(sign)], self._evaluate(operand))
            case ast.BinOp(left, sign, right):
                return self._arithmetic(sign, self._evaluate(left), self._evaluate(right))
            case ast.BoolOp(sign, operands):
                return reduce(partial(_joined, _OPERATIONS[type(sign)]), map(self._evaluate, operands))
        assert isinstance(node, ast.Compare)
        return self._comparison(node)

    def _column(self, name: str, as_text: bool) -> Values:
        places = np.arange(self._rows.count)
        if as_text:
            return Values(self._rows.texts(name), places)
        self.columns.append(name)
        return Values(self._rows.numbers(name), places)

    def _arithmetic(self, sign: ast.operator, left: Values, right: Values) -> Values:
        result = _apply(_OPERATIONS[type(sign)], left, right)
        if isinstance(sign, ast.Add | ast.Sub):
            for term in (left.values, right.values):
                if term.dtype != object:
                    fractions = term[np.isfinite(term) & ~_is_whole(term)]
                    self.largest_term = max(self.largest_term, float(abs(fractions).max(initial=0)))
        return result

    def _comparison(self, node: ast.Compare) -> Values:
        operands = [node.left, *node.comparators]
        as_text = any(isinstance(each, ast.Constant) and isinstance(each.value, str) for each in operands)
        if all(isinstance(sign, ast.Eq | ast.NotEq) for sign in node.ops):
            as_text = as_text or all(map(self._holds_words, operands))
        sides = [self._evaluate(each, as_text) for each in operands]
        steps = zip(node.ops, pairwise(sides), strict=True)
        compared = (_apply(partial(_compare, _OPERATIONS[type(sign)]), *pair) for sign, pair in steps)
        return reduce(partial(_joined, np.logical_and), compared)

    def _holds_words(self, node: ast.expr) -> bool:
        """As both columns do in `mean(guess == label)`."""
        match node:
            case ast.Name(name) | ast.Call(ast.Name("column"), [ast.Constant(str(name))]):
                return self._rows.holds_words(name)
        return False

    def _chosen(self, column: Values, condition: Values) -> Values:
        assert column.rows is not None
        assert condition.rows is not None
        # Left out, a run that diverged would vanish from `loss[loss < 10]` and from `loss[loss >= 10]` alike.
        unknown = np.flatnonzero(np.isnan(condition.values) & np.isin(condition.rows, column.rows))
        if unknown.size:
            raise BadRows(
                f"has no number to choose by in {self._rows.describe(int(condition.rows[unknown[0]]))}"
            )
        chosen = np.isin(column.rows, condition.rows[condition.values != 0])
        return Values(column.values[chosen], column.rows[chosen])

    def _statistic(self, name: str, arguments: list[Values]) -> Values:
        _common_rows(arguments)
        self.fewest_rows = min(self.fewest_rows, len(arguments[0].values))
        return Values(np.asarray(_STATISTICS[name](*(each.values for each in arguments)), dtype=float))


def _apply(operation: Callable[..., Array], *arguments: Values) -> Values:
    """What is worked out from a cell that is no number is none either, be it a comparison."""
    rows = _common_rows(list(arguments))
    try:
        result = np.asarray(operation(*(each.values for each in arguments)), dtype=float)
    except (TypeError, ValueError):
        raise BadRows("has text where a number is needed") from None
    for each in arguments:
        if each.values.dtype != object:
            result = np.where(np.isnan(each.values), np.nan, result)
    return Values(result, rows)


def _compare(operation: Callable[..., Array], left: Array, right: Array) -> Array:
    """A count of the rows that break a bound must not count rounding errors."""
    if object in (left.dtype, right.dtype):
        return operation(left, right)
    return operation(np.where(_are_equal(left, right), right, left), right)


def _joined(operation: Callable[..., Array], first: Values, second: Values) -> Values:
    """In `kind == "a" and size > 3`, rows of another kind need no size."""
    deciding = operation is np.logical_or
    decided = [(each.values != 0) == deciding for each in (first, second)]
    joined = _apply(operation, first, second)
    known = [
        is_decided & ~np.isnan(each.values) for is_decided, each in zip(decided, (first, second), strict=True)
    ]
    return Values(np.where(known[0] | known[1], float(deciding), joined.values), joined.rows)


def _common_rows(arguments: list[Values]) -> Array | None:
    """Two choices of rows are paired in their order."""
    rows = [each.rows for each in arguments if each.rows is not None]
    if len({len(each) for each in rows}) > 1:
        raise BadRows(f"wrote {len(rows[0])} rows that are to be paired with {len(rows[1])}")
    return rows[0] if rows else None
