"""Editable installs (`pip install -e`), which would import the user's folder instead of a step's copy."""

import ast
import os
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from assay.sandbox.files.toolchain import site_packages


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
    if table := re.search(r"^MAPPING\b.*?= *(\{.*\})$", finder, re.MULTILINE):
        with suppress(ValueError, SyntaxError):
            modules |= ast.literal_eval(table[1])
    suffixed = {
        name: f"{path}.py" if Path(f"{path}.py").is_file() else path for name, path in modules.items()
    }
    return [Install(path, name) for name, path in suffixed.items()]
