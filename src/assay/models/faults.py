"""What a provider's error means: wait, stop, or blame the one request.

The same rules read a failed HTTP reply, an error inside a stream, and what a coding agent prints on its login.
"""

import json
import re
import time
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, NamedTuple, Self
from zoneinfo import ZoneInfo

from assay.errors import Denied, Unavailable

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_RESET = re.compile(
    r"(?:resets?(?: at)?|try again at) "
    rf"(?:(?P<month>{'|'.join(_MONTHS)})\w* (?P<day>\d\d?)(?:st|nd|rd|th)?,? (?:(?P<year>\d{{4}}),? )?(?:at )?)?"
    r"(?P<hour>\d\d?)(?::(?P<minute>\d\d))? ?(?P<half>[ap]m)"
    r"(?: \((?P<zone>[\w/+-]+)\))?",
    re.I,
)
_JUST_PAST = timedelta(hours=1)  # such a time is today's, and the provider is late


_CODE_KEYS = ("type", "code", "error_code", "limit_source")
_STATUS = re.compile(r"(?:API Error:?|status:?|HTTP|rejected \()\s*([345]\d\d)\b", re.I)
_FURTHEST_RESET = 40 * 86400  # seconds; a later time is a mistake, such as one in milliseconds


@dataclass(frozen=True)
class ProviderError:
    message: str
    status: int | None = None  # None: it came inside a stream, or in words alone
    codes: tuple[str, ...] = ()
    retry_at: float | None = None

    @classmethod
    def read(cls, text: str, status: int | None = None, retry_at: float | None = None) -> Self:
        """From an error's body in any provider's JSON, or from plain words."""
        fields = _fields(text)
        message = " ".join(str(fields.get("message", text)).split())[:400] or "no message"
        codes = tuple(fields[key] for key in _CODE_KEYS if isinstance(fields.get(key), str))
        retry_at = retry_at or _reset_time(fields) or find_reset_time(message)
        if retry_at and not 0 < retry_at < time.time() + _FURTHEST_RESET:
            retry_at = None
        return cls(message, status or _stated_status(fields, message), codes, retry_at)


class FaultRule(NamedTuple):
    meaning: str
    signs: str  # a pattern, sought in the error's codes and message
    statuses: tuple[int, ...] = ()


# The first that matches decides. Words for a quota outrank any status, since each provider picks its own.
_RULES = (
    FaultRule("passing", "openrouter_in_flight_budget|usage_limit_reached"),
    FaultRule(
        "limit",
        r"spend_limit|usage_limit_exceeded|openrouter_key_limit|specified (workspace )?API usage limit"
        r"|spend(ing)? (cap|limit)|key limit exceeded|budget_exceeded|billing_hard_limit",
    ),
    FaultRule(
        "credit",
        r"insufficient_quota|billing_error|credit_balance|credit balance is too low|out of credits"
        r"|insufficient (credits|balance)|quota exceeded\. check your plan|usage_not_included",
        (402,),
    ),
    FaultRule("rate", r"request too large for .* per min"),
    FaultRule(
        "passing", "overloaded|rate_limit|slow_down|server_error", (408, 409, 425, 429, *range(500, 600))
    ),
    FaultRule(
        "request",
        r"moderation|was flagged|content_(policy|filter)|usage policy|invalid_prompt|prompt is too long"
        r"|context[ _](length|window|size|limit)|output token maximum|max_output_tokens",
    ),
    FaultRule(
        "model",
        r"model_not_found|not_found_error|not a valid model|model identifier is invalid|unknown model"
        r"|invalid model|issue with the selected model|model is not supported",
        (404, 405),
    ),
    FaultRule(
        "key",
        r"authentication_(error|failed)|permission_error|invalid.api.key|API key not valid"
        r"|organization has been disabled",
        (401, 403),
    ),
    FaultRule("proxy", "proxy authentication", (407,)),
    FaultRule("redirect", "too many redirects", tuple(range(300, 400))),
    FaultRule("request", "invalid_request|request_too_large|invalid_image", tuple(range(400, 500))),
    FaultRule("key", r"\b(log|logged|sign|signing) ?in\b"),
    FaultRule("certificate", "certificate"),
)
FIXES = {
    "limit": "raise the account's spend limit, or run again once it has reset",
    "credit": "add credit to the account",
    "rate": "one request is larger than the account's rate limit, so raise that or lower `max_tokens`",
    "model": "check `model` and `base_url`",
    "proxy": "check the user and password in HTTPS_PROXY or HTTP_PROXY",
    "certificate": "if your network has its own certificate authority, name its file in NODE_EXTRA_CA_CERTS",
    "redirect": "redirects are not followed, so put the final address in `base_url`",
}


def classify(error: ProviderError, cause: str, key_fix: str) -> Unavailable | Denied | None:
    """None if the fault lies in this one request. `cause` words the error, and `key_fix` the cure for a bad key.

    An error without a status that no rule knows is taken to pass: wordings change, and waiting costs nothing.
    """
    text = " ".join((*error.codes, error.message))
    matches = (rule for rule in _RULES if error.status in rule.statuses or re.search(rule.signs, text, re.I))
    meaning = next((rule.meaning for rule in matches), "passing")
    if meaning == "request":
        return None
    if meaning == "passing":
        return Unavailable(cause, error.retry_at)
    return Denied(f"{cause.rstrip('.')}; {FIXES.get(meaning, key_fix)}")


def explain(body: object) -> str:
    """The message in a parsed error, on one line."""
    return ProviderError.read(json.dumps(body)).message


def _fields(text: str) -> dict[str, Any]:
    """An error's fields in one table, from wherever providers nest them."""
    with suppress(ValueError, RecursionError):
        body = json.loads(text)
        if isinstance(body, list) and body:  # Google's
            body = body[0]
        if isinstance(body, str):
            return {"message": body}
        if isinstance(body, dict):
            error = body.get("error") or body.get("detail") or body
            if not isinstance(error, dict):
                return {"message": error}
            inner = (error[key] for key in ("details", "metadata") if isinstance(error.get(key), dict))
            return next(inner, {}) | error
    return {}


def _stated_status(fields: dict[str, Any], message: str) -> int | None:
    code = fields.get("code")
    if isinstance(code, int) and 300 <= code < 600:
        return code
    match = _STATUS.search(message)
    return int(match[1]) if match else None


def _reset_time(fields: dict[str, Any]) -> float | None:
    match fields:
        case {"resets_in_seconds": int(seconds)} if seconds < _FURTHEST_RESET:
            return time.time() + seconds
        case {"resets_at": int(moment)}:
            return moment
    return None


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
