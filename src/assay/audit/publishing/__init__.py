"""Where logbooks go: a folder, or Spaces on the Hugging Face Hub."""

import re
from pathlib import Path

from assay.audit.publishing.folder import FolderTarget
from assay.audit.publishing.target import DailyLimit, Target, check_name
from assay.errors import BadInput
from assay.text.words import one_line

__all__ = ["DailyLimit", "Target", "open_target"]


def open_target(address: str) -> Target:
    """A folder's path, or `hf:OWNER`. Opening changes nothing and calls nobody."""
    if not address.lower().startswith("hf:"):
        if not address.strip() or re.match(r"\w+://|.*\0", address):
            raise BadInput(f"cannot publish to `{one_line(address, 100)}`; name a folder, or hf:OWNER")
        return FolderTarget(Path(address))
    if "/" in address or not (owner := address[3:].strip()):
        raise BadInput(
            f"`{one_line(address, 100)}`: write hf:OWNER, a user or organisation; Assay names the Spaces"
        )
    try:
        from assay.audit.publishing.hub import Hub
    except ModuleNotFoundError:
        raise BadInput("publishing to the Hub needs its client; install Assay's `hub` extra") from None
    return Hub(check_name(owner))
