"""A number as prose and LaTeX write it. Each job builds on these its own rule of which numbers count."""

import re
from decimal import Decimal

DIGITS = r"(?P<digits>(?>\d{1,3}(?:(?:,|\{,\}|\\,)\d{3}){1,9}(?!\d)|\d++)(?:\.\d++)?+|\.\d++)"
POWER = (
    r"(?:(?:[eE]|[\s$]{0,3}(?:\u00d7|x|\\times|\\cdot)[\s$]{0,3}10\^\{?)(?P<power>[-+]?\d{1,3})(?!\d)\}?)?+"
)
PRINTED = r"(?<![\d.])(?:\d{1,30}+(?:\.\d{1,30}+)?|\.\d{1,30}+)(?:[eE][-+]?\d{1,2}(?!\d))?"  # by a program
MOST_DIGITS = 60  # more make a name, such as a digest, and no quantity


def digits_of(found: re.Match[str]) -> str:
    """Without the separators of thousands."""
    return re.sub(r"[^\d.]", "", found["digits"])


def value_of(found: re.Match[str]) -> Decimal:
    """Its exponent is the place of the last digit that is written."""
    parts = found.groupdict()
    return Decimal(f"{parts.get('minus') or ''}{digits_of(found)}e{parts.get('power') or 0}")


def is_quantity(found: re.Match[str]) -> bool:
    """Whether arithmetic on it is safe."""
    return len(found["digits"]) <= MOST_DIGITS and abs(int(found.groupdict().get("power") or 0)) < 100
