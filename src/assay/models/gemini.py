"""A request to Google's API, which Gemini CLI speaks: what it may ask for, and the most that it can use."""

import json
from typing import Any

from assay.models.billing.prices import Tariff
from assay.models.call import Tokens
from assay.models.request import HIDDEN_INPUT, ModelRequest, Refused, size_of
from assay.models.spec import GEMINI

_FORWARDED = ("contents", "systemInstruction", "tools", "toolConfig", "generationConfig", "safetySettings")
# The API also takes each key in snake case, so what is not known here is left out or refused.
_SETTINGS = (
    *("temperature", "topP", "topK", "seed", "stopSequences", "thinkingConfig"),
    *("responseMimeType", "responseSchema", "responseJsonSchema"),
)
_PLAIN_PARTS = {"text", "thought", "thoughtSignature", "functionCall", "functionResponse"}
_THINKING_BUDGETS = {"minimal": 512, "low": 2048, "medium": 8192, "high": 24_576}


class GeminiRequest(ModelRequest):
    def __init__(self, raw: bytes, model: str, method: str, effort: str | None) -> None:
        self.api = GEMINI
        self.model = model
        self.effort = effort
        self._method = method
        self._choices = 1
        try:
            given = json.loads(raw)
            self.body = {key: given[key] for key in _FORWARDED if key in given}
            self._settings = dict(given.get("generationConfig") or {})
            self.output_limit = max(0, int(self._settings.get("maxOutputTokens") or 0)) or None
            self._parts = [
                part
                for content in (*self.body["contents"], self.body.get("systemInstruction") or {})
                for part in content.get("parts") or ()
            ]
            self._parts += [
                inner for part in self._parts for inner in part.get("functionResponse", {}).get("parts") or ()
            ]
            self._check()
        except (ValueError, TypeError, LookupError, AttributeError, RecursionError, OverflowError):
            raise Refused(f"not a well-formed request to {method}") from None

    @property
    def streams(self) -> bool:
        return self._method.startswith("stream")

    @property
    def path(self) -> str:
        return f"models/{self.model}:{self._method}" + ("?alt=sse" if self.streams else "")

    def worst_input(self, tariff: Tariff, long_context: bool = False) -> Tokens:
        """An attachment's bytes say nothing of its tokens, so with one it is the whole context."""
        if any("inlineData" in part for part in self._parts):
            return Tokens(input=tariff.window)
        return Tokens(input=min(HIDDEN_INPUT + size_of(self.body), tariff.window))

    def prompt_text(self) -> str:
        return "\n".join(str(part.get("text", "")) for part in self._parts if not part.get("thought"))

    def encode(self, limit: int | None, for_openai: bool) -> bytes:
        """The limit covers thinking too."""
        settings: dict[str, Any] = {key: self._settings[key] for key in _SETTINGS if key in self._settings}
        if limit is not None:
            settings["maxOutputTokens"] = limit
        if self.effort and self.model.startswith("gemini-2"):
            settings["thinkingConfig"] = {"thinkingBudget": _THINKING_BUDGETS[self.effort]}
        elif self.effort:
            settings["thinkingConfig"] = {"thinkingLevel": self.effort}
        return json.dumps(self.body | {"generationConfig": settings}).encode()

    def _check(self) -> None:
        tools = {key for tool in self.body.get("tools") or () for key in tool} - {"functionDeclarations"}
        parts = {key for part in self._parts for key in part} - _PLAIN_PARTS - {"inlineData"}
        kinds = (part["inlineData"]["mimeType"] for part in self._parts if "inlineData" in part)
        if tools:
            raise Refused(f"Assay's gateway does not forward the provider's own tool {min(tools)!r:.60}")
        if parts:
            raise Refused(f"Assay's gateway does not forward {min(parts)!r:.60}")
        if any(kind.startswith(("audio", "video")) for kind in kinds):
            raise Refused("Assay's gateway does not forward sound or video")
