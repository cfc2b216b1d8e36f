"""The four jobs behind one door. Each is imported only when it is asked for."""

import importlib
import shlex
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from assay.core.ledger import STATE, Ledger, lock, make_state
from assay.core.ledger.store import COMMANDS
from assay.errors import AssayError, BadInput
from assay.progress import Progress

REPORT = "report.html"
FILES = {"loop": "assay.toml", "audit": "audit.toml", "bench": "bench.toml", "shadow": "study.toml"}
NAMES = {"loop": "a loop", "audit": "an audit", "bench": "a benchmark run", "shadow": "a study"}
LONGEST_MESSAGE = 4000
Tables = dict[str, list[dict[str, Any]]]


def kind_of(folder: Path) -> str:
    """By its ledger or, before it has begun, by its file. A folder of audits counts as one audit."""
    if not folder.is_dir():
        raise BadInput(f"{folder}: no such folder; name the folder that holds {_any_file()}")
    if (folder / STATE / "ledger.sqlite").exists():
        try:
            with Ledger(folder) as ledger:
                if ledger.kind:
                    return ledger.kind
        except BadInput:  # it is only now being made, or the job will say what is wrong with it
            pass
    kind = next((kind for kind, name in FILES.items() if (folder / name).exists()), None)
    if kind:
        return kind
    if not _holds_audits(folder):
        raise BadInput(f"{folder}: nothing has been run here, and it holds no {_any_file()}")
    return "audit"


def expect(folder: Path, kind: str) -> Path:
    """Refuses the folder of another job, and names that job's command. Other faults are for the job to name."""
    present = [each for each, name in FILES.items() if (folder / name).is_file()]
    if present and kind not in present and not (kind == "audit" and _holds_audits(folder)):
        other = present[0]
        command = COMMANDS[other] + ("" if folder == Path() else f" {shlex.quote(str(folder))}")
        raise BadInput(
            f"{folder / FILES[other]} describes {NAMES[other]}, and this is for {NAMES[kind]}; "
            f"`{command}` runs it, and `assay status` shows it"
        )
    return folder


def run(folder: Path, progress: Progress, sandbox: str, workers: int, seed: int | None) -> None:
    match kind_of(folder):
        case "loop":
            from assay.loop.run import run as run_loop

            run_loop(folder, progress, sandbox, seed=seed, workers=workers)
        case "audit":
            from assay.audit.batch.run import run_batch

            run_batch(folder, progress, sandbox, workers)
        case "bench":
            from assay.bench.running.run import run as run_bench

            failure = run_bench(folder, progress, workers, sandbox, False)[1]
            if failure:
                raise failure
        case _:
            from assay.shadow.running.driver import run_study

            run_study(folder, sandbox, progress)


def status(folder: Path) -> dict[str, Any]:
    match kind_of(folder):
        case "loop":
            from assay.loop.results.status import read_status

            return read_status(folder)
        case "audit":
            from assay.audit.batch.status import batch_status

            return batch_status(folder)
        case "bench":
            from assay.bench.results.card import card_of
            from assay.bench.results.history import read_record

            return dict(card_of(read_record(folder)))
        case _:
            from assay.shadow.results.summary import summary_of

            return summary_of(folder)


def page(folder: Path) -> str:
    return reporter(kind_of(folder))(folder)


def write_report(folder: Path) -> Path:
    text = page(folder)
    out = make_state(folder) / REPORT  # a folder of audits has none of its own
    out.write_text(text, encoding="utf-8", errors="replace")
    return out


def update_reports(folder: Path, since: float = 0) -> None:
    """Writes again each saved report that a change since then has outdated. A running job writes its own."""
    with suppress(AssayError, OSError):  # the change itself is made
        changed = [each for each in folders_of(folder) if since < _last_written(each)]
        for each in changed:
            around = [above for above in each.resolve().parents if (above / STATE / REPORT).exists()]
            for place in (each, *(above for above in around if kind_of(above) == "audit")):
                report = place / STATE / REPORT
                is_outdated = report.exists() and report.stat().st_mtime < _last_written(each)
                if is_outdated and not lock.is_held(each / STATE / "lock"):
                    write_report(place)


def _last_written(folder: Path) -> float:
    """A reader leaves an empty log of changes, which is no change."""
    files = [folder / STATE / name for name in ("ledger.sqlite", "ledger.sqlite-wal")]
    return max((file.stat().st_mtime for file in files if file.exists() and file.stat().st_size), default=0)


def reporter(kind: str) -> Callable[[Path], str]:
    draw: Callable[[Path], str] = importlib.import_module(f"assay.{kind}.report").page
    return draw


def tables(folder: Path) -> Tables:
    return dict(importlib.import_module(f"assay.{kind_of(folder)}.export").tables(folder))


def _holds_audits(folder: Path) -> bool:
    from assay.audit.batch import find_audits

    try:
        return bool(find_audits(folder))
    except BadInput:
        return False


def _any_file() -> str:
    *others, last = FILES.values()
    return f"{', '.join(others)} or {last}"


def tell(folder: Path, text: str) -> None:
    from assay.core import inbox

    if not 0 < len(text.strip()) <= LONGEST_MESSAGE:
        raise BadInput(f"a message has from 1 to {LONGEST_MESSAGE:,} characters")
    kind = kind_of(folder)
    if kind == "bench":
        raise BadInput(
            f"{folder}: every attempt of a benchmark gets the same brief, so nothing can be added to it"
        )
    if kind == "shadow":
        from assay.shadow.organisers import tell as tell_runs

        tell_runs(folder, text)
        return
    for each in folders_of(folder):
        inbox.send(each, inbox.Told(text.strip()))


def ask_to_stop(folder: Path) -> list[Path]:
    """Returns the letter to each job in it that is running."""
    from assay.core import inbox

    return [inbox.send(each, inbox.StopAsked()) for each in _running(folder)]


def stop(folder: Path, progress: Progress) -> bool:
    """Returns once the job has stopped. False if it was not running."""
    from assay.core import inbox

    asked: dict[Path, Path] = {}
    while running := _running(folder):
        for each in set(running) - asked.keys():
            asked[each] = inbox.send(each, inbox.StopAsked())
            progress.doing("Waiting for the job to finish what is under way. Ctrl-C leaves it to do so")
        time.sleep(0.1)
    for letter in asked.values():
        letter.unlink(missing_ok=True)
    return bool(asked)


def _running(folder: Path) -> list[Path]:
    return [each for each in folders_of(folder) if lock.is_held(each / STATE / "lock")]


def folders_of(folder: Path) -> list[Path]:
    """Those with a ledger of their own."""
    if kind_of(folder) != "audit":
        return [folder]
    from assay.audit.batch import find_audits

    return find_audits(folder)
