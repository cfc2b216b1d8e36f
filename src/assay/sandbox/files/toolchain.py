"""Finding the user's interpreters and toolchains, so that they work inside a sandbox."""

import ast
import glob
import os
import re
import shlex
import shutil
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from assay.sandbox.access import SYSTEM, within
from assay.sandbox.files import caches

# These pass into every step. They choose a toolchain or tune it, and hold no secret.
VARIABLES = re.compile(
    r"LANG|LANGUAGE|LC_\w+|TZ|LD_LIBRARY_PATH|VIRTUAL_ENV|CONDA_PREFIX|PYENV_(ROOT|VERSION)|RUSTUP_TOOLCHAIN"
    r"|(JAVA|CUDA|RUSTUP)_HOME|GOROOT|(CUDA|HIP|ROCR)_VISIBLE_DEVICES|(OMP|MKL|OPENBLAS)_NUM_THREADS"
    r"|OPENBLAS_(CORETYPE|L2_SIZE)"
)
# Of those, these say where this machine keeps its programs, which an image keeps elsewhere.
OF_THIS_MACHINE = re.compile(r"LD_LIBRARY_PATH|VIRTUAL_ENV|CONDA_PREFIX|PYENV_\w+|RUSTUP_\w+|\w+_HOME|GOROOT")
# These pass into steps that have network: how this machine reaches it.
NETWORK_VARIABLES = re.compile(
    r"(?i:(https?|no|all)_proxy)|SSL_CERT_(FILE|DIR)|\w+_CA_BUNDLE|NODE_EXTRA_CA_CERTS|GIT_SSL_CAINFO"
    r"|(PIP|UV)_(\w*INDEX\w*|FIND_LINKS|CERT|NATIVE_TLS)|HF_ENDPOINT"
    r"|HF_HUB_(DISABLE_XET|\w+_TIMEOUT)|GO(PROXY|PRIVATE|NOPROXY|SUMDB|NOSUMDB)"
)
# Under the home folder: what toolchains keep apart from their programs,
HOME_TOOLS = (".rustup", ".local/lib", ".local/share/uv/python")
# and what stays hidden even inside a folder that is shown.
HOME_SECRETS = (
    *(".ssh", ".gnupg", ".aws", ".azure", ".kube", ".docker", ".netrc", ".git-credentials", ".pypirc"),
    *(".npmrc", ".claude", ".claude.json", ".codex", ".config/gh", ".config/gcloud", ".kaggle", ".ray"),
    *(".cargo/credentials", ".cargo/credentials.toml", ".local/share/keyrings"),
    *(".cache/huggingface/token", ".cache/huggingface/stored_tokens"),
)
INSTALLATION_SIGNS = ("pyvenv.cfg", "conda-meta", "versions", "installs", "Cellar")


class Install(NamedTuple):
    target: str
    module: str | None  # None where the target is a folder on the import path


def editable_installs(places: Iterable[str]) -> list[Install]:
    """Those of the Python installations among these places, whichever build tool wrote them."""
    found: list[Install] = []
    for site in site_packages(places):
        for paths in site.glob("*.pth"):
            lines = paths.read_text(errors="replace").splitlines()
            found += [Install(line.strip(), None) for line in lines if line.startswith("/")]
        for finder in (*site.glob("__editable__*_finder.py"), *site.glob("_editable_impl_*.py")):
            found += _mapped(finder.read_text(errors="replace"))
    real = (install._replace(target=os.path.realpath(install.target)) for install in found)
    return list(dict.fromkeys(real))


def _mapped(finder: str) -> list[Install]:
    """From the import hooks of setuptools and of the `editables` package."""
    modules = dict(re.findall(r"map_module\('([\w.]+)', '(.+?)(?:/__init__\.py)?'\)", finder))
    table = re.search(r"^MAPPING\b.*?= *(\{.*\})$", finder, re.MULTILINE)
    if table:
        with suppress(ValueError, SyntaxError):
            modules |= ast.literal_eval(table[1])
    suffixed = {
        name: f"{path}.py" if Path(f"{path}.py").is_file() else path for name, path in modules.items()
    }
    return [Install(path, name) for name, path in suffixed.items()]


