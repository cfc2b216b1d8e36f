"""Telling which loop wrote a log, by its content."""

from pathlib import Path

from assay.config import read_text
from assay.errors import BadInput
from assay.integrations.recheck import populations
from assay.integrations.recheck.json_lines import read_json_lines
from assay.integrations.recheck.results_table import read_results_table
from assay.integrations.recheck.rows import Direction, Log
from assay.text.tables import MAX_BYTES

_USUAL_FILES = (
    "results.tsv",
    "autoresearch-results.tsv",
    ".auto/log.jsonl",
    "log.jsonl",
    "autoresearch.jsonl",
    "programs.sqlite",
    "evolution_db.sqlite",
)


def read_log(path: Path, direction: Direction | None = None, metric: str | None = None) -> Log:
    """The log in this file or folder. `direction` and `metric` overrule what the log says or implies."""
    try:
        log = _read(path, direction, metric)
    except OSError as error:
        raise BadInput(f"{error.filename or path}: {error.strerror}") from None
    if all(row.value is None for row in log.rows):
        raise BadInput(f"{path}: no try in this log has a score; give the log of a loop that has run")
    return log


def _read(path: Path, direction: Direction | None, metric: str | None) -> Log:
    folder = (
        path.parent if path.name in ("metadata.json", "best_program_info.json") and path.exists() else path
    )
    if folder.is_dir():
        checkpoints = populations.checkpoints_in(folder)
        if checkpoints:
            return populations.read_openevolve(checkpoints, direction, metric)
        found = [folder / name for name in _USUAL_FILES if (folder / name).is_file()]
        if len(found) != 1:
            fault = f"several logs ({', '.join(map(str, found))})" if found else "no checkpoint or log"
            raise BadInput(f"{folder}: {fault} in this folder; name the log's file")
        path = found[0]
    if path.exists() and not path.is_file():
        raise BadInput(f"{path}: not a plain file; save the log to one")
    with path.open("rb") as file:
        if file.read(16) == b"SQLite format 3\0":
            return populations.read_shinka(path, direction, metric)
    text = read_text(path, MAX_BYTES)
    if text.lstrip().startswith("{") or path.suffix.lower() == ".jsonl":
        return read_json_lines(path, text, direction, metric)
    return read_results_table(path, text, direction, metric)
