"""Fills a template. Everything that goes into one is escaped."""

from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from weakloc.atomic import write_text
from weakloc.plan import layout
from weakloc.plan.fields import Scale
from weakloc.report.formats import SCALE_NOTES


def write_page(stamp: Path, template: str, scale: Scale, **values: Any) -> None:
    """As index.html beside the stamp."""
    templates = Environment(
        loader=PackageLoader("weakloc.report.page"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    page = templates.get_template(template).render(scale=scale, scale_note=SCALE_NOTES[scale], **values)
    layout.clear_stamps(stamp.parent)
    write_text(stamp.with_name("index.html"), page)
    layout.put_stamp(stamp)
