"""A request to Anthropic's API or one of OpenAI's: what it may ask for, and the most that it can use."""

import json
from collections.abc import Iterator
from typing import Any

from assay.models.billing.documents import measure_attachment
from assay.models.billing.prices import Tariff
from assay.models.call import Tokens
from assay.models.spec import CHAT, GEMINI, MESSAGES, RESPONSES

COUNT = "messages/count_tokens"

USEFUL_OUTPUT = 2048  # a lower limit than this would only buy a truncated reply
HIDDEN_INPUT = 1500  # the provider's own template and its instructions for tools
# For a request without a limit of its own. Chat servers reject one above the model's maximum.
DEFAULT_OUTPUT = {MESSAGES: 16_384, RESPONSES: 65_536, CHAT: 16_384, GEMINI: 32_768}

_OUTPUT_LIMITS = ("max_tokens", "max_completion_tokens", "max_output_tokens")
# These change the price or the model. The call works without them.
_DROPPED = (
    *("service_tier", "speed", "inference_geo", "prediction", "prompt_cache_options", "billing_policy"),
    *("fallbacks", "models", "route", "best_of", "n_predict"),
)
# These have the provider do work that no reservation bounds, or reach the network for the caller.
_REFUSED = ("mcp_servers", "container", "web_search_options", "plugins", "audio", "background")
_CLIENT_TOOLS = ("function", "custom", "namespace", "local_shell", "apply_patch", "bash_", "text_editor_")
# These bring in input that the request does not show.
_STORED = ("previous_response_id", "conversation", "prompt", "thread", "resumption")
_UNSIZED = ("item_reference", "compaction")
_SHOWN = (None, "message", "text", "input_text", "tool_result", "function_call_output")
_COUNTED = ("model", "messages", "system", "tools", "tool_choice", "thinking", "output_config")
_FREE_FORM = ("parameters", "input_schema", "schema", "input", "metadata")


class Refused(Exception):
    """The gateway does not forward this request."""


