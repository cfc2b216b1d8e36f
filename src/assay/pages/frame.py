"""Drawing a page: one self-contained file, in which all text is escaped."""

import functools
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import jinja2

from assay.text import words

_live = ContextVar("live", default="")


@contextmanager
def live(pulse: str) -> Iterator[None]:
    """Pages drawn inside are the viewer's: they are drawn again when `pulse` changes, and have links and forms."""
    earlier = _live.set(pulse)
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
    return templates
