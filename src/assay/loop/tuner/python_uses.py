"""What a Python file does with its names: which it updates, passes, indexes with or seeds from."""

import ast
from collections import Counter, defaultdict

from assay.loop.tuner import names, yardstick
from assay.loop.tuner.setting import Number

# Calls that hand on their first argument, and calls that name an option and give its default.
WRAPPERS = {"float", "int", "array", "asarray", "tensor", "Parameter", "field", "Field", "float32", "float64"}
OPTIONS = {"add_argument", "add_option", "option", "get", "getenv", "setdefault"}


class Uses:
    def __init__(self, tree: ast.Module) -> None:
        self.calls: dict[str, list[ast.Call]] = defaultdict(list)
        self.updated: set[tuple[ast.AST | None, str]] = set()
        self.indices: set[str] = set()
        self._sources: dict[str, set[str]] = defaultdict(set)
        self._reads: Counter[str] = Counter()
        self._mixed_in: Counter[str] = Counter()
        self._measuring: Counter[str] = Counter()
        self._survey(tree, tree, False)
        # In `split(test_size=X)`, X sets the yardstick if that is all that it is used for.
        self.yardsticks = {name for name, n in self._measuring.items() if n >= self._reads[name]}
        # In `Random(seed + X)`, X is a seed only if that is all that it is used for.
        self._sources["seed"].update(name for name, n in self._mixed_in.items() if n >= self._reads[name])
        self.seeds: set[str] = set()
        waiting = [name for name in self._sources if names.is_seed(name)]
        while waiting:
            sources = self._sources[waiting.pop()] - self.seeds
            self.seeds |= sources
            waiting += sources

    def _survey(self, node: ast.AST, scope: ast.AST, looping: bool) -> None:
        match node:
            case ast.Call(func, args):
                self.calls[last_name(func)].append(node)
                for keyword in node.keywords:
                    if isinstance(keyword.value, ast.Name) and yardstick.changes_yardstick(
                        keyword.arg or "", [f"{last_name(func)}()"]
                    ):
                        self._measuring[keyword.value.id] += 1
                if is_seeding(node):
                    self._feed("seed", [name for arg in args for name in _operands(arg)])
            case ast.keyword(str(name), value) if names.is_seed(name):
                self._feed(name, _operands(value))
            case ast.AugAssign(target):
                self._update(target, scope)
            case ast.Assign(targets, value):
                self._feed(last_name(targets[0]), _operands(value))
                if looping and number(value) is None:
                    self._update(targets[0], scope)
            case ast.Name(name, ast.Load()):
                self._reads[name] += 1
            case ast.Global(shared) | ast.Nonlocal(shared):
                self.updated.update((None, name) for name in shared)
            case ast.Subscript(slice=ast.Name(name)):
                self.indices.add(name)
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                scope = node
                looping = False
        for child in ast.iter_child_nodes(node):
            self._survey(child, scope, looping or isinstance(node, ast.For | ast.While))

    def _feed(self, target: str, operands: list[str]) -> None:
        if len(operands) == 1:
            self._sources[target].update(operands)
        elif names.is_seed(target):
            self._mixed_in.update(operands)

    def _update(self, target: ast.expr, scope: ast.AST) -> None:
        for part in target.elts if isinstance(target, ast.Tuple) else [target]:
            while isinstance(part, ast.Subscript):
                part = part.value
            self.updated.add((scope if isinstance(part, ast.Name) else None, last_name(part)))

    def always_given(self, callee: str, name: str, position: int | None = None) -> bool:
        """Whether every call here passes this argument, so that its default does nothing."""
        return bool(self.calls[callee]) and all(
            any(keyword.arg == name for keyword in call.keywords)
            or (position is not None and position < len(call.args))
            for call in self.calls[callee][:50]
        )


def number(node: ast.expr) -> Number | None:
    """The value of a literal, with its sign, or of a power of two."""
    match node:
        case ast.Constant(bool()):
            return None
        case ast.Constant(int(value) | float(value)):
            return value
        case ast.UnaryOp(ast.USub(), ast.Constant(int(value) | float(value))):
            return -value
        case ast.BinOp(ast.Constant(int(base)), op, ast.Constant(int(power))) if power < 64:
            if (base, type(op)) in ((2, ast.Pow), (1, ast.LShift)):
                return 1 << power
            return None
    return None


def last_name(node: ast.expr) -> str:
    """`lr` for `lr`, `self.lr` and `config["lr"]`."""
    match node:
        case ast.Name(name) | ast.Attribute(attr=name) | ast.Subscript(slice=ast.Constant(str(name))):
            return name
    return ""


def dotted(node: ast.expr) -> str:
    if isinstance(node, ast.Attribute | ast.Subscript):
        return f"{dotted(node.value)}.{last_name(node)}"
    return last_name(node)


def is_seeding(call: ast.Call) -> bool:
    """`default_rng(1)` and `jax.random.key(1)` take a seed; `rng.normal(scale=2)` does not."""
    return names.is_seed(last_name(call.func)) or dotted(call.func).endswith("random.key")


def _operands(node: ast.expr) -> list[str]:
    """The names whose values pass into this one more or less as they are."""
    match node:
        case ast.BinOp() | ast.BoolOp() | ast.IfExp() | ast.Tuple() | ast.List():
            parts = [part for part in ast.iter_child_nodes(node) if isinstance(part, ast.expr)]
        case ast.Call(func, parts) if last_name(func) in WRAPPERS | OPTIONS:
            pass
        case ast.Subscript(value) if not last_name(node):
            parts = [value]
        case _:
            name = last_name(node)
            return [name] if name else []
    return [name for part in parts for name in _operands(part)]
