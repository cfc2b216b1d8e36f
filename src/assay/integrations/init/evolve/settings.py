"""Another tool's settings, by dotted name. Whatever nobody takes is named as not carried over.

- `goal`. From OpenEvolve: `prompt.system_message`. From ShinkaEvolve: `task_sys_msg`.
- `budget.tries` (else 100). From OpenEvolve: `max_iterations`. From ShinkaEvolve: `num_generations`.
- `budget.plateau` (else off). From OpenEvolve: `early_stopping_patience`.
- `budget.usd`. From ShinkaEvolve: `max_api_costs`.
- `score.timeout`. From OpenEvolve: `evaluator.timeout`. From ShinkaEvolve: the job's `time`.
- `score.stages`, commented out. From OpenEvolve: `evaluator.cascade_thresholds`.
- Proposers. From OpenEvolve: `llm.models`, or the primary and secondary model, with `weight`, `api_base`,
  `max_tokens` and `reasoning_effort`. From ShinkaEvolve: `llm_models`: OpenAI's, Anthropic's, `openrouter/`,
  `local/`, and headless Claude Code and Codex; `max_tokens`.
- `search.islands`, `.size`. From OpenEvolve: `num_islands`, `population_size`. From ShinkaEvolve:
  `num_islands`, `archive_size`.
- `search.features`. From OpenEvolve: `feature_dimensions`; `complexity` becomes `assay.size`, and `diversity`
  becomes `assay.distance`.
- `--workers`, `--seed` (printed as a command). From OpenEvolve: `parallel_evaluations`, `random_seed`. From
  ShinkaEvolve: `max_evaluation_jobs`.
- Constants in `assay_score.py`. From OpenEvolve: `evaluator_args`, `enable_artifacts`, `include_artifacts`.
  From ShinkaEvolve: `extra_cmd_args`, `use_text_feedback`.

No key is copied. A key's variable (`api_key: ${NAME}`, or `?api_key_env=NAME`) becomes `key_env`, unless it
is one of the three providers' own; `assay init` says which server will be sent which. The settings' files go
under `ignore`, so that no step reads a key in them, unless the evaluator or the program names one. Without a
model, the tuner proposes.
"""

import math
import os
import re
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError

from assay.config import Section, parse_yaml, read_text
from assay.errors import BadInput
from assay.loop.task.spec import ProposerSpec
from assay.models.endpoint import BEARER_VARIABLE
from assay.models.keys import may_have_key
from assay.models.spec import PROVIDERS
from assay.secrets import MASK, Secrets

_PROVIDER_KEYS = {BEARER_VARIABLE, *(provider.key_variable for provider in PROVIDERS.values())}


MAX_SETTINGS, MAX_DEPTH = 5000, 8
KEY = re.compile(r"(?i)(^|[._])(api_?key|key|token|secret|password)$")
NUMBER = re.compile(r"\d{1,15}(\.\d*)?([eE][-+]?\d)?")
UNKNOWN = object()  # the value of a setting that only running its code would give

T = TypeVar("T")


