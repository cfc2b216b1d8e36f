"""`assay shadow init`: a first study.toml. It asks no model, and copies nothing from the original into the question."""

import json
import os
import re
from collections.abc import Sequence
from pathlib import Path

from assay.agents.spec import installed_agent
from assay.errors import BadInput
from assay.sandbox.site import tree_of
from assay.shadow.planning import materials
from assay.shadow.planning.spec import FILE

SEALED, START = "sealed", "start"
MOST_ADDRESSES = 10

_ADDRESS = re.compile(r"https?://[\w.-]+/[\w./~-]*\w", re.ASCII)
_TEMPLATE = """\
# In your own words, and with no hint of the answer. Agents are given this.
question = {question}
positions = []                 # what the organisers expect or hope for, as sentences
files = "start"                # each run starts with a copy of this folder
# predictions = "predictions.csv"

[original]                     # all of this table is sealed
files = {files}
terms = []                     # names that only the original uses
addresses = []                 # where it or its code can be found{addresses}

[budget]                       # of each run
time = "24h"
usd = 100
# gpu_hours = 10

[rules]
venue = "a leading conference of the field"
pages = 9
# exploration = "6h"
# blind_reviews = 1

{arm}

# [reviewer]                   # blind, for agents to consult
# model = "anthropic:NAME"

# [sandbox]
# network = true
"""


def start_study(folder: Path, originals: Sequence[Path], question: str | None) -> list[str]:
    """Returns what is left for the user to do. If an original cannot be read, nothing is written."""
    file = folder / FILE
    if file.exists():
        raise BadInput(f"{file}: exists already; edit it, or name another folder")
    addresses = _addresses_in(originals)
    names = [os.path.relpath(path.resolve(), folder.resolve()) for path in originals]
    agent = installed_agent()
    arm = f'[arms.{agent}]\nagent = "{agent}"' if agent else '[arms.own]\ncommand = "python agent.py"'
    text = _TEMPLATE.format(
        question=json.dumps(question or "", ensure_ascii=False),
        files=json.dumps(names or [SEALED], ensure_ascii=False),
        addresses="".join(f'\n# "{address}"' for address in addresses),
        arm=arm,
    )
    (folder / START).mkdir(parents=True, exist_ok=True)
    notes = []
    if not question:
        notes.append("Write the `question`.")
    if not originals:
        (folder / SEALED).mkdir(exist_ok=True)
        notes.append(f"Put the unpublished paper, and any code of its own, into {folder / SEALED}.")
    if addresses:
        notes.append("The original's links are listed as comments. Move its own into `original.addresses`.")
    if not agent:
        notes.append(f"No coding agent is installed. Install one, or write {folder / START / 'agent.py'}.")
    file.write_text(text, encoding="utf-8", errors="replace")
    return [*notes, "Each run may take 24 hours and $100. Set your own under [budget]."]


def _addresses_in(originals: Sequence[Path]) -> list[str]:
    found = []
    for path in originals:
        if not path.exists():
            raise BadInput(f"{path}: not found; name the unpublished paper, or a folder that holds it")
        for _, text in materials.texts_of(tree_of(path)):
            found += _ADDRESS.findall(text)
    return list(dict.fromkeys(found))[:MOST_ADDRESSES]
