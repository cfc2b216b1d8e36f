"""Making a hard-coded seed in Python read ASSAY_SEED, with the old value as its default."""

import re

from assay.files import Files, texts
from assay.loop.tuner.seeds import Pinned, pinned_seeds

SEED_LITERAL = re.compile(
    r"(?i)((?:seed\w{0,60}|random_state|default_rng|RandomState|PRNGKey|\bRandom)(?:\(|\s*=\s*))(\d+)\b(?![\d.])"
)
FIRST_IMPORT = re.compile(r"^(?:import |from (?!__future__)[\w.]+ import )", re.MULTILINE)


def replaceable(files: Files) -> list[Pinned]:
    return [
        pin
        for pin in pinned_seeds(texts(files))
        if pin.file.endswith(".py") and SEED_LITERAL.search(pin.text)
    ]


def freed(files: Files) -> Files:
    pins, changed = replaceable(files), dict(files)
    for name in {pin.file for pin in pins}:
        numbers = [pin.line - 1 for pin in pins if pin.file == name]
        changed[name] = files[name].with_text(_reading_seed(files[name].text.split("\n"), numbers))
    return changed


def _reading_seed(lines: list[str], numbers: list[int]) -> str:
    above = "\n".join(lines[: min(numbers)])
    imported, first_import = re.search(r"^import os\s*$", above, re.MULTILINE), FIRST_IMPORT.search(above)
    module = "os" if first_import else '__import__("os")'
    for number in numbers:
        lines[number] = SEED_LITERAL.sub(rf'\1int({module}.environ.get("ASSAY_SEED", \2))', lines[number])
    if first_import and not imported:
        at = above.count("\n", 0, first_import.start())
        lines.insert(at, "import os" + "\r" * lines[at].endswith("\r"))
    return "\n".join(lines)
