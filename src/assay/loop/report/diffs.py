"""A diff as a page shows it."""

LINES, WIDTH = 400, 2000
KINDS = {"---": "place", "+++": "place", "@@": "place", "+": "added", "-": "removed", "": ""}


def coloured(diff: str) -> list[tuple[str, str]]:
    """Each line with its class."""
    lines = diff.splitlines()
    shown = [
        (next(KINDS[mark] for mark in KINDS if line.startswith(mark)), line[:WIDTH]) for line in lines[:LINES]
    ]
    return shown + [("place", f"… and {len(lines) - LINES:,} more lines")] * (len(lines) > LINES)
