"""Reviewing the log of another improvement loop: which of its keeps lie inside the noise."""

from assay.integrations.recheck.keeps import LoggedKeep, LogReview, review
from assay.integrations.recheck.logs import read_log
from assay.integrations.recheck.rows import Direction, Log, Row

__all__ = ["Direction", "Log", "LogReview", "LoggedKeep", "Row", "read_log", "review"]
