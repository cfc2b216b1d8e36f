"""The caches that tools keep in the home folder, and how a step gets to use the user's without changing them.

A step finds each cache at its usual place in its own home, wherever the user keeps it. Some tools write to a cache
even to read from it, as Hugging Face's do with their locks. They get a *mirror*: folders of the step's own, with a
link for each of the user's files. What the step adds goes with its workspace.
"""

import os
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path

from assay.sandbox.access import within
from assay.sandbox.files.workspace import Folder, Link, Node

HUGGING_FACE = ".cache/huggingface"
# Each place, with the variables that move it, in the order in which Hugging Face's libraries heed them.
HUGGING_FACE_PARTS = {
    HUGGING_FACE: ("HF_HOME",),
    f"{HUGGING_FACE}/hub": ("HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE", "TRANSFORMERS_CACHE"),
    f"{HUGGING_FACE}/datasets": ("HF_DATASETS_CACHE",),
    f"{HUGGING_FACE}/modules": ("HF_MODULES_CACHE",),
}
CRATES, CRATES_FROM_GIT, GO_MODULES = ".cargo/registry", ".cargo/git", "go/pkg/mod"
MODULE_CACHES = (CRATES, CRATES_FROM_GIT, GO_MODULES)
# A mirror links a folder whole if it is this deep or this full, or if it holds an unpacked archive.
MAX_DEPTH, MAX_ENTRIES = 6, 1000
UNPACKED = ("*/downloads/extracted/*", "registry/src/*/*", "git/db/*", "git/checkouts/*/*")


def module_caches() -> dict[str, Path]:
    """Where the user has what Cargo and Go have downloaded, by its place in a step's home."""
    cargo = cargo_home()
    go = os.environ.get("GOPATH", "").partition(os.pathsep)[0] or Path.home() / "go"
    return {
        CRATES: cargo / "registry",
        CRATES_FROM_GIT: cargo / "git",
        GO_MODULES: _moved("GOMODCACHE") or Path(go, "pkg/mod"),
    }


def cargo_home() -> Path:
    return _moved("CARGO_HOME") or Path.home() / ".cargo"


def hugging_face_home() -> Path:
    caches = _moved("XDG_CACHE_HOME") or Path.home() / ".cache"
    return _moved("HF_HOME") or caches / "huggingface"


def hugging_face_tokens() -> list[Path]:
    token = _moved("HF_TOKEN_PATH") or hugging_face_home() / "token"
    homes = (token.parent, hugging_face_home())
    return [token, hugging_face_home() / "token", *(home / "stored_tokens" for home in homes)]


def hugging_face(shown: Iterable[str]) -> list[tuple[str, str]]:
    """What is shown of Hugging Face's cache: each place in a step's home, with the real path of what goes there.

    Where two have the same file, the later one is the one that the user's own programs would read.
    """
    real = [os.path.realpath(path) for path in shown]
    found = []
    for place, folder in _hugging_face_folders():
        root = os.path.realpath(folder)
        if any(within(root, path) for path in real):
            found.append((place, root))
        else:
            found += [(place + path.removeprefix(root), path) for path in real if within(path, root)]
    return [(place, path) for place, path in dict.fromkeys(found) if os.path.exists(path)]


def replaced_variables(shown: Iterable[str]) -> set[str]:
    """Those that would lead a step past its mirror, to the user's read-only cache."""
    sources = [source for _, source in hugging_face(shown)]
    replaced = set()
    for names in HUGGING_FACE_PARTS.values():
        for name in names:
            folder = _moved(name)
            if folder and any(within(source, os.path.realpath(folder)) for source in sources):
                replaced.add(name)
    return replaced


def mirror(place: str, source: str, hidden: Collection[str], depth: int = 0) -> dict[str, Node]:
    """`hidden` are real paths to leave out."""
    if any(within(source, path) for path in hidden):
        return {}
    names = _names_to_mirror(source, depth)
    if names is None:
        return {place: Link(source)}
    # Of several versions of a data set, `datasets` loads the one whose folder is the newest.
    tree: dict[str, Node] = {place: Folder(os.stat(source).st_mtime_ns)}
    for name in names:
        tree |= mirror(f"{place}/{name}", f"{source}/{name}", hidden, depth + 1)
    return tree


def holds_files(folder: Path) -> bool:
    """Whether anything was added to a mirror."""
    paths = (os.path.join(parent, name) for parent, _, names in os.walk(folder) for name in names)
    return not all(map(os.path.islink, paths))


def opened(links: Mapping[str, str], place: str) -> dict[str, str]:
    """The same links, but none at or above `place`: a link to a folder above gives way to one for each entry."""
    found = {path: target for path, target in links.items() if not within(path, place)}
    for above in reversed(Path(place).parents[:-1]):
        target = found.pop(str(above), "")
        if os.path.isdir(target):
            found |= {str(above / name): f"{target}/{name}" for name in os.listdir(target)}
    found.pop(place, None)
    return found


def _names_to_mirror(source: str, depth: int) -> list[str] | None:
    """None for what is to be linked whole."""
    if depth >= MAX_DEPTH or os.path.islink(source) or not os.path.isdir(source):
        return None
    if any(map(Path(source).match, UNPACKED)) or not os.access(source, os.R_OK | os.X_OK):
        return None
    names = [name for name in os.listdir(source) if not _is_lock(source, name)]
    # The top two levels are where locks are taken, so they must be writable however full they are.
    return names if depth < 2 or len(names) <= MAX_ENTRIES else None


def _is_lock(folder: str, name: str) -> bool:
    """A link of such a name is one of a model's own files, as `uv.lock` may be."""
    return name == ".locks" or (name.endswith(".lock") and "/snapshots/" not in folder)


def _hugging_face_folders() -> list[tuple[str, Path]]:
    folders = []
    for home in (Path.home() / HUGGING_FACE, hugging_face_home()):
        folders.append((HUGGING_FACE, home))
        # A part is often a link to a larger disk.
        parts = {place: home / os.path.relpath(place, HUGGING_FACE) for place in HUGGING_FACE_PARTS}
        folders += [(place, part) for place, part in parts.items() if part != home and part.is_symlink()]
    for place, names in HUGGING_FACE_PARTS.items():
        folders += [(place, folder) for folder in map(_moved, reversed(names)) if folder]
    return folders


def _moved(variable: str) -> Path | None:
    value = os.path.expanduser(os.path.expandvars(os.environ.get(variable, "")))
    return Path(value).absolute() if value else None
