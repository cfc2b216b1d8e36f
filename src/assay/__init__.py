"""Assay runs research agents and tells you which of their results are real."""
