"""What is taken out of any text that is published."""

import re

from assay.secrets import Secrets
from assay.text.words import printable

_COLOUR = re.compile(r"\x1b\[[0-9;]{0,20}[A-Za-z]")  # its last letter would hide the start of a key
_SHAPES = Secrets()


def clean(text: str) -> str:
    return _SHAPES.redact(printable(re.sub("[\u2028\u2029]", "\n", _COLOUR.sub("", text))))
