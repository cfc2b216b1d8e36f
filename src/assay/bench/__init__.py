"""Replication benchmarks: running agents on them, and scores that carry their protocol."""
