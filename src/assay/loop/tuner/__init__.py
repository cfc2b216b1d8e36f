"""The built-in proposer: it tunes the numbers in the editable files, and needs no model."""

from assay.loop.tuner.find import find_settings
from assay.loop.tuner.search import Tuner, Tuning
from assay.loop.tuner.setting import Setting

__all__ = ["Setting", "Tuner", "Tuning", "find_settings"]
