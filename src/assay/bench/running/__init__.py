"""Having an agent attempt each task of a benchmark, and grading what it leaves."""
