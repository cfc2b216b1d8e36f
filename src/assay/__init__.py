"""Assay runs research agents and tells you which of their results are real. These names are public; the rest is not."""

from assay.api import apply, diff, export, holdout, log, open_loop, report, run, status
from assay.errors import AssayError, BadInput

__all__ = [
    "AssayError",
    "BadInput",
    "apply",
    "diff",
    "export",
    "holdout",
    "log",
    "open_loop",
    "report",
    "run",
    "status",
]
