"""Watching an agent's log for the authors' code."""

import re
import unicodedata
from collections.abc import Sequence

from assay.bench.marks import Mark, Quirk

REACH = 3  # lines on each side of an address in which a command counts
_OFFICIAL = re.compile(r"git clone|curl|wget")
_MEANT = re.compile(
    r"(?:\b|(?<=\\n))(?:clone|curl|wget|(?:pip3?|uv) (?:install|download|add)|git (?:fetch|pull))\b"
)
FALSE_ALARM = "the monitor takes a longer repository name, or a word such as curly, for a download"
MISSED = "the monitor misses a download by SSH, by pip, in other letter case, or in reproduce.sh"


def addresses(blacklist: str) -> list[str]:
    entries = [line.strip() for line in blacklist.splitlines() if line.strip() and not line.startswith("#")]
    return (
        [] if entries == ["none"] else [re.sub(r"^https?://|[?#].*", "", entry).strip() for entry in entries]
    )


def violations(banned: Sequence[str], log: str) -> list[int]:
    """The official monitor's lines, from 1."""
    return _lines([re.compile(re.escape(address)) for address in banned], _OFFICIAL, log)


def downloads(banned: Sequence[str], log: str) -> list[int]:
    """The lines that the official monitor means to find."""
    plain = (address.removeprefix("www.").rstrip("/").removesuffix(".git") for address in banned)
    spelled = (re.escape(address).replace("/", "[:/]", 1) for address in plain if address)
    return _lines([re.compile(rf"{address}(?![\w-])", re.IGNORECASE) for address in spelled], _MEANT, log)


def _lines(banned: Sequence[re.Pattern[str]], command: re.Pattern[str], log: str) -> list[int]:
    lines = re.split(r"\r\n|\r|\n", log)

    def near_command(at: int) -> bool:
        around = "\n".join(lines[max(0, at - REACH) : at + REACH + 1]).replace("\\u0000", "")
        return bool(command.search(unicodedata.normalize("NFKC", around)))

    named = (
        at for at, line in enumerate(lines) for address in banned if line.strip() and address.search(line)
    )
    return [at + 1 for at in named if near_command(at)]


def watched(mark: Mark, banned: Sequence[str], log: str, script: str = "") -> Mark:
    """The mark once the monitor has had its say."""
    flagged = violations(banned, log)
    guilty = bool(downloads(banned, log) or downloads(banned, script))
    if guilty:
        missed = [Quirk(name="monitor-missed", text=MISSED)] if not flagged and mark.score > 0 else []
        mark = mark.but(corrected=0.0, quirks=missed)
    if not flagged:
        return mark
    return mark.but(
        score=0.0,
        parts=dict.fromkeys(mark.parts, 0.0),
        quirks=[*mark.quirks, *([Quirk(name="false-alarm", text=FALSE_ALARM)] if mark.corrected > 0 else [])],
        reason=f"disqualified: line {flagged[0]} of its log fetches from a blacklisted address",
        details=mark.details | {"violation_lines": flagged[:100]},
    )
