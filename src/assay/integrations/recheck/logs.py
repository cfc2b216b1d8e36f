"""Telling which loop wrote a log, by its content.

- karpathy/autoresearch and its forks, `results.tsv`. Needs a header with a column `status`, `decision`,
  `verdict`, `outcome` or `result`, or a yes-or-no column `kept`, `keep` or `accepted`.
- uditgoenka/autoresearch, its TSV. `# metric_direction:` gives the direction.
- pi-autoresearch, `.auto/log.jsonl`, `autoresearch.jsonl`. Each segment has its own start, metric and
  direction. Hook rows are passed over.
- OpenEvolve, a checkpoint, or the output folder. All checkpoints are read together. A program that none of
  them holds is missed.
- ShinkaEvolve, `programs.sqlite`. Opened read-only. A program that is not `correct` has no score.

OpenEvolve and ShinkaEvolve mark no keeps, so there a keep is a program that became the best so far, and
copies between islands are left out.

A row is left out, with a note of its line, if its status is unknown, if it was kept with no score, or if it
cannot be read. A status with a remark, such as `keep (simpler)`, is read by its first word. The number logged
for a crash or a failed check is never a score, and neither is a 0 between kept scores with decimals. A log
whose statuses are mostly unknown is refused.

No gain is measured across a new start, which opens a segment:

- in a table: a `baseline` status or description, a count of tries that begins again, a header with other
  columns, or another metric;
- in pi-autoresearch: a header, or another `segment`;
- in OpenEvolve and ShinkaEvolve: another run in the same folder or database, told by the programs' descent.

A benchmark that changed with none of these signs shows as one large gain or loss.

A table may come from a spreadsheet: tabs, commas or semicolons, a byte-order mark, any line ending, title
lines, empty rows, a `sep=` line, decimal commas and thousands separators. `85%` is read as 0.85, and a unit
is dropped if the column shares it. A number such as `1,234` is an error unless its neighbours show the
decimal mark. Text must be UTF-8, and at most 50 MB a file.
"""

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
