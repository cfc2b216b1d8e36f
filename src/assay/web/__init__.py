"""`assay view`: any job's report, live, with the pages and decisions that need a server."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from assay import jobs
from assay.errors import BadInput
from assay.pages.serving import serving
from assay.web import audits, loops
from assay.web.site import FormFields, ViewerSite


@contextmanager
def viewing(folder: Path, port: int = 0) -> Iterator[str]:
    """Gives the address. The job need not have begun."""
    kind = jobs.kind_of(folder)
    jobs.reporter(kind)  # loads its chart library before the first request
    site = ViewerSite(folder, kind)
    site.page("", lambda folder, _: jobs.page(folder), "Result")
    site.file("live.js", __name__, "live.js")
    site.action("tell", _tell)
    site.action("stop", _stop)
    if kind == "loop":
        loops.add_to(site)
    if kind == "audit":
        audits.add_to(site)
    with serving(site.routes, port) as address:
        yield address


def _tell(folder: Path, fields: FormFields) -> str:
    jobs.tell(folder, fields.text("message"))
    return "The agent will be told."


def _stop(folder: Path, fields: FormFields) -> str:
    if not fields.text("sure"):
        raise BadInput("tick the box to stop it")
    if not jobs.ask_to_stop(folder):
        return "Nothing is running."
    return f"It was asked to stop at {time.strftime('%H:%M')}, and first finishes what is under way."
