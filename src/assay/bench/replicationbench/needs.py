"""The packages, data and GPU that a paper's file asks for."""

import shlex
from pathlib import PurePosixPath
from typing import Any

from assay.bench.benchmark import Dataset, Needs
from assay.bench.replicationbench.paper import PaperEntry

# Published papers list these, but they are a system library and parts of other packages. Pip must not look for them.
NOT_PACKAGES = ("mpi", "mpl_toolkits", "lalsimulation")
ONLINE = ("wget", "huggingface", "api")


def needs_of(entry: PaperEntry) -> Needs:
    requirements = entry.execution_requirements if isinstance(entry.execution_requirements, dict) else {}
    unwanted = (*NOT_PACKAGES, *(entry.blacklist_packages or ()))
    packages = [name for name in _texts(requirements.get("dependencies")) if name not in unwanted]
    setup = ""
    if packages:
        names = shlex.join(dict.fromkeys(packages))
        setup = f"python3 -m venv .venv && .venv/bin/python -m pip install --quiet --no-cache-dir -- {names}"
    listed = entry.dataset if isinstance(entry.dataset, list) else [entry.dataset]
    datasets = [
        _dataset(each) for each in listed if isinstance(each, dict) and each.get("kind") in (*ONLINE, "local")
    ]
    return Needs(setup=setup, datasets=datasets, gpu=requirements.get("needs_gpu") is True)


def _dataset(entry: dict[str, Any]) -> Dataset:
    paths = [PurePosixPath(path) for path in _texts(entry.get("data_path"))]
    files = [path.name for path in paths if path.suffix]  # the others are folders
    return Dataset(str(entry.get("dataset_name") or "of the paper"), entry["kind"] in ONLINE, files)


def _texts(value: object) -> list[str]:
    values = value if isinstance(value, list) else [value]
    return [each for each in values if isinstance(each, str) and each]
