"""`assay apply`: which version goes into the user's folder, and how it is merged with their own edits.

- You edited other lines of a file: The edits are merged. Assay names the file, since that combination has not
  been scored.
- You edited the same lines, a binary file, a file past 10,000 lines, or a file that the version deletes:
  Nothing is written, and the file is named.
- A link or a file of yours is in the way: Likewise.
- The version has a file in place of a folder, or the reverse: It is written. A folder that loses its last
  file is removed.
- A write fails, or you press Ctrl-C: Every file is put back.
- The process is killed: `status` warns of it. The next `apply`, `run`, `try`, `doctor` or `holdout` finishes
  the work, with any edits made in between; if those conflict, it puts the other files back.
"""

from pathlib import Path
from typing import NamedTuple

from assay.core import inbox
from assay.core.ledger import Ledger
from assay.core.ledger.versions import Versions
from assay.errors import AssayError
from assay.files import File, Files
from assay.loop.record.events import GainJudged, Proposed, ScorerRun, ScorerVersion, VersionApplied
from assay.loop.record.history import History
from assay.loop.results import writing
from assay.loop.results.log import chosen, version_of
from assay.loop.results.status import open_ledger
from assay.loop.steering.letters import Veto
from assay.progress import Progress
from assay.secrets import Secrets
from assay.text.line_merge import Conflict, distance, merge_file
from assay.text.words import listed, signed


class Applied(NamedTuple):
    number: int
    written: list[str]
    merged: list[str]  # those of them that also hold edits of the user's


def apply(folder: Path, progress: Progress, number: int | None = None) -> Applied:
    """Writes the best, or a try, all or nothing."""
    with open_ledger(folder), Ledger(folder, Secrets()) as ledger:
        history = History.of(ledger)
        tried = chosen(history, number)
        version_of(tried)
        root = folder.resolve()
        cut_short = _undo_unfinished(root, ledger)
        if cut_short:
            progress.say(f"The apply of try {cut_short.number} that was cut short is undone.")
        try:
            if number is None:
                _refuse_failed(ledger, tried.number)
            return _write(root, ledger, history, tried.number)
        except AssayError:
            writing.close(root)  # no sooner, so that `status` tells of a second kill too
            raise


def finish_apply(folder: Path, progress: Progress) -> None:
    """Finishes an apply that was killed. For each command that is about to read the folder's editable files."""
    if not writing.is_unfinished(folder):
        return
    with open_ledger(folder), Ledger(folder, Secrets()) as ledger:
        root = folder.resolve()
        cut_short = _undo_unfinished(root, ledger)
        if cut_short is None:
            return
        try:
            _write(root, ledger, History.of(ledger), cut_short.number)
            progress.say(f"Finished the apply of try {cut_short.number} that was cut short.")
        except AssayError as error:
            writing.close(root)
            progress.warn(f"The apply of try {cut_short.number} that was cut short is undone, and {error}.")


def _undo_unfinished(root: Path, ledger: Ledger) -> writing.UndoLog | None:
    """Undoing comes first even for finishing, so that edits made in between are merged like any others."""
    journal = writing.UndoLog.load(root)
    if journal is None or ledger.newest(VersionApplied, after=journal.after):
        writing.close(root)
        return None
    writing.undo(root, journal)
    return journal


def _refuse_failed(ledger: Ledger, best: int) -> None:
    for veto in inbox.waiting(ledger.state.parent, Veto):
        raise AssayError(
            f"nothing was written: your veto of try {veto.number} waits for `assay run` to take it up"
        )
    failure = _failure(ledger, best)
    if failure:
        raise AssayError(
            f"nothing was written: try {best} failed its confirmation ({failure}). "
            f"`assay apply --try {best}` writes it all the same"
        )


def _failure(ledger: Ledger, best: int) -> str | None:
    """How the best failed its confirmation. One that is merely unconfirmed, or too close to call, has not."""
    scorer_version = ledger.newest(ScorerVersion)
    assert scorer_version
    if not best:
        return None
    result = ledger.newest(GainJudged, after=scorer_version.event_id, best=best)
    if result:
        gain = result.gain
        if gain["blocked"]:
            return str(gain["blocked"])
        if gain["estimate"] is None:
            return "no pair of runs gave a score"
        if gain["estimate"] <= 0:
            return f"its gain was {signed(gain['estimate'])}"
    # A confirmation that was interrupted has no result, but may have met a failure already.
    for run in ledger.read(
        ScorerRun, after=(result or scorer_version).event_id, number=best, purpose="confirm"
    ):
        if run.status != "ok":
            return f"a run ended as {run.status}"
    return None


def _write(root: Path, ledger: Ledger, history: History, number: int) -> Applied:
    versions = Versions(ledger.state)
    version = history.best_version if number == history.best else history.tries[number].version
    wanted = versions.load(version)
    held = [versions.load(each) for each in _held_versions(ledger, history)]
    changes = _changes(root, wanted, held)
    try:
        writing.write(root, writing.UndoLog.plan(root, changes, number, ledger.latest))
    except OSError as error:
        if writing.is_unfinished(root):  # it could not be undone either, and `status` says so
            raise
        raise AssayError(
            f"nothing was written: {_place_of(error)}{error.strerror}; fix that and apply again"
        ) from None
    ledger.record(VersionApplied(number=number, version=version))
    writing.close(root)
    merged = [path for path, file in changes.items() if file and file.content != wanted[path].content]
    return Applied(number, list(changes), merged)


def _place_of(error: OSError) -> str:
    name = error.filename2 or error.filename
    if not name:
        return ""
    place = Path(name)
    if place.name.startswith(writing.DRAFT.format("")):
        place = place.parent
    return f"{place}: "


def _held_versions(ledger: Ledger, history: History) -> list[str]:
    """Those that the folder is known to have held, newest first. Writing over one of them loses nothing."""
    events: list[VersionApplied | Proposed] = [
        *ledger.read(VersionApplied),
        *ledger.read(Proposed, by_hand=True),
    ]
    events.sort(key=lambda event: event.event_id, reverse=True)
    versions = [*(event.version for event in events), history.tries[0].version]
    return [version for version in dict.fromkeys(versions) if version]


def _changes(root: Path, wanted: Files, held: list[Files]) -> dict[str, File | None]:
    """Each file that must change, and what to. Raises AssayError if that would lose something of the user's."""
    changes: dict[str, File | None] = {}
    conflicts = []
    for path in sorted({*wanted, *(path for files in held for path in files)}):
        current = writing.read_plain(root, path)
        earlier = dict.fromkeys(files.get(path) for files in held)
        # The user may have gone back, as with `git checkout`, so the newest is not always what they edited.
        base = min(earlier, key=lambda file: distance(file, current))
        try:
            merged = merge_file(base, wanted.get(path), current)
        except Conflict:
            conflicts.append(path)
            continue
        if merged != current:
            changes[path] = merged
    if conflicts:
        raise AssayError(
            f"nothing was written: your edits to {listed(conflicts)} conflict with this version's. "
            "Merge `assay diff` into them by hand, or set them aside and apply again"
        )
    written = [path for path, file in changes.items() if file]
    in_the_way = sorted({place for path in written for place in writing.obstacles(root, path, changes)})
    if in_the_way:
        raise AssayError(
            f"nothing was written: a file or link of yours is in the way at {listed(in_the_way)}. "
            "Move it and apply again"
        )
    return changes
