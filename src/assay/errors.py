"""Errors that a user sees. Each message names the file, the cause and the fix."""


class AssayError(Exception):
    """A check failed, or the job could not go on."""

    exit_status = 1


class BadInput(AssayError):
    """Something that the user wrote or asked for is wrong."""

    exit_status = 2


class Unavailable(AssayError):
    """A provider's fault that passes: overload, a rate limit, a lost network, a limit that resets."""

    def __init__(self, cause: str, retry_at: float | None = None) -> None:
        super().__init__(cause)
        self.retry_at = retry_at  # the Unix time that the provider named


class Denied(AssayError):
    """A provider's fault that lasts until the user acts: no credit, a spend limit, a bad key or model."""
