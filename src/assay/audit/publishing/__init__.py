"""Where logbooks go: a folder, or Spaces on the Hugging Face Hub.

In a folder, a logbook is a subfolder, and an edit swaps it in one step. On NFS that takes two renames, and
the next attempt fixes an interruption. A file, a link, and a folder with `.git` in it or with files but no
mark are left alone, with an error.

On the Hub it is a public static Space, and an edit is one commit, refused if the Space changed meanwhile. A
Space with no mark that has changed since its creation is left alone. `HF_ENDPOINT` names another Hub.

An edit removes files that were added by hand. Unchanged content makes no commit, since each revision is
judged again. Any step can be repeated after a failure.

Assay recognises the Hub's daily limit on new Spaces by its message, because that reply's header gives the
wrong time. Any other 429 is waited out as its header advises, for at most 11 minutes a step. Publishing is
tested with the real client against a scripted Hub, not against the Hub itself.
"""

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
