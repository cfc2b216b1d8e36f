"""Whether an evaluator only imports its program, so that a stand-in will do.

It follows the program's path through variables and the evaluator's own functions. In doubt the answer is no.
"""

import ast
import re
from collections.abc import Iterator

from assay.integrations.init.evolve.sources import EvaluatorSources, last_name

IMPORTS = re.compile(
    r"spec_from_file_location|SourceFileLoader|load_source|import_module|__import__"
    r"|run_shinka_eval|load_program|\bimport $"
)
SAME_PATH = {
    "str",
    "Path",
    "fspath",
    "abspath",
    "realpath",
    "normpath",
    "expanduser",
    "resolve",
    "absolute",
    "as_posix",
    "quote",
}
COPIES = {"copy", "copy2", "copyfile"}
READS = {"open", "read_text", "read_bytes", "getsize", "stat", "getlines"}
EXECUTES = {"run_path", "compile", "compile_file"}
INSPECTS = {"getsource", "getsourcelines", "signature", "getfullargspec", "get_source"}
PYTHON = re.compile(r"(?i)python|executable")
ROUNDS = 10  # how many functions deep the path is followed

Function = ast.FunctionDef | ast.AsyncFunctionDef


def needs_the_text(evaluator: EvaluatorSources, program: str) -> str | None:
    """Why the evaluator needs the program's own file."""
    flow = Flow(evaluator)
    for file, scope, node in flow.nodes:
        use = flow.use(scope, node)
        if use:
            return f"{file}:{getattr(node, 'lineno', 1)} {use}"
    words = [*evaluator.texts(), *(last_name(node) for _, _, node in flow.nodes)]
    if any(map(IMPORTS.search, words)) or evaluator.naming(program):
        return None
    return f"{evaluator.first} is not seen to import the program"


def _scopes(tree: ast.Module) -> Iterator[ast.AST]:
    for node in tree.body:
        yield from node.body if isinstance(node, ast.ClassDef) else [node]


class Flow:
    """A variable is known by its name and outermost function; an attribute by its name alone."""

    def __init__(self, sources: EvaluatorSources) -> None:
        self.nodes = [
            (file, f"{file} {getattr(top, 'name', '')}", node)
            for file, tree in sources.trees.items()
            for top in _scopes(tree)
            for node in ast.walk(top)
        ]
        self._functions = {
            node.name: (scope, node) for _, scope, node in self.nodes if isinstance(node, Function)
        }
        self._paths: set[tuple[str, str]] = set()
        for name in self._functions:
            if re.fullmatch(r"evaluate(_stage\d)?", name):
                self._pass(name, 0)
        for _ in range(ROUNDS):
            known = len(self._paths)
            for _, scope, node in self.nodes:
                self._follow(scope, node)
            if len(self._paths) == known:
                break

    def is_path(self, scope: str, node: ast.AST | None) -> bool:
        while isinstance(node, ast.Call) and last_name(node.func) in SAME_PATH:
            node = node.args[0] if node.args else getattr(node.func, "value", None)
        if isinstance(node, ast.Subscript):  # in a script that the evaluator starts
            return last_name(node.value) == "argv"
        name = last_name(node) if node else ""
        return name == "program_path" or (scope if isinstance(node, ast.Name) else "", name) in self._paths

    def _mark(self, scope: str, node: ast.AST) -> None:
        while isinstance(node, ast.Call) and node.args:
            node = node.args[0]
        name = last_name(node)
        if name:
            self._paths.add((scope if isinstance(node, ast.Name) else "", name))

    def _pass(self, function: str, argument: int | str) -> None:
        if function in self._functions:
            scope, node = self._functions[function]
            names = [
                each.arg
                for each in (*node.args.posonlyargs, *node.args.args)
                if each.arg not in ("self", "cls")
            ]
            for name in names[argument : argument + 1] if isinstance(argument, int) else [argument]:
                self._paths.add((scope, name))

    def _follow(self, scope: str, node: ast.AST) -> None:
        if isinstance(node, ast.Assign | ast.AnnAssign) and self.is_path(scope, node.value):
            self._mark(scope, node.targets[0] if isinstance(node, ast.Assign) else node.target)
        if not isinstance(node, ast.Call):
            return
        name = last_name(node.func)
        args = node.args
        keywords = {keyword.arg or "": keyword.value for keyword in node.keywords}
        if name in COPIES and len(args) > 1 and self.is_path(scope, args[0]):
            self._mark(scope, args[1])
        # A pool or a process is handed the function, and then its arguments.
        for at, first in enumerate([keywords.get("target"), *args[:2]]):
            if isinstance(first, ast.Name) and first.id in self._functions and name not in self._functions:
                rest = [keywords["args"]] if "args" in keywords else args[at:]
                name = first.id
                args = getattr(rest[0], "elts", rest) if rest else []
                break
        given: list[tuple[int | str, ast.expr]] = [*enumerate(args), *keywords.items()]
        for argument, value in given:
            if self.is_path(scope, value):
                self._pass(name if name in self._functions else "__init__", argument)

    def use(self, scope: str, node: ast.AST) -> str | None:
        if isinstance(node, ast.List | ast.Tuple):
            return self._command(scope, node.elts)
        if isinstance(node, ast.JoinedStr):  # such as a script for a subprocess
            text = self._text(scope, node)
            if re.search(r"\b(open|run_path)\(\s*r?['\"]?\0|\0['\"]?\)\.(read_|open)", text):
                return "reads the program's text"
            if not re.match(r"(?>\S*(python|executable))\S*( -\w)* ['\"]?\0", text):
                return None
            return "runs the program as a script"
        if not isinstance(node, ast.Call):
            return None
        name = last_name(node.func)
        if name in INSPECTS:
            return "inspects the program's code"
        if any(self.is_path(scope, each) for each in (getattr(node.func, "value", None), *node.args[:1])):
            if name in READS:
                return "reads the program's text"
            if name in EXECUTES:
                return "executes the program's text"
            return None
        return None

    def _text(self, scope: str, node: ast.JoinedStr) -> str:
        """With NUL for the path."""
        parts = (getattr(part, "value", "") for part in node.values)
        return "".join(
            part if isinstance(part, str) else "\0" if self.is_path(scope, part) else last_name(part)
            for part in parts
        )

    def _command(self, scope: str, items: list[ast.expr]) -> str | None:
        """A command line is fine if Python runs other code, which is then read like the evaluator's."""
        words = [
            "\0"
            if self.is_path(scope, item)
            else str(getattr(item, "value", ""))
            if isinstance(item, ast.Constant)
            else last_name(item) or "?"
            for item in items
        ]
        if "\0" not in words[1:]:
            return None
        before = words[: words.index("\0", 1)]
        if not PYTHON.search(before[0]):
            if isinstance(items[0], ast.Constant) and before[0].isprintable():
                return f"hands the program to `{before[0][:40]}`"
            return None
        if "-m" in before:
            return "hands the program to another tool"
        if not all(word.startswith("-") for word in before[1:]):
            return None
        return "runs the program as a script"
