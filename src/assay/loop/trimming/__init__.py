"""`assay trim`: which of the edits in the best version carry its gain, and the version that has only those.

1. The diff from the start to the best is cut into edits: a changed line, or a block that one try wrote. Past
   60, those of one try count as one.
2. Edits are left out in halves, then by try, then singly, and each rest is scored beside the whole best.
   Where there is noise, all that is dropped may cost a tenth of the gain.
3. What is left is confirmed on fresh seeds. It replaces the best only if its own gain is established, it
   keeps the guards, and it loses at most a tenth of the gain (a third at the far end of its interval).
4. Each edit that stays is left out once more, on other seeds. What that loses is its share. Edits that work
   only together have one share, and shares need not add up to 100%.

`status`, `diff`, `apply`, `holdout`, the report and the exports then use the trimmed version, until a later
keep. Half of an honest edit may be a cheat, so the reader goes through it first. A holdout that was opened
before counts as reused.
"""
