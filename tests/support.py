"""What the tests share."""

import os

import pytest


def require(condition, reason):
    """Skip where something optional is missing, but never in CI, which installs it all."""
    if not condition:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
