"""Numbers, times and other people's text, as Assay shows them."""

import math
import re

CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def number(value: float | None, digits: int = 6) -> str:
    if value is None:
        return "unknown"
    if 10**digits <= abs(value) < 1e15:
        return f"{value:,.0f}"
    return f"{value + 0.0:.{digits}g}"


def number_within(value: float | None, noise: float | None) -> str:
    """Down to the second digit of its noise."""
    if not (value and noise and math.isfinite(value / noise)):
        return number(value)
    whole, unsure = (math.floor(math.log10(abs(each))) for each in (value, noise))
    return number(value, min(max(whole - unsure + 2, whole + 1, 2), 12))


def signed(value: float | None) -> str:
    return ("+" if value and value > 0 else "") + number(value, 3)


def count(amount: int, one: str, many: str = "") -> str:
    return f"{amount:,} {one if amount == 1 else many or one + 's'}"


def listed(names: list[str], most: int = 5) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")


def duration(seconds: float) -> str:
    seconds = max(0.0, seconds)
    if seconds < 120:
        return f"{seconds:.3g} s"
    hours, minutes = divmod(math.floor(seconds / 60), 60)
    return f"{hours} h {minutes} min" if hours else f"{minutes} min"


def without_colour(text: str) -> str:
    return re.sub(r"\x1b\[[0-9;]{0,20}[A-Za-z]", "", text)


def printable(text: str) -> str:
    """Without the characters that would steer a terminal."""
    return CONTROL.sub("\ufffd", text.replace("\r\n", "\n").replace("\r", "\n"))


def fenced(text: str) -> str:
    """As a Markdown code block that nothing in the text can close."""
    fence = "`" + max(re.findall("``+", text), key=len, default="``")
    return f"{fence}\n{text}\n{fence}"


def one_line(text: str, limit: int) -> str:
    line = printable(" ".join(text.split()))
    return line if len(line) <= limit else line[: limit - 1] + "…"
