"""Telling the user how a job is going."""


class Progress:
    """Says nothing; the command line's subclass prints."""

    def doing(self, activity: str) -> None:
        """What is under way now."""

    def say(self, line: str) -> None:
        """Something that happened."""

    def warn(self, line: str) -> None:
        """Something that the user must not miss."""
