"""Reviewing the log of another improvement loop: which of its keeps lie inside the noise."""

from assay.loop.recheck.keeps import Keep, Review, review
from assay.loop.recheck.logs import read_log
from assay.loop.recheck.rows import Direction, Log, Row

__all__ = ["Direction", "Keep", "Log", "Review", "Row", "read_log", "review"]
