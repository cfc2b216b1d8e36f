"""The record of a job: facts in SQLite that are only ever added to, and versions in git.

A row of `events` has `job`, `at`, `kind` and `data` (JSON, which may leave out a field that has its default).
Outputs and transcripts (a million characters of each), and per-item values (little-endian doubles), are
compressed with zlib in `attachments`.

A job begins with the event `job`. Starting afresh begins another in the same ledger. `core.events` and each
job's `events` define the rest.

What `.assay/` holds:

- `ledger.sqlite`: Every fact, in a table that can only be added to. `PRAGMA user_version` is its format, now
  1.
- `lock`, `scratch`: The writer's lock, and where its scratch folder is, so that the next can clear it after a
  kill, also if the folder has moved. One that is still in use is left alone.
- `report.html`: The latest report.
- `versions.git` (loop): A bare repository. Its branch `tries` has a commit for each version, and a version's
  id is that of its tree. A try that writes a key into a file is void, and its version is not stored.
- `inbox/`: What people did from another terminal, until the process that writes has recorded it.
- `history/`, `notes/`, `conversations/` (loop): What the proposer remembers. The first is made again from the
  ledger if it is deleted.
- `now` (loop): While it runs, what it is doing.
- `applying.json` (loop): While `apply` writes, and after it was killed: each file as it was and as it is to
  be.
- `setup/` (loop, audit, bench): What `setup` made. It is made again if it is deleted.
- `arxiv-ID` (audit): The paper, if it was downloaded.
- `logbook/` (audit): The staged logbook.
- `submissions/` (bench): What the agent left in each attempt.
- `runs/` (shadow): Each run's workspace.
- `forms/`, `drafts/`, `reviews/` (shadow): The experts' forms, their unfinished reviews, and those submitted.
- `host`: The machine that writes, on a shared file system.
- `logs/` (shadow): Transcripts, until they are moved into the ledger.
"""

from assay.core.ledger.store import STATE, Event, Ledger, StoredRow, make_state

__all__ = ["STATE", "Event", "Ledger", "StoredRow", "make_state"]
