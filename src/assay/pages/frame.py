"""Drawing a page: one self-contained file, in which all text is escaped."""

import functools
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple

import jinja2

from assay.pages.diffs import highlighted
from assay.pages.terminal import as_shown
from assay.text import words
from assay.text.transcript import read_transcript


class Viewer(NamedTuple):
    """What a page of the viewer has that a saved one lacks."""

    pulse: str  # when it changes, the page is drawn again
    name: str  # of the job
    pages: dict[str, str]  # the path of each, by its label
    here: str
    said: str  # of what the reader has just done
    is_running: bool
    can_tell: bool


_live: ContextVar[Viewer | None] = ContextVar("live", default=None)


@contextmanager
def live(viewer: Viewer) -> Iterator[None]:
    """Pages drawn inside are the viewer's, with links and forms."""
    earlier = _live.set(viewer)
    try:
        yield
    finally:
        _live.reset(earlier)


def is_live() -> bool:
    return bool(_live.get())


def render(package: str, template: str, **values: object) -> str:
    """A template of `package`, which extends `page.html`."""
    return _templates(package).get_template(template).render(values, live=_live.get())


@functools.cache
def _templates(package: str) -> jinja2.Environment:
    loader = jinja2.ChoiceLoader(
        [jinja2.PackageLoader(package, "."), jinja2.PackageLoader("assay.pages", ".")]
    )
    templates = jinja2.Environment(
        loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True, undefined=jinja2.StrictUndefined
    )
    templates.filters |= {
        name: getattr(words, name) for name in ("number", "signed", "printable", "duration")
    }
    templates.filters |= {each.__name__: each for each in (as_shown, highlighted, read_transcript)}
    return templates
