"""When a limit resets, as Claude Code and Codex put it in words."""

import re
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_RESET = re.compile(
    r"(?:resets?(?: at)?|try again at) "
    rf"(?:(?P<month>{'|'.join(_MONTHS)})\w* (?P<day>\d\d?)(?:st|nd|rd|th)?,? (?:(?P<year>\d{{4}}),? )?(?:at )?)?"
    r"(?P<hour>\d\d?)(?::(?P<minute>\d\d))? ?(?P<half>[ap]m)"
    r"(?: \((?P<zone>[\w/+-]+)\))?",
    re.I,
)
_JUST_PAST = timedelta(hours=1)  # such a time is today's, and the provider is late


def find_reset_time(message: str, now: float | None = None) -> float | None:
    """A Unix time from "resets 2pm (Asia/Shanghai)" or "try again at Jan 2nd, 2027 3:05 PM", which is local."""
    match = _RESET.search(message)
    if match is None:
        return None
    try:
        zone = ZoneInfo(match["zone"]) if match["zone"] else None
        today = datetime.now(zone) if now is None else datetime.fromtimestamp(now, zone)
        return _next_occurrence(match, today).timestamp()
    except (ValueError, LookupError, OSError):
        return None


def _next_occurrence(match: re.Match[str], today: datetime) -> datetime:
    hour = int(match["hour"]) % 12
    if match["half"].lower() == "pm":
        hour += 12
    # The seconds are not stated, so the limit may last to the end of that minute.
    moment = today.replace(hour=hour, minute=int(match["minute"] or 0), second=59, microsecond=0)
    if match["month"]:
        month = _MONTHS.index(match["month"].lower()) + 1
        year = int(match["year"] or today.year + (month < today.month))
        return moment.replace(year=year, month=month, day=int(match["day"]))
    if moment < today - _JUST_PAST:
        return moment + timedelta(days=1)
    return moment
