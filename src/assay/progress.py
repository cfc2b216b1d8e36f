"""Telling the user how a job is going."""


class Progress:
    """Says nothing; the command line's subclass prints."""

    def doing(self, activity: str) -> None:
        """What is under way now."""

    def say(self, line: str) -> None:
        """Something that happened."""

    def warn(self, line: str) -> None:
        """Something that the user must not miss."""

    def kept(self, number: int, description: str, score: float | None) -> None:
        """A loop has a new best."""

    def waits(self, reason: str, until: float, seconds: float) -> None:
        """For a provider, whose outage will have lasted `seconds` by then."""


class Forwarding(Progress):
    """For one that listens in on another."""

    def __init__(self, progress: Progress) -> None:
        self._progress = progress

    def doing(self, activity: str) -> None:
        self._progress.doing(activity)

    def say(self, line: str) -> None:
        self._progress.say(line)

    def warn(self, line: str) -> None:
        self._progress.warn(line)

    def kept(self, number: int, description: str, score: float | None) -> None:
        self._progress.kept(number, description, score)

    def waits(self, reason: str, until: float, seconds: float) -> None:
        self._progress.waits(reason, until, seconds)
