"""The figures that the benchmarks' authors published, each under its protocol."""

import tomllib
from importlib.resources import files
from typing import Any

from assay.bench.benchmark import open_benchmark


def published(name: str | None = None) -> list[dict[str, Any]]:
    wanted = name and open_benchmark(name).name
    groups = tomllib.loads(files("assay.bench").joinpath("published.toml").read_text())["protocols"]
    chosen = (
        (group, open_benchmark(group["benchmark"]))
        for group in groups
        if wanted in (None, group["benchmark"])
    )
    return [group | {"code": benchmark.code, "credit": benchmark.credit} for group, benchmark in chosen]
