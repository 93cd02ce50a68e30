"""`estimate`."""

import json
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import astuple, fields
from functools import cache
from pathlib import Path
from typing import Annotated

import typer

from weatherglass.cli.batch import each, report_progress
from weatherglass.cli.common import (
    DeviceOption,
    Failures,
    Json,
    ModelOption,
    Paths,
    Threads,
    printable,
    tell,
)
from weatherglass.errors import PictureError, WeatherglassError, needs_extra
from weatherglass.inference.estimator import Condition, Estimator, Report
from weatherglass.inference.model_file import DEFAULT
from weatherglass.media.files import find_inputs, spare, write_whole
from weatherglass.media.suffixes import is_video
from weatherglass.media.tables import csv_line

BAR_WIDTH = 20
SHOWN_FROM = 0.1  # probability; where there are several pictures, rows under it are left out
PLOT_FORMATS = ("png", "jpg", "svg", "pdf")


@cache
def default_estimator() -> Future[Estimator]:
    """It loads on a thread, which `main` starts before parsing, as the two take equally long."""
    return ThreadPoolExecutor(1).submit(Estimator.load)


def estimate(
    paths: Paths,
    as_json: Json = False,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print CSV, one row a picture.")] = False,
    plot: Annotated[Path | None, typer.Option(help="Also draw a chart to this file.")] = None,
    every: Annotated[float, typer.Option(min=0, help="Seconds between a video's estimates.")] = 1,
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

    is_default = (model, device, threads) == (DEFAULT, "auto", None)
    estimator = (
        default_estimator().result() if is_default else Estimator.load(model, device, threads)
    )
    timed = any(map(is_video, inputs))

    def work(path: Path) -> Sequence[tuple[float | None, Report]]:
        if not is_video(path):
            return [(None, estimator(path))]
        with needs_extra("video", PictureError):
            from weatherglass.video import verbs
        return verbs.estimate(path, estimator, every, report_progress)

    def show(path: Path, time: float | None, report: Report | PictureError) -> None:
        if as_csv:
            print(csv_line(csv_row(path, report, estimator.labels) + [time] * timed))
        elif isinstance(report, Report) and as_json:
            when = {} if time is None else {"time": time}
            print(json.dumps({"path": str(path), **when, **report.to_dict()}), flush=True)
        elif isinstance(report, Report) and time is not None:
            print(printable(f"{path} at {time:.1f} s: {_summary(report)}"))
        elif isinstance(report, Report):
            print_table(str(path), report, brief=len(inputs) > 1)

    if as_csv:
        print(csv_line(csv_header(estimator.labels) + ["time"] * timed))
    failures, plotted = Failures(as_json), []
    for path, timeline in each(work, inputs, "Estimating", slow=timed):
        if isinstance(timeline, PictureError):
            failures.add(path, timeline)
            show(path, None, timeline)
            continue
        for time, report in timeline:
            show(path, time, report)
            if plot:
                plotted.append((path, time, report))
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


def _summary(report: Report) -> str:
    return ", ".join(report.present) or "no weather seen"


def print_table(title: str, report: Report, brief: bool) -> None:
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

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
    console.print(Text(f"{printable(title)}: {_summary(report)}", "bold"), soft_wrap=True)
    if table.row_count:
        console.print(table)
    console.print()
