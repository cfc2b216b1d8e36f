"""Doing an audit: agents register, Assay runs, and a judge reads."""
