"""What the viewer has for a loop, beyond its report."""

import json
from pathlib import Path

from assay.web.site import FormFields, ViewerSite


def add_to(site: ViewerSite) -> None:
    from assay.loop.report import tries

    def try_page(folder: Path, fields: FormFields) -> str:
        return tries.try_page(folder, fields.number("n"))

    def compare_page(folder: Path, fields: FormFields) -> str:
        flags = bool(fields.text("whole")), bool(fields.text("trimmed"))
        return tries.compare_page(folder, fields.number("a"), fields.number("b"), *flags)

    def diff_text(folder: Path, fields: FormFields) -> str:
        return tries.diff_text(folder, fields.number("a"), fields.number("b"), bool(fields.text("trimmed")))

    def rows(folder: Path, _: FormFields) -> str:
        return json.dumps(tries.tries_table(folder), separators=(",", ":"))

    site.page("tries", lambda *_: tries.tries_page(), "Tries")
    site.page("best", lambda folder, _: tries.try_page(folder, None), "Best")
    site.page("try", try_page)
    site.page("compare", compare_page)
    site.page("diff.txt", diff_text, content_type="text/plain")
    site.page("tries.json", rows, content_type="application/json")
    site.file("explore.js", __package__, "explore.js")
    site.file("chart.js", "plotly", "package_data/plotly.min.js")
    site.file("table.js", "itables", "html/dt_bundle.js")
    site.file("table.css", "itables", "html/dt_bundle.css")
