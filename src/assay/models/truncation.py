"""Noticing that a server has read only part of a prompt. Ollama cuts a long one, and says nothing."""

import re
from typing import TYPE_CHECKING

from assay.errors import Denied
from assay.models.call import Tokens

if TYPE_CHECKING:
    from assay.models.request import ModelRequest

SMALLEST_CONTEXT = 2000
_PIECE = re.compile(r"[\u3040-\u9fff\uac00-\ud7af]{1,2}|[^\W\d_]{1,16}(?:['\u2019]\w{1,2})?|\d{1,3}")


def fewest_tokens(text: str) -> int:
    """Tokenizers split at least at every word, and at every third digit."""
    return _PIECE.subn("", text)[1]


class TruncationCheck:
    """Holds a server's own count of each prompt against what was sent."""

    def __init__(self, host: str) -> None:
        self._host = host
        self._sizes: dict[int, int] = {}  # of the prompt that was last counted as so many tokens

    def check(self, request: "ModelRequest", tokens: Tokens) -> None:
        """Raises Denied, since a model that has not seen its task cannot be said to have failed at it."""
        read = tokens.input
        prompt = request.prompt_text()
        sent = fewest_tokens(prompt)
        is_round = read > 1000 and read % 1024 in (1023, 0, 1, 2)
        # Any other small count is no context's size: the server has left out what it had cached.
        if sent > read and (is_round or read > SMALLEST_CONTEXT):
            raise self._fault(f"read {read:,} tokens of at least {sent:,}")
        # A small cut shows only in that different prompts come to just the size of a context.
        if is_round and abs(self._sizes.setdefault(read, sent) - sent) > 20:
            raise self._fault(f"read {read:,} tokens of prompts that differ in length")

    def _fault(self, finding: str) -> Denied:
        return Denied(
            f"{self._host} {finding}, so it cuts what it is sent; give the server a longer context "
            "(for Ollama, OLLAMA_CONTEXT_LENGTH), or show the model less"
        )
