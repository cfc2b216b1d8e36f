"""The commands that run and grade replication benchmarks."""

import click


@click.group()
def bench() -> None:
    """Run and grade replication benchmarks."""
