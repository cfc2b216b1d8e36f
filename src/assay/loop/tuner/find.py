"""The settings in a version's editable files.

- Python: Assigned numbers, also inside tuples, lists and dicts; class and dataclass fields; keyword
  arguments; defaults of functions, `argparse` options and `os.environ.get`; `2**19` and `1 << 19`.
- JSON, TOML, YAML: Decimal numbers without quotes. YAML's `1e-3` counts, and a new value is written so that
  any YAML reader sees a float.

These are left alone, unless a comment gives them a range:

- counters and other variables that the code updates, indices, and `-1`;
- versions, ids, ports, axes and logging intervals;
- whatever changes the yardstick;
- a default that every call in the file overrides;
- lists of more than 16 items, and in Python lists of more than three tuples or lists;
- numbers inside an expression, and most positional arguments.

A seed is never changed, whatever the comment: `seed`, `random_state`, `rng`, the arguments of `manual_seed`,
`default_rng`, `PRNGKey` and the like, anything nested under such a name, and a constant that the same file
passes as one.
"""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache
from pathlib import PurePath

from assay.agents.edits import lines_outside_markers
from assay.errors import BadInput
from assay.loop.tuner import comments, data_files, python_files
from assay.loop.tuner.setting import Setting

_LARGEST = 1e30  # beyond this a number stands for infinity
_READERS = {
    ".py": python_files.read,
    ".json": data_files.read_json,
    ".toml": data_files.read_toml,
    ".yaml": data_files.read_yaml,
    ".yml": data_files.read_yaml,
}


def find_settings(files: Mapping[str, str]) -> list[Setting]:
    """The settings of `files` (path to text). Files of other types are passed over."""
    readable = sorted(file for file in files if PurePath(file).suffix.lower() in _READERS)
    return [setting for file in readable for setting in _settings_in(file, files[file])]


@lru_cache(maxsize=64)
def _settings_in(file: str, text: str) -> tuple[Setting, ...]:
    try:
        numbers, remarks = _READERS[PurePath(file).suffix.lower()](file, text)
    except (RecursionError, MemoryError):
        raise BadInput(f"{file}: nested too deeply for the tuner; take it out of `edit`") from None
    numbers = [
        number for number in numbers if not number.value or 1 / _LARGEST < abs(number.value) < _LARGEST
    ]
    numbers.sort(key=lambda number: number.span)
    # Names are settled before any setting is dropped, so that freezing one never renames another.
    uses: Counter[str] = Counter()
    for index, number in enumerate(numbers):
        uses[number.name] += 1
        if uses[number.name] > 1:
            numbers[index] = replace(number, name=f"{number.name}#{uses[number.name]}")
    fixed = lines_outside_markers(text)
    return tuple(each for each in comments.obey(file, text, numbers, remarks) if each.line not in fixed)
