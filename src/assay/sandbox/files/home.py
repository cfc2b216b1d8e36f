"""A step's home folder: empty, but for what leads to toolchains, caches, `sandbox.read` and what a set-up made."""

from collections.abc import Collection, Iterable
from pathlib import Path

from assay.sandbox.files import caches, toolchain
from assay.sandbox.files.caches import CRATES, CRATES_FROM_GIT, GO_MODULES, HUGGING_FACE, MODULE_CACHES
from assay.sandbox.files.workspace import Link, Node

# These stay writable, with links inside them.
OPEN_FOLDERS = (".cache", ".config", ".local", ".local/share", ".cargo", "go", "go/pkg")
# Tools must write to these, and can do without what a set-up left there.
NOT_KEPT = (".cache/go-build", "go/pkg/sumdb", ".cargo/.global-cache", ".cargo/.package-cache*")


def home_tree(
    made: Path | None,
    shown: Collection[str],
    hidden: Iterable[str] = (),
    setting_up: bool = False,
    in_image: bool = False,
) -> dict[str, Node]:
    """The `home` of a workspace. `made` is the workspace of the set-up, and `hidden` lists real paths."""
    links = _links(made, shown, {} if in_image else toolchain.home_tools())
    mirrored = caches.hugging_face(shown)
    mirrored += [(HUGGING_FACE, str(path)) for path in made_at_home(made) if path.match(HUGGING_FACE)]
    if mirrored:
        links = caches.opened(links, HUGGING_FACE)
    if setting_up:  # it must be able to download more
        mirrored += [(place, links.pop(place)) for place in (CRATES, CRATES_FROM_GIT) if place in links]
        links.pop(GO_MODULES, None)
    tree: dict[str, Node] = {path: Link(target) for path, target in links.items()}
    left_out = {*hidden, *(toolchain.secrets() - {*shown})}
    for place, source in mirrored:
        tree |= caches.mirror(place, source, left_out)
    return {f"home/{path}": node for path, node in tree.items()}


def made_at_home(made: Path | None) -> list[Path]:
    """What a set-up left in its home for later steps to read."""
    if made is None:
        return []
    home = made.resolve() / "home"
    folders = [home / name for name in ("", *OPEN_FOLDERS)]
    unwanted = {*folders, *(path for pattern in NOT_KEPT for path in home.glob(pattern))}
    unwanted |= {home / place for place in MODULE_CACHES if not caches.holds_files(home / place)}
    # No link of a step's making opens anything.
    own = [folder for folder in folders if folder.is_dir() and folder.resolve() == folder]
    found = (path for folder in own for path in folder.iterdir())
    return [path for path in found if path not in unwanted and not path.is_symlink()]


def _links(made: Path | None, shown: Iterable[str], tools: dict[str, Path]) -> dict[str, str]:
    home = Path.home()
    links = {place: str(path.resolve()) for place, path in tools.items() if path.exists()}
    if made:
        links |= {str(path.relative_to(made.resolve() / "home")): str(path) for path in made_at_home(made)}
    for path in map(Path, shown):
        if home in path.parents and path.exists():
            links[str(path.relative_to(home))] = str(path.resolve())
    return {path: target for path, target in links.items() if not links.keys() & map(str, Path(path).parents)}