class ModelRequest:
    def __init__(self, api: str, raw: bytes, model: str | None, effort: str | None) -> None:
        """`model` and `effort`, where given, replace the caller's."""
        self.api = api
        try:
            self.body: dict[str, Any] = {k: v for k, v in json.loads(raw).items() if k not in _DROPPED}
            self.model: str = model or self.body["model"].strip()
            self.body["model"] = self.model
            self.effort = self._settle_effort(effort)
            self._choices = self._count("n") or 1
            self.output_limit = max(filter(None, map(self._count, _OUTPUT_LIMITS)), default=None)
            self._thinking = int((self.body.get("thinking") or {}).get("budget_tokens") or 0)
            self._parts = list(_parts(self.body))
            self._check()
        except (ValueError, TypeError, LookupError, AttributeError, RecursionError):
            raise Refused(f"not a well-formed request to /v1/{api}") from None

    @property
    def streams(self) -> bool:
        return bool(self.body.get("stream"))

    @property
    def path(self) -> str:
        return self.api

    def worst_input(self, tariff: Tariff, long_context: bool = False) -> Tokens:
        """The dearest input that this can be billed as. No token is shorter than a byte."""
        window = max(tariff.window, 1_000_000) if long_context else tariff.window
        count = HIDDEN_INPUT + size_of(self.body)
        if any(self.body.get(key) for key in _STORED):
            count += window
        for part in self._parts:
            if part.get("type") in _UNSIZED:
                count += window
            elif attachment := measure_attachment(part, self.model):
                count += (attachment.tokens or window) - len(attachment.encoded)
        return self._dearest(tariff, min(count, window))

    def counted_input(self, tariff: Tariff, count: int) -> Tokens:
        """The same from the provider's own count, which it calls an estimate."""
        return self._dearest(tariff, HIDDEN_INPUT + count + count // 20)

    def prompt_text(self) -> str:
        """What the model must be shown. Its own earlier words are left out, since templates may drop some."""
        texts = [self.body.get(key) for key in ("system", "instructions", "input")]
        for part in self._parts:
            if part.get("role") != "assistant" and part.get("type") in _SHOWN:
                texts += [part.get(key) for key in ("content", "text", "output")]
        return "\n".join(text for text in texts if isinstance(text, str))

    def encode_for_count(self) -> bytes:
        return json.dumps({key: self.body[key] for key in _COUNTED if key in self.body}).encode()

    def _dearest(self, tariff: Tariff, count: int) -> Tokens:
        for_an_hour = count if any(part.get("ttl") == "1h" for part in self._parts) else 0
        written = Tokens(input=count, cache_write=count, cache_write_1h=for_an_hour)
        return max(Tokens(input=count), written, key=tariff.usd)

    def worst_output(self, limit: int) -> int:
        return limit * self._choices

    def encode(self, limit: int | None, for_openai: bool) -> bytes:
        """The request, with at most `limit` tokens of output."""
        body = dict(self.body)
        if self.api == CHAT and self.streams:
            body["stream_options"] = {"include_usage": True}
        if limit is not None:
            # OpenAI's newer models reject `max_tokens`, and some other servers know nothing else.
            chat = "max_completion_tokens" if for_openai else "max_tokens"
            own = {MESSAGES: "max_tokens", RESPONSES: "max_output_tokens", CHAT: chat}[self.api]
            body = {key: value for key, value in body.items() if key not in _OUTPUT_LIMITS} | {own: limit}
            if self._thinking >= limit:
                body["thinking"] = body["thinking"] | {"budget_tokens": max(1024, limit // 2)}
        return json.dumps(body).encode()

    def _count(self, key: str) -> int | None:
        value = self.body.get(key)
        if value is not None and (type(value) is not int or not 0 < value < 10**9):
            raise Refused(f"`{key}` should be a positive whole number")
        return value

    def _settle_effort(self, effort: str | None) -> str | None:
        table = self.body
        key = "reasoning_effort"
        holder = {MESSAGES: "output_config", RESPONSES: "reasoning"}.get(self.api)
        if holder:
            table = self.body.get(holder) or {}
            key = "effort"
            if effort:
                self.body[holder] = table
        if effort:
            table[key] = effort
        return str(table[key])[:20] if table.get(key) else None

    def _check(self) -> None:
        refused = [f"`{key}`" for key in _REFUSED if self.body.get(key) not in (None, False, [])]
        if "compact" in json.dumps(self.body.get("context_management")):
            refused.append("compaction by the provider")
        if (self.body.get("reasoning") or {}).get("mode") not in (None, "standard"):
            refused.append("`reasoning.mode`")
        for part in self._parts:
            for tool in part.get("tools") or ():
                kind = tool.get("type") or "custom"
                if not kind.startswith(_CLIENT_TOOLS) and tool.get("execution") != "client":
                    refused.append(f"the provider's own tool {kind!r:.60}")
            if part.get("type") in ("input_audio", "audio_url", "input_video", "video_url"):
                refused.append("sound or video")
            links = (part.get(key) for key in ("url", "image_url", "file_url"))
            if any(_is_remote(link) for link in links):
                refused.append("a file by its address")
        if refused:
            raise Refused(f"Assay's gateway does not forward {refused[0]}")


def _parts(node: object) -> Iterator[dict[str, Any]]:
    """Every table of the protocol, leaving out schemas and arguments, whose keys are the caller's."""
    if isinstance(node, list):
        for item in node:
            yield from _parts(item)
    elif isinstance(node, dict):
        yield node
        for key, value in node.items():
            if not (key in _FREE_FORM and isinstance(value, dict)):
                yield from _parts(value)


def _is_remote(link: object) -> bool:
    return isinstance(link, str) and not link.startswith("data:")


def size_of(node: object) -> int:
    return len(json.dumps(node, ensure_ascii=False).encode(errors="replace"))
