"""Scoring a version: by the user's commands, or by a panel of judges."""
