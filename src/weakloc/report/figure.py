"""Draws a figure of any kind in the one style, and saves it as PNG and PDF."""

import textwrap

import matplotlib as mpl

from weakloc.atomic import atomic_path
from weakloc.plan import layout
from weakloc.plan.jobs import FigureJob
from weakloc.plan.plugins import FIGURES
from weakloc.report.style import STYLE


def build(job: FigureJob) -> None:
    with mpl.rc_context(STYLE):
        figure = FIGURES.load(job.kind).draw(job.rows, FIGURES.options(job.kind).parse(job.options))
        data = "; ".join(dict.fromkeys(row.data for row in job.rows))
        figure.suptitle(
            textwrap.fill(f"{data} ({job.scale} scale)", round(15 * figure.get_figwidth())), fontsize="medium"
        )
        layout.clear_stamps(job.output.parent)
        for product in job.products():
            undated = {"CreationDate": None} if product.suffix == ".pdf" else None
            with atomic_path(product) as path:
                figure.savefig(path, format=product.suffix[1:], metadata=undated)
    layout.put_stamp(job.output)
