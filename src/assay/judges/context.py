"""Making sure that a judge has read all of a prompt. Some servers cut a long one and say nothing.

Assay never shortens or splits a text. One that does not fit is refused with exit status 2; in `calibrate`,
that item fails and nothing is stored. A judge's context is its `context`, else the model's listed one. An
unlisted model on a server of your own is taken to hold 4,096 tokens, since Ollama cuts a longer prompt
without a word. Set `context` also if you serve a listed model yourself.

It is refused:

- Before the call: A count of words, a low estimate of the tokens, fills the context.
- At the call: The server says that the prompt is too long.
- After it: The reported tokens fill the context, or are fewer than the words sent.

If the context is taken for more than the server holds, only the last test is left, and it misses a cut that
leaves as many tokens as there were words.
"""

import re
from dataclasses import dataclass

from assay.errors import BadInput
from assay.models.truncation import fewest_tokens

ASSUMED = 4096  # Ollama's default, for a server whose context nobody has stated
SHORTEST_CUT = 4096  # bytes; a shorter prompt fits in any server's context

_REFUSAL = re.compile(r"context[ _](length|size|window)|too long|too many tokens|maximum model length", re.I)


class TooLong(BadInput):
    """What a judge must read does not fit in its context."""


@dataclass(frozen=True)
class Context:
    judge: str
    tokens: int
    assumed: bool = False

    def check_prompt(self, prompt: str) -> None:
        needed = fewest_tokens(prompt)
        if needed >= self.tokens:
            raise self._past(f"the prompt holds at least {needed:,} tokens")

    def check_usage(self, prompt: str, read: int, written: int) -> None:
        """The server's own counts show a cut. `read` is 0 if it gave none."""
        size = len(prompt.encode())
        if read + written >= self.tokens:
            raise self._past(f"the prompt and the reply took {read + written:,} tokens")
        if not read and size / 2 >= self.tokens:
            raise self._past(f"the server counts no tokens, and the prompt may hold {size // 2:,}")
        if size > SHORTEST_CUT and 0 < read < (sent := fewest_tokens(prompt)):
            raise TooLong(
                f"judge {self.judge}: the server read {read:,} tokens of at least {sent:,}, so it cut the "
                "prompt; give the server a longer context, or shorten the document or the evidence"
            )

    def check_refusal(self, status: int, message: str) -> None:
        if status == 413 or _REFUSAL.search(message):
            raise TooLong(f"judge {self.judge}: {message}; shorten the document or the evidence")

    def _past(self, cause: str) -> TooLong:
        known = "is taken to be" if self.assumed else "is"
        return TooLong(
            f"judge {self.judge}: {cause}, and its context {known} {self.tokens:,}; shorten the document "
            "or the evidence, or set the judge's `context` to what its server really holds"
        )
