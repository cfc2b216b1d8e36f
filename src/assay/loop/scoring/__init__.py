"""Scoring a version: the candidate's steps, the scorer, and reading what the scorer printed."""
