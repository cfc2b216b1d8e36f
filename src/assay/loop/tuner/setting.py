"""A number in a file, and how to write another in its place."""

from collections.abc import Mapping
from dataclasses import dataclass

Number = int | float


@dataclass(frozen=True)
class Setting:
    file: str
    name: str
    value: Number
    line: int
    span: tuple[int, int]  # the characters to replace
    heads: tuple[int, ...] = ()  # the lines that open what encloses it, outermost first
    bounds: tuple[float, float] | None = None
    exponent: bool = False  # written 2**19 or 1 << 19, and the span is the 19
    prior: float = 1.0  # how much it looks like a setting; at 0 it takes a comment to make it one

    @property
    def key(self) -> str:
        return f"{self.file}:{self.name}"

    def show(self, value: Number) -> str:
        if self.exponent:
            return f"2**{self.literal(value)}"
        return self.literal(value)

    def literal(self, value: Number) -> str:
        if self.exponent:
            return str(int(value).bit_length() - 1)
        digits, _, power = repr(value).partition("e")
        if not power:
            return digits
        if "." not in digits and self.file.lower().endswith((".yaml", ".yml")):
            digits += ".0"  # YAML 1.1 reads 1e-5 as a string
        return f"{digits}e{int(power):+}"


def rewrite(files: Mapping[str, str], values: Mapping[Setting, Number]) -> dict[str, str]:
    """The files that change when these settings take these values."""
    changed: dict[str, str] = {}
    for setting in sorted(values, key=lambda setting: setting.span, reverse=True):
        text, (start, end) = changed.get(setting.file, files[setting.file]), setting.span
        changed[setting.file] = text[:start] + setting.literal(values[setting]) + text[end:]
    return changed
