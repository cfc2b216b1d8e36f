"""Drawing a page: one self-contained file, in which all text is escaped."""

import jinja2

from assay.pages import words


def render(package: str, template: str, **values: object) -> str:
    """A template of `package`, which extends `page.html`."""
    loader = jinja2.ChoiceLoader(
        [jinja2.PackageLoader(package, "."), jinja2.PackageLoader("assay.pages", ".")]
    )
    templates = jinja2.Environment(
        loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True, undefined=jinja2.StrictUndefined
    )
    templates.filters |= {
        name: getattr(words, name) for name in ("number", "signed", "printable", "duration")
    }
    return templates.get_template(template).render(values)
