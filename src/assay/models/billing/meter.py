"""Following one attempt at a call: whether it was sent, the tokens that it used, and how it ended."""

import json
from typing import Any

from assay.models.call import Tokens
from assay.models.faults import ProviderError
from assay.models.spec import CHAT, GEMINI, MESSAGES

_LAST_EVENTS = ("message_stop", "response.completed", "response.incomplete", "response.failed")
_OUTPUT_KEYS = ("delta", "content_block", "item")


class Meter:
    def __init__(self, api: str) -> None:
        self._api = api
        self._usage: dict[str, Any] = {}
        self._chat_finished = False
        self._is_json = True
        self.billed = False  # the request has left, and the provider has not turned it down
        self.abandoned = False  # Assay hung up
        self.has_output = False
        self.received = 0  # bytes of output
        self.ended = False
        self.error: ProviderError | None = None  # sent in place of a reply, or of the rest of it

    def read_whole(self, body: bytes) -> None:
        self.ended = self._read(body)
        self._is_json = self.ended
        self.received = len(body)
        if body.lstrip().startswith(b"<"):  # a page from something on the way
            self.billed = False

    def read_events(self, lines: bytes) -> None:
        """Whole lines of a stream of server-sent events."""
        for line in lines.splitlines():
            if line.startswith(b"data:"):
                data = line[5:].strip()
                self.ended |= data == b"[DONE]"
                self._read(data)

    def read_end(self) -> None:
        """The stream closed in good order. Google does not say [DONE] first, nor does every Chat server."""
        self.ended |= self._chat_finished

    @property
    def failure(self) -> str:
        """What the provider answered with, unless that was a whole reply."""
        if self.error:
            return f"an error: {self.error.message}"
        if not self._is_json:
            return "a reply that is not JSON"
        return "" if self.ended else "a stream that was cut"

    @property
    def tokens(self) -> Tokens | None:
        """None unless the provider gave a final count that makes sense."""
        if not self.ended or (self.error and self._api == MESSAGES):
            return None
        return self.tokens_so_far

    @property
    def tokens_so_far(self) -> Tokens | None:
        try:
            tokens = _count(self._usage, self._api)
            whole = all(type(count) is int and count >= 0 for count in vars(tokens).values())
            nested = tokens.cache_write_1h <= tokens.cache_write <= tokens.input - tokens.cache_read
        except (KeyError, TypeError, AttributeError):
            return None
        return tokens if whole and nested and tokens.input else None

    def _read(self, data: bytes) -> bool:
        try:
            event = json.loads(data)
            holders = (event, event.get("message"), event.get("response"))
            for holder in (holder for holder in holders if isinstance(holder, dict)):
                self._usage |= {k: v for k, v in (holder.get("usage") or {}).items() if v is not None}
            self._usage |= event.get("usageMetadata") or {}
            if event.get("error") or event.get("type") in ("error", "response.failed"):
                self.error = ProviderError.read(json.dumps(event.get("response") or event))
                self.billed &= self.has_output
            elif not self.ended:
                self._note_output(event)
            self.ended |= bool(self.error) or event.get("type") in _LAST_EVENTS
            self._chat_finished |= any(choice.get("finish_reason") for choice in event.get("choices") or ())
            self._chat_finished |= any(each.get("finishReason") for each in event.get("candidates") or ())
            self._chat_finished |= "blockReason" in (event.get("promptFeedback") or {})
        except (ValueError, TypeError, AttributeError, RecursionError):
            return False
        return True

    def _note_output(self, event: dict[str, Any]) -> None:
        outputs = [event[key] for key in _OUTPUT_KEYS if event.get(key)]
        for choice in event.get("choices") or ():
            outputs += [
                value for key, value in (choice.get("delta") or {}).items() if value and key != "role"
            ]
        outputs += [each["content"] for each in event.get("candidates") or () if each.get("content")]
        self.has_output |= bool(outputs)
        if event.get("type") != "response.output_item.done":  # that repeats what came before
            self.received += sum(map(_text_size, outputs))


def _text_size(output: object) -> int:
    if isinstance(output, dict):
        return sum(_text_size(value) for key, value in output.items() if key not in ("type", "signature"))
    if isinstance(output, list):
        return sum(map(_text_size, output))
    if isinstance(output, str):
        return len(output.encode(errors="replace"))
    return 0


def _count(usage: dict[str, Any], api: str) -> Tokens:
    if api == GEMINI:
        output = usage.get("candidatesTokenCount", 0) + usage.get("thoughtsTokenCount", 0)
        return Tokens(usage["promptTokenCount"], output, usage.get("cachedContentTokenCount", 0))
    return _anthropic(usage) if api == MESSAGES else _openai(usage, api)


def _anthropic(usage: dict[str, Any]) -> Tokens:
    read = usage.get("cache_read_input_tokens", 0)
    write = usage.get("cache_creation_input_tokens", 0)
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
