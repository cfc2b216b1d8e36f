"""A benchmark run's record, and the score cards and comparisons that are made from it."""
