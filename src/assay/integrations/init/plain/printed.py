"""The metrics that Python scripts print, going by their source."""

import ast
import re

from assay.integrations.init.evolve.sources import last_name
from assay.integrations.init.instructions import Instructed
from assay.integrations.init.plain.project import PlainProject
from assay.text.metrics import OutputReading

PRINTERS = ("print", "info", "write", "log")
FIELD = re.compile(r"\{[^{}]*\}|%[-+\d.]*[dfges]")
NO_SCORE = re.compile(r"(?i)(.*[ _])?(epochs?|steps?|iter(ation)?s?|batch|lr|seed|size|device|fold)")
MOST = 8


def printed_metrics(project: PlainProject, scripts: list[str]) -> list[Instructed]:
    found: dict[str, str] = {}
    for script in scripts:
        for path, tree in project.modules(script).items():
            for call in ast.walk(tree):
                if isinstance(call, ast.Call) and last_name(call.func) in PRINTERS:
                    line = " ".join(map(_as_printed, call.args))
                    for name in OutputReading().read(line).offered():
                        found.setdefault(name, f"{path}:{call.lineno}")
    return [Instructed(name, place) for name, place in found.items() if not NO_SCORE.fullmatch(name)][:MOST]


def _as_printed(node: ast.expr) -> str:
    """With a number in place of whatever is computed."""
    match node:
        case ast.Constant(value=str(text)):
            return text
        case ast.JoinedStr(values=parts):
            return "".join(map(_as_printed, parts))
        case ast.Call(func=ast.Attribute(value=ast.Constant(value=str(text)), attr="format")):
            return FIELD.sub("1", text)
        case ast.BinOp(left=ast.Constant(value=str(text)), op=ast.Mod()):
            return FIELD.sub("1", text).replace("%%", "%")
        case ast.Call(args=[ast.Dict(keys=keys)]):  # as in json.dumps({"accuracy": accuracy})
            return ", ".join(f"{_as_printed(key)}: 1" for key in keys if key)
    return "1"
