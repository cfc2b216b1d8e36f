"""Python source as a tree, for the rules that look at it."""

import ast
import warnings
from functools import lru_cache


@lru_cache(maxsize=256)
def parse(text: str) -> ast.Module | None:
    """None if this Python cannot read it. Text that is joined from literals is given whole."""
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(text.removeprefix("\ufeff"))
        return ast.fix_missing_locations(_Joined().visit(tree))  # type: ignore[no-any-return]
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def text_of(node: ast.AST | None) -> str | None:
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        return node.value
    return None


def targets_of(node: ast.AST) -> list[ast.expr]:
    """All that a statement assigns to."""
    match node:
        case ast.Assign(targets=targets):
            pass
        case ast.AugAssign(target=target) | ast.AnnAssign(target=target, value=ast.expr()):
            targets = [target]
        case _:
            return []
    return [each for target in targets for each in getattr(target, "elts", [target])]


class _Joined(ast.NodeTransformer):
    def visit_BinOp(self, node: ast.BinOp) -> ast.expr:
        self.generic_visit(node)
        left = text_of(node.left)
        right = text_of(node.right)
        if isinstance(node.op, ast.Add) and left is not None and right is not None:
            return ast.copy_location(ast.Constant(left + right), node)
        return node
