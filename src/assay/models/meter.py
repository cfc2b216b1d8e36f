"""Reading a reply as it passes: the tokens that it used, and whether it came to its end."""

import json
from typing import Any

from assay.models.call import Tokens
from assay.models.faults import ProviderError
from assay.models.request import CHAT, MESSAGES

_LAST_EVENTS = ("message_stop", "response.completed", "response.incomplete", "response.failed")


class Meter:
    def __init__(self, api: str) -> None:
        self._api = api
        self._usage: dict[str, Any] = {}
        self._chat_finished = False
        self.size = 0
        self.ended = False
        self.error: ProviderError | None = None  # sent in place of a reply, or of the rest of it

    def read_whole(self, body: bytes) -> None:
        self.ended = self._read(body)

    def read_events(self, lines: bytes) -> None:
        """Whole lines of a stream of server-sent events."""
        for line in lines.splitlines():
            if line.startswith(b"data:"):
                data = line[5:].strip()
                self.ended |= data == b"[DONE]"
                self._read(data)

    def read_end(self) -> None:
        """The stream closed in good order. Not every Chat server says [DONE] first."""
        self.ended |= self._chat_finished

    @property
    def tokens(self) -> Tokens | None:
        """None unless the provider gave a final count that makes sense."""
        if not self.ended or (self.error and self._api == MESSAGES):
            return None
        try:
            tokens = _anthropic(self._usage) if self._api == MESSAGES else _openai(self._usage, self._api)
            whole = all(type(count) is int and count >= 0 for count in vars(tokens).values())
            nested = tokens.cache_write_1h <= tokens.cache_write <= tokens.input - tokens.cache_read
        except (KeyError, TypeError, AttributeError):
            return None
        return tokens if whole and nested and tokens.input else None

    def _read(self, data: bytes) -> bool:
        self.size += len(data)
        try:
            event = json.loads(data)
            holders = (event, event.get("message"), event.get("response"))
            for holder in (holder for holder in holders if isinstance(holder, dict)):
                self._usage |= {k: v for k, v in (holder.get("usage") or {}).items() if v is not None}
            if event.get("error") or event.get("type") in ("error", "response.failed"):
                self.error = ProviderError.read(json.dumps(event.get("response") or event))
            self.ended |= bool(self.error) or event.get("type") in _LAST_EVENTS
            self._chat_finished |= any(choice.get("finish_reason") for choice in event.get("choices") or ())
        except (ValueError, TypeError, AttributeError, RecursionError):
            return False
        return True


def _anthropic(usage: dict[str, Any]) -> Tokens:
    read, write = usage.get("cache_read_input_tokens", 0), usage.get("cache_creation_input_tokens", 0)
    for_an_hour = usage.get("cache_creation", {}).get("ephemeral_1h_input_tokens") or 0
    return Tokens(usage["input_tokens"] + read + write, usage["output_tokens"], read, write, for_an_hour)


def _openai(usage: dict[str, Any], api: str) -> Tokens:
    taken, given = (
        ("prompt_tokens", "completion_tokens") if api == CHAT else ("input_tokens", "output_tokens")
    )
    cache = usage.get(f"{taken}_details", {})
    # Some compatible servers count reasoning in the total alone.
    output = max(usage[given], usage.get("total_tokens", 0) - usage[taken])
    return Tokens(usage[taken], output, cache.get("cached_tokens") or 0, cache.get("cache_write_tokens") or 0)
