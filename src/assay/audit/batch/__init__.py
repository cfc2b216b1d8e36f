"""Many papers: every audit below a folder, worked, counted and published together.

- `assay audit rank`: Guesses from each claim's wording whether `budget.time` allows full scale, reduced scale
  or nothing. `run` goes in that order.
- `assay audit run [--workers N] [--ray ADDRESS]`: Tries out the agent, audits, and stages each logbook in
  `.assay/logbook`. It resumes, and cannot approve or publish. It stops if the agent only fails on three
  papers in a row; once you change `[agent]`, its crashes use up no `tries`.
- `assay audit status`: Counts verdicts, and raises the flags below.
- `assay audit approve DIR`: Approves one logbook by its digest. New work, a decision or an edit voids that.
  An open accusation must first be approved or retracted.
- `assay audit publish --to FOLDER|hf:OWNER`: Publishes what is approved, most points first. `--per-day` (20)
  limits new pages in 24 hours, counted over these audits; edits are free. A page keeps its first name, and
  one that another audit made is never replaced. It is safe to run again.

The flags of `status`:

- `outage`: A provider is unavailable. That takes no try and no `time`, but one outage is waited through only
  for the `time` that is left.
- `stalled`: Work is left and nothing runs; or the agent's last three turns failed; or a live run has recorded
  no evidence for longer than its steps may take.
- `inconclusive throughout`: No claim of a finished audit has a result, which points to the method.
- `outdated`: A published page shows an earlier logbook, perhaps with a verdict that you have retracted since.
- `unregistered`, `broken`: A `claim.toml` awaits the next run; the audit's files cannot be read, or its run
  failed.

`status --json` has `verdicts`, `points`, `usd`, `stalled`, `waiting`, `flags` and `audits`. An audit has
`state`, `logbook` (`draft`, `staged`, `approved` or `published`), its `digest`, and `claims`, each with
`verdict`, `reason`, `version_gap`, `gates`, `awaits`, `waits_for`, `command`, `trial_runs` and `digest`.
"""

import os
import sqlite3
from contextlib import suppress
from pathlib import Path

from assay.audit.folder import AuditFolder
from assay.audit.spec import AUDIT_FILE
from assay.core.ledger import STATE
from assay.errors import AssayError, BadInput
from assay.sandbox.files.credentials import ENVIRONMENT_SIGNS
from assay.sandbox.files.survey import left_out

FAULTS = (AssayError, OSError, sqlite3.Error)  # of one audit, which stop no other


def find_audits(root: Path) -> list[Path]:
    """No list is kept: an audit is wherever its file or its staged logbook is, at any depth and behind links."""
    found = []
    seen = set()
    inputs = set[Path]()
    for folder, folders, files in os.walk(root, followlinks=True):
        real = os.path.realpath(folder)
        if (
            real in seen
            or Path(folder) in inputs
            or any(sign in (*files, *folders) for sign in ENVIRONMENT_SIGNS)
        ):
            folders.clear()
            continue
        seen.add(real)
        if AUDIT_FILE in files or os.path.isdir(f"{folder}/{STATE}/logbook"):
            found.append(Path(folder))
            with suppress(*FAULTS):  # the authors' code may hold an audit.toml, which must not be run
                inputs |= {Path(folder, name) for name in AuditFolder(Path(folder)).inputs}
        folders[:] = sorted(
            name
            for name in folders
            if not left_out(name) and not root.resolve().is_relative_to(Path(folder, name).resolve())
        )
    if not found:
        raise BadInput(f"{root}: no {AUDIT_FILE} is in or below it; `assay audit init PAPER` writes one")
    return found
