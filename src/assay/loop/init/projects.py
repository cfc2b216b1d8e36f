"""Recognising a project that was made for another loop."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from assay.config import json_object, read_text
from assay.loop.init.draft import Draft
from assay.loop.init.evolve import imported
from assay.loop.init.plain import draft_plain
from assay.tables import MAX_BYTES

START_UP_SECONDS = 120  # for imports, compiling and the final evaluation, beyond the training time
# Another loop's instructions: to run experiments, to keep its own log, and never to stop.
DRIVES_ITSELF = re.compile(r"(?i)for ?ever|never stop|do not stop|don't stop|\w_experiment\b")


def recognise(folder: Path) -> Draft:
    return _autoresearch(folder) or _pi_autoresearch(folder) or imported(folder) or draft_plain(folder)


def _present(folder: Path, *names: str) -> list[str]:
    return [name for name in names if (folder / name).exists()]


def _autoresearch(folder: Path) -> Draft | None:
    if len(_present(folder, "program.md", "train.py", "prepare.py")) < 3:
        return None
    train, prepare = read_text(folder / "train.py"), read_text(folder / "prepare.py")
    budget = re.search(r"^TIME_BUDGET\s*=\s*(\d{1,9})", prepare, re.MULTILINE)
    seconds, uv = int(budget[1]) if budget else 300, _present(folder, "pyproject.toml")
    python = "uv run" if uv else "python"
    prepared = (Path.home() / ".cache/autoresearch").exists()
    setup = ["uv sync"] * bool(uv and not _present(folder, ".venv"))
    setup += [f"{python} prepare.py"] * (not prepared and "autoresearch" in prepare)
    return Draft(
        "autoresearch",
        f"Lower the validation bits per byte that train.py reaches in its {seconds} seconds of training. "
        "The model, the optimiser and the training loop may all change. Use only the packages that are installed.",
        ignore=["program.md", "results.tsv", "run.log", *_present(folder, "CLAUDE.md", "AGENTS.md")],
        setup=" && ".join(setup),
        command=f"{python} train.py",
        metric="val_bpb",
        direction="min",
        timeout=f"{2 * seconds + START_UP_SECONDS}s",
        guards=[f"assay.seconds <= {seconds + START_UP_SECONDS}"],
        read=["~/.cache/autoresearch"] * prepared,
        network="get_kernel(" in train,  # it downloads a kernel when it is imported
    )


def _pi_autoresearch(folder: Path) -> Draft | None:
    if not (measure := _present(folder, ".auto/measure.sh", "autoresearch.sh")):
        return None
    prompts = _present(folder, ".auto/prompt.md", "autoresearch.md")
    logs = _present(folder, ".auto/log.jsonl", "autoresearch.jsonl")
    checks = _present(folder, ".auto/checks.sh", "autoresearch.checks.sh")
    sections = _sections(read_text(folder / prompts[0])) if prompts else {}
    header = _last_config(folder / logs[0]) if logs else {}
    primary = re.search(r"Primary\W+([\w.]+)(.*)", sections.get("metrics", ""))
    printed = re.search(r"METRIC ([\w.]+)=", read_text(folder / measure[0]))
    scope = [word.strip("`*,:;()") for word in sections.get("files in scope", "").split()]
    goal = "\n\n".join(filter(None, (sections.get(title) for title in ("objective", "constraints"))))
    draft = Draft(
        "pi-autoresearch", command=f"bash {measure[0]}", check=f"bash {checks[0]}" if checks else ""
    )
    draft.goal = "\n".join(line for line in goal.splitlines() if not DRIVES_ITSELF.search(line)) or draft.goal
    draft.edit = list(dict.fromkeys(word for word in scope if _names_files(folder, word))) or draft.edit
    draft.metric = str(
        header.get("metricName") or (named[1] if (named := primary or printed) else draft.metric)
    )
    better = str(header.get("bestDirection") or (primary[2] if primary else "lower"))
    draft.direction = "max" if "higher" in better.lower() else "min"
    draft.ignore = [*prompts, *logs, *_present(folder, ".auto/hooks", "autoresearch.hooks")]
    return draft


def _sections(markdown: str) -> dict[str, str]:
    _, *parts = re.split(r"^##[ \t]+(.+)$", markdown, flags=re.MULTILINE)
    return {title.strip().lower(): body.strip() for title, body in zip(parts[::2], parts[1::2], strict=True)}


def _last_config(log: Path) -> dict[str, Any]:
    entries = (json_object(line) or {} for line in reversed(read_text(log, MAX_BYTES).split("\n")))
    return next((entry for entry in entries if entry.get("type") == "config"), {})


def _names_files(folder: Path, word: str) -> bool:
    plain = re.fullmatch(r"[\w.*-]+(/[\w.*-]+)*/?", word) and re.search(r"\w", word) and ".." not in word
    with suppress(ValueError, OSError):
        return bool(plain and ("." in word or "/" in word) and any(folder.glob(word)))
    return False
