"""A loop's keeps as a new branch of the user's repository. Its files, index and other branches stay as they are."""

import os
from pathlib import Path

from dulwich.errors import NotGitRepository
from dulwich.index import commit_tree
from dulwich.object_store import iter_tree_contents
from dulwich.objects import Blob
from dulwich.objectspec import parse_commit
from dulwich.refs import HEADREF, Ref, check_ref_format
from dulwich.repo import Repo

from assay.core.ledger.versions import EXECUTABLE, PLAIN, Versions, new_commit
from assay.errors import BadInput
from assay.loop.record.history import History
from assay.loop.results import summary
from assay.loop.results.status import open_ledger, status_of


def write_branch(folder: Path, name: str) -> int:
    """From HEAD: a commit for the start if HEAD differs from it, then one for each keep. Returns how many keeps."""
    with open_ledger(folder) as ledger, ledger.together():
        status = status_of(ledger)
        history = History.of(ledger)
        versions = Versions(ledger.state)
    keeps = [keep for keep in history.keeps if keep.scorer_version == history.scorer_version.number]
    if not keeps:
        raise BadInput(f"{folder}: nothing was kept, so there is nothing to commit")
    steps = [(history.tries[0].version, "The start of a loop")]
    for keep in keeps:
        tried = history.tries[keep.number]
        steps.append((tried.version, f"Try {keep.number}: {tried.description}\n\nKept: {keep.why}."))
    if history.best_version != steps[-1][0]:
        steps.append((history.best_version, "Drop the edits that the gain does not need"))
    steps[-1] = steps[-1][0], f"{steps[-1][1]}\n\n{summary.conclusion(status)}"
    with _repository(folder) as repo:
        ref = _new_ref(repo, name)
        inside = folder.resolve().relative_to(os.path.realpath(repo.path))
        _, last_commit = repo.refs.follow(HEADREF)
        head = parse_commit(repo, last_commit) if last_commit else None
        entries = (
            {e.path: (e.sha, e.mode) for e in iter_tree_contents(repo.object_store, head.tree)}
            if head
            else {}
        )
        # HEAD may hold a file that only a later keep makes, as after `assay apply`.
        made = {os.fsencode(inside / path) for version, _ in steps for path in versions.load(version)}
        others = {path: entry for path, entry in entries.items() if path not in made}
        for number, (version, message) in enumerate(steps):
            entries = dict(others)
            for path, file in versions.load(version).items():
                blob = Blob.from_string(file.content)
                repo.object_store.add_object(blob)
                entries[os.fsencode(inside / path)] = blob.id, EXECUTABLE if file.executable else PLAIN
            tree = commit_tree(repo.object_store, [(path, *entry) for path, entry in entries.items()])
            if number or not head or tree != head.tree:
                head = new_commit(tree, [head.id] if head else [], message)
                repo.object_store.add_object(head)
        assert head
        repo.refs.add_if_new(ref, head.id)
    return len(keeps)


def _repository(folder: Path) -> Repo:
    try:
        return Repo.discover(str(folder.resolve()))
    except NotGitRepository:
        raise BadInput(f"{folder}: is in no git repository; `git init` makes one") from None


def _new_ref(repo: Repo, name: str) -> Ref:
    ref = Ref(b"refs/heads/" + os.fsencode(name))
    if not check_ref_format(ref) or name.startswith("-") or name == "HEAD":
        raise BadInput(f"git allows no branch named {name!r}")
    taken = (*repo.refs.keys(), *repo.refs.follow(HEADREF)[0])
    if any((ref + b"/").startswith(other + b"/") or other.startswith(ref + b"/") for other in taken):
        raise BadInput(f"the branch name {name} is taken; choose another")
    return ref
