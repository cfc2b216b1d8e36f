"""The commands that run a shadow evaluation."""

import click


@click.group()
def shadow() -> None:
    """Give an agent an open research question, and have those who answered it grade the work."""
