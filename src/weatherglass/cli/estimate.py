"""`estimate`."""

import json
from dataclasses import astuple, fields
from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console
from rich.table import Table
from rich.text import Text

from weatherglass.cli.common import (
    DeviceOption,
    Failures,
    Json,
    ModelOption,
    Paths,
    Threads,
    each,
    needs_extra,
    printable,
    tell,
)
from weatherglass.errors import PictureError, WeatherglassError
from weatherglass.inference.estimator import Condition, Estimator, Report
from weatherglass.inference.model_file import DEFAULT
from weatherglass.media.files import find_inputs, spare, write_whole
from weatherglass.media.tables import csv_line

BAR_WIDTH = 20
SHOWN_FROM = 0.1  # probability; where there are several pictures, rows under it are left out
PLOT_FORMATS = ("png", "jpg", "svg", "pdf")


def estimate(
    paths: Paths,
    as_json: Json = False,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print CSV, one row a picture.")] = False,
    plot: Annotated[Path | None, typer.Option(help="Also draw a chart to this file.")] = None,
    model: ModelOption = DEFAULT,
    device: DeviceOption = "auto",
    threads: Threads = None,
) -> None:
    """Say which of 14 conditions each picture shows, how strongly, and how surely."""
    if as_json and as_csv:
        raise WeatherglassError("choose one of --json and --csv")
    inputs = list(find_inputs(paths))
    if plot:
        with needs_extra("eval"):
            from weatherglass.evaluation.plots import plot_reports
        if plot.suffix[1:].lower() not in PLOT_FORMATS:
            raise WeatherglassError(f"--plot writes {', '.join(PLOT_FORMATS)}, not {plot.name}")
        spare(plot, inputs)

    estimator = Estimator.load(model, device, threads)
    if as_csv:
        print(csv_line(csv_header(estimator.labels)))
    failures, plotted = Failures(as_json), {}
    for path, report in each(estimator.estimate, inputs, "Estimating"):
        if isinstance(report, PictureError):
            failures.add(path, report)
        elif plot:
            plotted[path] = report
        if as_csv:
            print(csv_line(csv_row(path, report, estimator.labels)))
        elif isinstance(report, Report) and as_json:
            print(json.dumps({"path": str(path), **report.to_dict()}), flush=True)
        elif isinstance(report, Report):
            print_table(str(path), report, brief=len(inputs) > 1)
    if len(inputs) > 1:
        tell(f"{len(inputs) - failures.count} estimated, {failures.count} failed")
    if plot and plotted:
        write_whole(plot, plot_reports(plotted, plot.suffix[1:].lower()))
    failures.exit()


def csv_header(labels: list[str]) -> list[str]:
    figures = [f"{label}_{field.name}" for label in labels for field in fields(Condition)]
    return ["path", "present", "error", *figures]


def csv_row(path: Path, report: Report | PictureError, labels: list[str]) -> list[object]:
    if isinstance(report, PictureError):
        return [str(path), "", str(report), *[""] * (len(labels) * len(fields(Condition)))]
    figures = [figure for label in labels for figure in astuple(report.conditions[label])]
    return [str(path), " ".join(report.present), "", *figures]


def print_table(title: str, report: Report, brief: bool) -> None:
    console = Console(highlight=False)
    full, empty = "#." if console.options.ascii_only else "█·"
    table = Table("condition", "probability", "strength", box=None)
    for name, condition in sorted(report.conditions.items(), key=lambda c: -c[1].probability):
        if condition.probability >= SHOWN_FROM or not brief:
            filled = round(condition.probability * BAR_WIDTH)
            table.add_row(
                name,
                f"{full * filled:{empty}<{BAR_WIDTH}} {condition.probability:4.0%}",
                f"{condition.strength:.2f} +/- {condition.uncertainty:.2f}",
                style="cyan" if name in report.present else "dim",
            )
    summary = ", ".join(report.present) or "no weather seen"
    console.print(Text(f"{printable(title)}: {summary}", "bold"), soft_wrap=True)
    if table.row_count:
        console.print(table)
    console.print()
