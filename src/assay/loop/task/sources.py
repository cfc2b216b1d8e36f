"""The task's code and settings as text, apart from the editable files."""

import re

from assay.files import File
from assay.loop.task.folder import PRIVATE, PUBLIC, named_files
from assay.loop.task.spec import TASK_FILE
from assay.loop.task.stage import Stage
from assay.sandbox.files.workspace import Copy

CODE = re.compile(r".*\.(pyx?|sh|bash|[ch](pp)?|cc|cu|rs|go|js|mjs|ts|java|jl|[rR]|rb|pl|lua)|(.*/)?Makefile")
SETTINGS = re.compile(r".*\.(toml|ya?ml|gin|cfg|ini)|.*(conf|param|setting|hyper).*\.json")
MOST_BYTES = 2**20


def read_sources(stage: Stage, private: bool = True) -> dict[str, str]:
    """A proposer's own script is left out."""
    task = stage.folder.task
    entries = stage.folder.entries
    named = {path for command in task.score.commands for path in named_files(command)}
    aside = {TASK_FILE, *named_files(task.proposer_command) - named}
    groups = (PUBLIC, PRIVATE) if private else (PUBLIC,)
    found = {}
    for path, node in stage.nodes.items():
        is_source = path in named or CODE.fullmatch(path) or SETTINGS.fullmatch(path)
        if not is_source or path in aside or not isinstance(node, Copy):
            continue
        if entries[path].group in groups and entries[path].size < MOST_BYTES:
            found[path] = File.read(node.source).text
    return found
