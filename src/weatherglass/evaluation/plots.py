"""Estimates as a chart."""

import io
from collections.abc import Mapping
from pathlib import Path

from matplotlib.figure import Figure

from weatherglass.inference.estimator import Report
from weatherglass.media.pictures import Picture, read
from weatherglass.media.pixels import shrink_to


def plot_reports(reports: Mapping[Path, Report], format: str) -> bytes:
    """One picture beside its conditions, or each condition's probability along many."""
    figure = Figure(figsize=(11, 4.5), layout="constrained")
    path, first = next(iter(reports.items()))
    names = list(first.conditions)
    if len(reports) == 1:
        photo, chance, amount = figure.subplots(1, 3, width_ratios=(2, 1, 1))
        photo.imshow(Picture(shrink_to(read(path).rgb, 1000)).to_image())
        photo.set_axis_off()
        figures = first.conditions.values()
        chance.barh(names, [condition.probability for condition in figures])
        errors = [condition.uncertainty for condition in figures]
        amount.barh(names, [condition.strength for condition in figures], xerr=errors, color="C1")
        chance.set(title="probability", xlim=(0, 1), ylim=(len(names), -1))
        amount.set(title="strength", xlim=(0, 1), ylim=(len(names), -1), yticks=[])
    else:
        axes = figure.subplots()
        grid = [
            [report.conditions[name].probability for report in reports.values()] for name in names
        ]
        extent = (0.5, len(reports) + 0.5, len(names) - 0.5, -0.5)
        cells = axes.imshow(grid, "Blues", aspect="auto", vmin=0, vmax=1, extent=extent)
        axes.set(xlabel="picture, in input order", yticks=range(len(names)), yticklabels=names)
        axes.locator_params("x", integer=True)
        figure.colorbar(cells, label="probability")
    return figure_bytes(figure, format)


def figure_bytes(figure: Figure, format: str) -> bytes:
    file = io.BytesIO()
    figure.savefig(file, format=format)
    return file.getvalue()
