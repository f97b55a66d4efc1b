"""Box accuracy against the threshold. A dot marks the threshold that the table uses."""

import numpy as np
from matplotlib.figure import Figure

from weakloc.errors import WeaklocError
from weakloc.metrics.protocols import THRESHOLDS
from weakloc.metrics.scores import Scores
from weakloc.plan.jobs import TableRow
from weakloc.plan.strict import Strict
from weakloc.report import style


def draw(rows: list[TableRow], options: Strict) -> Figure:
    loaded = {
        data: [(row, [Scores.load(path) for path in row.scores]) for row in group]
        for data, group in style.by_dataset(rows).items()
    }
    boxed = {data: runs for data, runs in loaded.items() if "levels_passed" in runs[0][1][0].outcomes}
    if not boxed:
        raise WeaklocError("a figure of thresholds needs a dataset with boxes")
    figure = Figure(figsize=(6.5, 3.2 * len(boxed)))
    for axes, (data, runs) in zip(figure.subplots(len(boxed), squeeze=False).flat, boxed.items(), strict=True):
        for row, seeds in runs:
            curve = np.mean([scores.box_accuracy() for scores in seeds], 0)
            (line,) = axes.plot(THRESHOLDS, curve, linewidth=1.2, label=style.row_name(row))
            used = np.mean([scores.header["threshold"] for scores in seeds])
            axes.scatter(used, np.interp(used, THRESHOLDS, curve), 16, line.get_color(), zorder=3)
        axes.scatter([], [], 16, "grey", label="threshold used")
        axes.set(xlabel="Threshold", ylabel="Largest box has IoU ≥ 0.5 (%)", xlim=(0, 1), ylim=(0, 100))
        axes.set_title(data if len(boxed) > 1 else "")
        axes.legend(loc="upper left", bbox_to_anchor=(1, 1), fontsize=7)
    return figure
