"""The editable files as a commit of the user's own repository has them."""

import os
import stat

from dulwich.errors import NotGitRepository
from dulwich.object_store import iter_tree_contents
from dulwich.objectspec import AmbiguousShortId, parse_commit
from dulwich.repo import Repo

from assay.files import File, Files
from assay.loop.task.folder import TaskFolder


def committed(folder: TaskFolder, commit: str = "HEAD", parent: bool = False) -> Files | None:
    """None where the folder is in no repository, or the commit is not in it."""
    try:
        with Repo.discover(str(folder.root)) as repo:
            root = os.path.relpath(folder.root, os.path.realpath(repo.path))
            store = repo.object_store
            named = parse_commit(repo, commit)
            entries = iter_tree_contents(
                store, (parse_commit(repo, named.parents[0]) if parent else named).tree
            )
            found = ((os.path.relpath(os.fsdecode(path), root), mode, blob) for path, mode, blob in entries)
            return {
                path: File(store[blob].as_raw_string(), bool(mode & 0o100))
                for path, mode, blob in found
                if stat.S_ISREG(mode) and not path.startswith("../") and folder.may_edit(path)
            }
    except (NotGitRepository, LookupError, ValueError, AmbiguousShortId):
        return None