def words(command: str) -> list[str]:
    """The words of a shell line, near enough to tell which files it names."""
    lexer = shlex.shlex(command, posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    try:
        return [part for word in lexer for part in word.split("=")]
    except ValueError:
        return command.split()


def variables(network: bool, in_image: bool = False) -> dict[str, str]:
    """The little that is left of the user's environment."""
    wanted = (VARIABLES, NETWORK_VARIABLES) if network else (VARIABLES,)
    names = [name for name in os.environ if any(kind.fullmatch(name) for kind in wanted)]
    return {name: os.environ[name] for name in names if not (in_image and OF_THIS_MACHINE.fullmatch(name))}


def secrets() -> set[str]:
    paths = [Path.home() / name for name in HOME_SECRETS]
    # Variables move these.
    paths += caches.hugging_face_tokens()
    paths += [caches.cargo_home() / name for name in ("credentials", "credentials.toml")]
    ray_token = os.environ.get("RAY_AUTH_TOKEN_PATH")
    if ray_token:
        paths.append(Path(ray_token))
    return {os.path.realpath(path) for path in paths}


def home_tools() -> dict[str, Path]:
    """What toolchains keep apart from their programs, by its place in a step's home."""
    return {name: Path.home() / name for name in HOME_TOOLS} | caches.module_caches()


def reach(commands: Iterable[str], path: str) -> set[str]:
    """What a step must read, beyond the system, to run these shell lines with this PATH."""
    folders = [folder for folder in path.split(os.pathsep) if os.path.isabs(folder) and os.path.isdir(folder)]
    found = {place for folder in folders for place in _installation(Path(folder))}
    found |= set(home_tools().values()) if path else set()
    for word in {"python", "python3", *(word for command in commands for word in words(command))}:
        if os.path.isabs(word) and os.path.isfile(word):
            found.update(_program(Path(word)))
        elif "/" not in word and (program := shutil.which(word, path=path)):
            found.update(_program(Path(program)))
    libraries = os.environ.get("LD_LIBRARY_PATH", "").split(os.pathsep)
    libraries += [os.environ.get(name, "") for name in ("JAVA_HOME", "CUDA_HOME", "RUSTUP_HOME", "GOROOT")]
    found |= {
        Path(place) for place in libraries if os.path.isabs(place) and not Path.home().is_relative_to(place)
    }
    real = {os.path.realpath(place) for place in found if os.path.exists(place)}
    system = (*SYSTEM, "/dev", "/proc", "/sys")
    return {place for place in real if not any(within(place, folder) for folder in system)}


def site_packages(places: Iterable[str]) -> list[Path]:
    """Where the Python installations among these places keep their packages."""
    patterns = ("lib/python3*/*-packages", "python3*/*-packages", "versions/*/lib/python3*/*-packages")
    roots = map(glob.escape, sorted({"/usr/local", *places}))
    return [Path(site) for root in roots for pattern in patterns for site in glob.glob(f"{root}/{pattern}")]


def _program(file: Path) -> Iterator[Path]:
    """A program, what it links to, and the interpreter that its first line names."""
    while file.is_symlink() and file.exists():
        yield from _installation(file.parent)
        file = Path(os.path.normpath(file.parent.resolve() / file.readlink()))
    yield file
    if "node_modules" in file.parts:
        yield Path(*file.parts[: file.parts.index("node_modules") + 1])
    if file.parent.name == "bin":
        yield from _installation(file.parent)
    if os.access(file, os.R_OK | os.X_OK) and file.is_file():
        with file.open("rb") as program:
            script = re.match(rb"#!\s*(/\S+/python[\d.]*)\s", program.read(512))
            if script:
                yield from _installation(Path(os.fsdecode(script[1])).parent)


def _installation(programs: Path) -> Iterator[Path]:
    """A folder of programs and the libraries beside it, but never a home folder or a project around it."""
    if Path.home().is_relative_to(programs):
        return
    yield programs
    prefix = programs.parent
    if programs.name not in ("bin", "shims") or prefix == Path.home() / ".local":
        return
    if Path.home().is_relative_to(prefix):
        return
    libraries = any(os.path.isdir(prefix / name) for name in ("lib", "lib64", "libexec"))
    installed = any(os.path.exists(prefix / sign) for sign in INSTALLATION_SIGNS)
    if installed or (libraries and not os.path.exists(prefix / ".git")):
        yield prefix
    if os.path.exists(prefix / "pyvenv.cfg") and os.path.exists(programs / "python"):
        base = (programs / "python").resolve().parent
        if base != programs.resolve():
            yield from _installation(base)
        if (programs / "python").is_symlink() and (link := (programs / "python").readlink()).is_absolute():
            yield link.parent
