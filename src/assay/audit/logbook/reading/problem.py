"""Something wrong with a logbook."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Problem:
    rule: str
    message: str
    file: str | None = None
    line: int | None = None
    claim: int | None = None
    severity: Literal["error", "warning"] = "error"

    def __str__(self) -> str:
        place = ":".join(str(part) for part in (self.file, self.line) if part)
        return f"{place}: {self.message}" if place else self.message