class ImportedSettings:
    def __init__(self, folder: Path, files: list[str]) -> None:
        """`files` are all that may hold the tool's settings, read or not."""
        self.folder = folder
        self.files = files
        self.read: list[str] = []
        self._values: dict[str, Any] = {}
        self._taken: set[str] = set()
        self._secrets = Secrets()
        self._room = MAX_SETTINGS

    def load(self, name: str) -> None:
        path = self.folder / name
        try:
            table = parse_yaml(path, read_text(path))
        except BadInput as error:
            raise BadInput(f"{error}; fix the file, or move it away") from None
        if not isinstance(table, dict | None):
            raise BadInput(f"{path}: should hold `key: value` lines; fix it, or move it away")
        self.read.append(name)
        self.add("", table or {})

    def add(self, name: str, value: object, depth: int = 0) -> None:
        self._room -= 1
        if self._room < 0 or depth > MAX_DEPTH:
            raise BadInput(
                f"{self.folder / self.read[-1]}: past the limit of {MAX_SETTINGS:,} settings, nested {MAX_DEPTH} deep"
            )
        if isinstance(value, dict) or (isinstance(value, list) and value and isinstance(value[0], dict)):
            for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
                self.add(f"{name}.{key}" if name else str(key), inner, depth + 1)
        elif value is not None:
            self._values[name] = value
            if KEY.search(name) and isinstance(value, str):
                self._secrets.add(value)

    def has(self, name: str) -> bool:
        return name in self._values

    def get(self, name: str, kind: type[T]) -> T | None:
        """A number must be positive, and a text not empty. Keys are masked."""
        value = self._values.get(name)
        if kind in (int, float) and isinstance(value, str) and NUMBER.fullmatch(value):  # quoted, or 1e3
            value = float(value)
        if kind is int and type(value) is float and value.is_integer():
            value = int(value)
        if kind is float and type(value) is int and value < 2**63:
            value = float(value)
        if type(value) is not kind or (kind in (int, float) and not 0 < value < math.inf):  # type: ignore[operator]
            return None
        return self._secrets.redact(value.strip()) or None if isinstance(value, str) else value  # type: ignore[return-value]

    def variable(self, name: str) -> str | None:
        """The variable that a setting refers to, as in `${TOGETHER_API_KEY}`."""
        reference = re.fullmatch(r"\$\{(\w+)\}", str(self._values.get(name, "")).strip())
        return reference[1] if reference else None

    def take(self, name: str, kind: type[T]) -> T | None:
        value = self.get(name, kind)
        if value is not None:
            self.carried(name)
        return value

    def carried(self, *names: str) -> None:
        self._taken.update(names)

    def fill(self, table: dict[str, Any], shape: type[Section], key: str, name: str, value: object) -> bool:
        """Puts a setting's value into a table of the task, if the task would accept it there."""
        if value is None or self.holds_key(str(value)):
            return False
        try:
            shape.model_validate(table | {key: value})
        except ValidationError:
            return False
        table[key] = value
        self.carried(name)
        return True

    def holds_key(self, text: str) -> bool:
        return bool(self._secrets.find(text)) or MASK in text

    def under(self, prefix: str) -> dict[str, Any]:
        return {
            name.removeprefix(f"{prefix}."): value
            for name, value in self._values.items()
            if name.startswith(f"{prefix}.")
        }

    def arguments(self, prefix: str) -> dict[str, Any]:
        """What is passed on to the evaluator, nested as it was written, less any key."""
        found: dict[str, Any] = {}
        for name, value in self.under(prefix).items():
            items = value if isinstance(value, list) else [value]
            plain = all(
                isinstance(item, str | int) or (isinstance(item, float) and math.isfinite(item))
                for item in items
            )
            *tables, key = name.split(".")
            if (
                plain
                and not any(map(str.isdigit, tables))
                and not KEY.search(name)
                and not self.holds_key(repr(value))
            ):
                table = found
                for each in tables:
                    table = table.setdefault(each, {})
                table[key] = value
                self.carried(f"{prefix}.{name}")
        return found

    def file(self, name: str) -> str | None:
        """A file of the task. The path may have been written from another folder."""
        parts = Path(self.get(name, str) or "").parts
        for path in (os.path.join(*parts[at:]) for at in range(len(parts))):
            if (
                not path.startswith("/")
                and ".." not in path
                and path.isprintable()
                and os.path.isfile(self.folder / path)
            ):
                self.carried(name)
                return path
        return None

    def notes(self) -> list[str]:
        notes = []
        unread = [name for name in self.files if name not in self.read]
        if unread:
            source = f"Settings come from {' and '.join(self.read)}. " if self.read else ""
            notes.append(f"{source}Not read: {', '.join(unread)}.")
        left = [name for name in self._values if name not in self._taken]
        if any(map(KEY.search, left)):
            notes.append("No key was copied. Assay reads keys from variables, such as OPENAI_API_KEY.")
        if left:
            names = "".join(
                letter if letter.isprintable() else "?" for letter in self._secrets.redact(", ".join(left))
            )
            notes.append(f"Not carried over: {names}.")
        return notes


def carry_key_variable(
    settings: ImportedSettings, table: dict[str, Any], name: str, variable: str | None
) -> None:
    """Sets `key_env`. It is for the user alone to send a provider's key elsewhere, so those are left out."""
    if variable not in _PROVIDER_KEYS:
        settings.fill(table, ProposerSpec, "key_env", name, variable)


def key_notes(proposers: list[dict[str, Any]]) -> list[str]:
    notes = []
    for table in proposers:
        url = table.get("base_url")
        if "key_env" in table:
            notes.append(f"The value of {table['key_env']} will be sent to {url or 'OpenAI'} (`key_env`).")
        elif url and not any(may_have_key(url, provider, os.environ) for provider in PROVIDERS):
            notes.append(f"{url} will be sent no key. If it needs one, name its variable in `key_env`.")
    return list(dict.fromkeys(notes))
