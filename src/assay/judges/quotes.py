"""Whether a judge's quote is really in a text."""

import re

from assay.config import nfkc

_WORD = re.compile(r"(?:(?<![\w-])-)?\d+(?:[.,]\d+)*|[\u3040-\u9fff]|[^\W\d_\u3040-\u9fff]+|[%$€£]")


def words(text: str) -> list[str]:
    return _WORD.findall(nfkc(text).casefold().replace("\u2212", "-"))


class Source:
    """Case, spacing, punctuation and markup may differ in a quote. Words and numbers may not."""

    def __init__(self, *texts: str) -> None:
        self._words = "\n".join(f" {' '.join(words(text))} " for text in texts)

    def holds(self, quote: str, fewest_words: int = 1) -> bool:
        quoted = words(quote)
        return len(quoted) >= fewest_words and f" {' '.join(quoted)} " in self._words
