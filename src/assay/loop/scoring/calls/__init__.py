"""Isolated calls: the scorer imports a stand-in, whose functions run in the candidate's sandbox.

The modules beside this one run inside the sandboxes, under the user's Python (3.8 or later).
Each scorer process makes a pair of pipes and announces it on the pipe `hello`; the candidate's step
starts one server for each.

- Numbers, fractions, strings, bytes, lists, tuples, sets, dicts, enums, dataclasses and NumPy arrays cross,
  up to 2 GB a call. They cross as copies, so a change to an argument does not come back.
- The classes of your own `solve.py` can be instantiated; their methods and attributes answer from the other
  side.
- A function that the scorer passes becomes a callback, an assignment to the module goes over, and each load
  of it is fresh.
- An exception arrives as the nearest built-in one. If the candidate dies, or fails on import, the run has no
  score, whatever the scorer prints. Its replies are read as plain data only, in memory proportional to their
  size.
- The scorer's clock stands still while data crosses, within limits.

Loading the stand-in replaces `time`, `perf_counter`, `monotonic`, `process_time` and `thread_time` of the
module `time`, and their `_ns` forms, in the scorer's process. That includes `timeit` and names imported
earlier. The last two count a call's wall time, since they cannot see into the other sandbox.

What the candidate says of its time can only add to the clock. The clock stops while the scorer's side packs
and unpacks, and for up to 0.5 ms for the way there and back. With arguments of 16 KB or more it also stops
while the candidate's side unpacks them and packs its result, each for at most an allowance: twice the time
that the scorer needed to pack and unpack those arguments itself, plus 2 ms for each MB. Work that a lazy
result or a thread does during a stop is charged.

- A candidate that rewrites Assay's code in its own process, or works in a child process, can hide up to those
  0.5 ms, the two allowances and the scorer's packing time in a call.
- A call can seem several ms longer if no core is free, so time enough work in one call.
- Crossing still counts, in whole or part, for a result far larger than the arguments, for callbacks, and for
  calls that overlap. It counts on `datetime`, on other clocks, in another process than the caller's, and in
  `assay.seconds`.
- The scorer's clock falls behind the candidate's, so pass a duration and not a deadline.
"""

import ast
import json
import os
import shlex
import shutil
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from assay.files import File, Files
from assay.loop.scoring.calls.assay_wire import TALLY
from assay.loop.task.stage import Stage
from assay.sandbox import Outcome, Sandbox, Step
from assay.sandbox.files.workspace import Workspace

GRACE_SECONDS = 2
STAND_IN = """\
# Assay's stand-in for the candidate's file, whose functions run in another sandbox.
import sys as _sys

_sys.path.append({kit!r})
import assay_standin as _standin

_sys.path.pop()
_standin.install(globals(), **{settings!r})
"""


class CallFault(NamedTuple):
    """What went wrong in the candidate, in words that cannot carry the scorer's data."""

    text: str = ""
    fatal: bool = False


class Calls:
    def __init__(self, stage: Stage, scorer: Workspace, start: Files) -> None:
        self._kit = stage.scratch / "kit"
        self._kit.mkdir()
        for module in Path(__file__).parent.glob("assay_*.py"):
            shutil.copy(module, self._kit)
        self._pipes = stage.workspace("pipes")
        self._faults = Path(scorer.root, "tmp", "assay-faults")
        self.stand_ins: dict[str, File] = {}
        for path in map(os.path.normpath, stage.folder.task.score.isolate):
            original = start.get(path) or File.read(stage.folder.entries[path].source)
            settings = {"path": path, "pipes": self._pipes.root, "faults": str(self._faults)}
            text = STAND_IN.format(kit=str(self._kit), settings=settings | _defined(original))
            self.stand_ins[path] = File(text.encode())

    def run(self, sandbox: Sandbox, candidate: Step, scorer: Step) -> tuple[Outcome, Outcome, CallFault]:
        self._pipes.lay({})
        pipes = shlex.quote(self._pipes.root)
        server = shlex.quote(f"{self._kit}/assay_server.py")
        listen = (
            'while read -r id python && [ -n "$id" ]; do '
            f'"$python" {server} {pipes}/"$id" </dev/null & '
            f"done <{pipes}/hello; wait"
        )
        tally = {"ASSAY_CALLS": f"{self._faults}{TALLY}"}
        candidate, scorer = (
            step.reading(str(self._kit)).writing(self._pipes.root)
            for step in (replace(candidate, command=listen), replace(scorer, env={**scorer.env, **tally}))
        )
        served, scored = sandbox.serve(candidate, scorer, f"{self._pipes.root}/hello", GRACE_SECONDS)
        faults = [CallFault()]
        if self._faults.exists():
            faults += [CallFault(*json.loads(line)) for line in self._faults.read_text().splitlines()]
        return served, scored, next((fault for fault in faults if fault.fatal), faults[-1])


def _defined(module: File) -> dict[str, list[str]]:
    """The names of the user's own file, and which of them make objects. The candidate has no say in these."""
    body = []
    with suppress(SyntaxError, ValueError):
        body = ast.parse(module.content).body
    functions = [node for node in body if isinstance(node, ast.FunctionDef)]
    classes = [node for node in body if isinstance(node, ast.ClassDef)]
    targets = [target for node in body if isinstance(node, ast.Assign) for target in node.targets]
    targets += [node.target for node in body if isinstance(node, ast.AnnAssign) and node.value]
    names = [node.name for node in functions] + [node.name for node in classes]
    names += [target.id for target in targets if isinstance(target, ast.Name)]
    # Instances of the others, such as dataclasses and named tuples, cross as data.
    plain = {
        node.name
        for node in classes
        if not node.decorator_list
        and any(isinstance(part, ast.FunctionDef) for part in node.body)
        and "Tuple" not in "".join(map(ast.unparse, node.bases))
    }
    makers = [node.name for node in classes] + [node.name for node in functions if _made_by(node) in plain]
    return {"names": [name for name in names if not name.startswith("_")], "classes": makers}


def _made_by(function: ast.FunctionDef) -> str | None:
    """`Name`, if the function ends by returning `Name(...)`, directly or through a variable."""
    last = function.body[-1]
    value = last.value if isinstance(last, ast.Return) else None
    for node in function.body if isinstance(value, ast.Name) else ():
        if isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == ast.unparse(last).split()[-1]:
            value = node.value
    return ast.unparse(value.func) if isinstance(value, ast.Call) else None
