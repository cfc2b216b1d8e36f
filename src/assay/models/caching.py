"""Asking Claude to cache the start of a prompt, where that pays.

Writing to the cache costs a quarter more, and reading from it nine tenths less, for five minutes. So only a start
that has just been sent once already is marked: a job that sends it twice in five minutes mostly goes on doing so.
"""

import hashlib
import threading
import time
from collections.abc import Sequence

from pydantic_ai.messages import CachePoint, ModelRequest, UserPromptPart

from assay.models.endpoint import Endpoint

CACHE_SECONDS = 300


class PromptCache:
    """One caller's memory of what it has sent. Safe to share between threads."""

    def __init__(self, endpoint: Endpoint) -> None:
        self._must_ask = endpoint.provider == "anthropic"  # the others cache by themselves
        self._sent: dict[bytes, float] = {}
        self._lock = threading.Lock()

    def make_request(self, instructions: str, parts: Sequence[str]) -> ModelRequest:
        """A prompt of these paragraphs, among which those that change least come first."""
        if not self._must_ask:
            return ModelRequest.user_text_prompt("\n\n".join(parts), instructions=instructions)
        content: list[str | CachePoint] = [f"{part}\n\n" for part in parts]
        repeated = self._count_repeated(instructions, parts)
        if repeated:
            content.insert(repeated, CachePoint())
        return ModelRequest([UserPromptPart(content)], instructions=instructions)

    def _count_repeated(self, instructions: str, parts: Sequence[str]) -> int:
        now = time.monotonic()
        start = hashlib.sha256(instructions.encode(errors="replace"))
        repeated = 0
        with self._lock:
            self._sent = {key: at for key, at in self._sent.items() if at > now - CACHE_SECONDS}
            for part in parts:
                start.update(part.encode(errors="replace") + b"\0")
                repeated += start.digest() in self._sent
                self._sent[start.digest()] = now
        return repeated
