"""Errors that a user sees. Each message names the file, the cause and the mend."""


class AssayError(Exception):
    """A check failed, or the job could not go on."""

    exit_status = 1


class BadInput(AssayError):
    """Something that the user wrote or asked for is wrong."""

    exit_status = 2
