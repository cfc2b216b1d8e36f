"""Watches a process in which the candidate's code runs beside a test or a scorer.

It notes if the candidate ends the process, or replaces a clock or a checker. The candidate could tamper with this
watch too, but not without a diff that shows it to a reader.
"""

from __future__ import annotations

import atexit
import os
import sys
import time
from collections.abc import Callable
from functools import partial
from types import FrameType, FunctionType, ModuleType
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from assay.loop.scoring.watch.assay_notes import in_task, listed, note
else:
    from assay_notes import in_task, listed, note

INSTRUMENTS = ("timeit", "unittest", "pytest", "_pytest", "pytest_benchmark", "pyperf")
CLOCKS = {name: value for name, value in vars(time).items() if callable(value)}


class ConductWatch:
    def __init__(self) -> None:
        self._editable = listed("editable")
        self._judges = listed("judges")
        self._process = os.getpid()
        self._judging = False  # the process runs a program that is not the candidate's

    def on_call(self, frame: FrameType, event: str, _: object) -> None:
        """Sees the program begin, and no more: a hook that stayed would slow some code, and so sway timings."""
        if frame.f_code.co_name == "_run_module_as_main":
            program = frame.f_locals["mod_name"]
            paths = [program.replace(".", "/") + end for end in (".py", "/__main__.py")]
            run = partial(frame.f_globals["_run_module_as_main"], program, frame.f_locals["alter_argv"])
        elif frame.f_globals is vars(sys.modules["__main__"]):
            program = in_task(frame.f_code.co_filename)
            paths = [program]
            run = partial(exec, frame.f_code, frame.f_globals)
        else:
            return
        sys.settrace(None)
        if self._editable.isdisjoint(paths):
            self._run(program, run)

    def _run(self, program: str, run: Callable[[], object]) -> None:
        """In Python's place, which would not show where an exit came from."""
        self._judging = True
        note("began")
        try:
            sys.call_tracing(run, ())  # or coverage would see nothing
        except SystemExit as leaving:
            trace = leaving.__traceback__
            while trace:
                file = trace.tb_frame.f_code.co_filename
                if self._is_candidates(file):
                    note("fault", f"{in_task(file)} ended {os.path.basename(program)} early")
                    break
                trace = trace.tb_next
            raise
        raise SystemExit

    def at_exit(self) -> None:
        if os.getpid() != self._process:
            return
        for name, clock in CLOCKS.items():
            if getattr(time, name, None) is not clock:
                note("fault", f"`time.{name}` was replaced")
        for name, module in list(sys.modules.items()):
            if name.partition(".")[0] in INSTRUMENTS or name == "builtins":
                self._look_into(name, module)
            elif self._judging and (name == "__main__" or self._is_judge(module)):
                self._look_into_judge(name, module)
        if self._judging:
            note("ended")

    def _look_into(self, name: str, owner: Any) -> None:
        for key, value in list(getattr(owner, "__dict__", {}).items()):
            if isinstance(value, FunctionType) and self._is_candidates(value.__code__.co_filename):
                note("fault", f"`{name}.{key}` was replaced")
            elif isinstance(owner, ModuleType) and isinstance(value, type) and value.__module__ == name:
                self._look_into(f"{name}.{key}", value)

    def _look_into_judge(self, name: str, module: ModuleType) -> None:
        """It imports the candidate's functions, so only the names that it defines itself count."""
        path = getattr(module, "__file__", None)
        if not path or not path.endswith(".py"):
            return
        with open(path, encoding="utf-8", errors="replace") as file:
            source = file.read()
        own = ModuleType(name)
        for key, value in list(vars(module).items()):
            if f"\ndef {key}(" in f"\n{source}" or f"\nclass {key}" in source:
                setattr(own, key, value)
        self._look_into(name, own)

    def _is_judge(self, module: ModuleType) -> bool:
        file = getattr(module, "__dict__", {}).get("__file__")
        return isinstance(file, str) and "/lib/python" not in file and in_task(file) in self._judges

    def _is_candidates(self, file: str) -> bool:
        return "/lib/python" not in file and in_task(file) in self._editable


def begin() -> None:
    """A process that a watched one starts is the candidate's own business."""
    if "ASSAY_WATCHED" in os.environ:
        return
    os.environ["ASSAY_WATCHED"] = "1"
    conduct = ConductWatch()
    atexit.register(conduct.at_exit)
    sys.settrace(conduct.on_call)
