"""What the four jobs share: opening a job, its clock, its waits, its workers and its ledger."""
