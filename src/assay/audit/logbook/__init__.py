"""Logbooks in Trackio's format: writing Assay's own, and reading anyone's as the contest did."""

from assay.audit.logbook.checks import read_back
from assay.audit.logbook.content import ClaimEntry, Exhibit, Logbook, LoggedRun
from assay.audit.logbook.reading.problem import Problem
from assay.audit.logbook.writing.space import space_name, write

__all__ = ["ClaimEntry", "Exhibit", "Logbook", "LoggedRun", "Problem", "read_back", "space_name", "write"]
