"""`evaluate restore` and `evaluate estimate`."""

import json
from collections.abc import Mapping
from pathlib import Path
from statistics import fmean
from typing import Annotated

import typer

from weatherglass.cli.common import DeviceOption, Failures, ModelOption, Threads, each, needs_extra
from weatherglass.cli.estimate import csv_header, csv_row
from weatherglass.errors import PictureError, WeatherglassError
from weatherglass.inference.estimator import Estimator, Report
from weatherglass.inference.model_file import DEFAULT
from weatherglass.inference.restorer import Restorer
from weatherglass.media.encoding import encode
from weatherglass.media.files import write_whole
from weatherglass.media.pictures import Picture, read
from weatherglass.media.sheets import side_by_side
from weatherglass.media.tables import csv_file

app = typer.Typer(help="Score a model against the truth.", no_args_is_help=True)

Json = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
ReportFolder = Annotated[Path | None, typer.Option(help="Write each picture's result here.")]


@app.command()
def restore(
    data: Annotated[Path, typer.Argument(help="A folder that holds input/ and target/.")],
    results: Annotated[
        Path | None, typer.Option(help="Score these pictures; run no model.")
    ] = None,
    model: ModelOption = DEFAULT,
    as_json: Json = False,
    report: ReportFolder = None,
    device: DeviceOption = "auto",
    threads: Threads = None,
) -> None:
    """PSNR and SSIM, on RGB and on Y."""
    with needs_extra("eval"):
        from weatherglass.evaluation import restoration

    input_folder, target_folder = restoration.pair_folders(data)
    inputs, targets = (
        restoration.by_stem(results or input_folder),
        restoration.by_stem(target_folder),
    )
    if not inputs.keys() & targets.keys():
        raise WeatherglassError(
            f"no picture in {results or input_folder} has a namesake in {target_folder}"
        )
    restorer = None if results else Restorer.load(model, device, threads)

    def work(stem: str) -> dict[str, float]:
        if stem not in inputs or stem not in targets:
            raise PictureError(f"unpaired: it has no {'target' if stem in inputs else 'input'}")
        given = read(inputs[stem]).rgb
        try:
            truth = read(targets[stem]).rgb
        except PictureError as error:
            raise PictureError(f"its target: {error}") from error
        result = restorer.restore(given) if restorer else given
        figures = restoration.score(result, truth)
        if report:
            panels = ({"input": given} if restorer else {}) | {"result": result, "target": truth}
            write_whole(
                report / f"{stem}.compare.png", encode(Picture(side_by_side(panels)), "PNG")
            )
        return figures

    files, failures, scores = targets | inputs, Failures(), {}
    for stem, figures in each(work, sorted(files), "Scoring"):
        if isinstance(figures, PictureError):
            failures.add(files[stem], figures)
        else:
            scores[stem] = figures
    if scores:
        names = list(next(iter(scores.values())))
        if report:
            rows = [[stem, *figures.values()] for stem, figures in scores.items()]
            write_whole(report / "scores.csv", csv_file([["name", *names], *rows]))
        means = {name: fmean(figures[name] for figures in scores.values()) for name in names}
        _print({**means, "count": len(scores)}, as_json)
    failures.exit()


@app.command()
def estimate(
    data: Annotated[Path, typer.Argument(help="A CSV of labels, or a folder with labels.csv.")],
    model: ModelOption = DEFAULT,
    as_json: Json = False,
    report: ReportFolder = None,
    device: DeviceOption = "auto",
    threads: Threads = None,
) -> None:
    """The MeFormer paper's measures, and mean average precision."""
    with needs_extra("eval"):
        from weatherglass.evaluation import estimation
        from weatherglass.evaluation.labels import read_labels

    labels = read_labels(data / "labels.csv" if data.is_dir() else data)
    estimator = Estimator.load(model, device, threads)
    outcomes = dict(each(estimator.estimate, labels.paths, "Scoring"))
    failures = Failures()
    for path, outcome in outcomes.items():
        if isinstance(outcome, PictureError):
            failures.add(path, outcome)
    if reports := [outcome for outcome in outcomes.values() if isinstance(outcome, Report)]:
        truth = labels.values[[isinstance(outcome, Report) for outcome in outcomes.values()]]
        figures = estimation.score(reports, list(labels.columns.values()), truth)
        if report:
            rows = [csv_row(path, outcome, estimator.labels) for path, outcome in outcomes.items()]
            write_whole(report / "estimates.csv", csv_file([csv_header(estimator.labels), *rows]))
        _print({**figures, "count": len(reports)}, as_json)
    failures.exit()


def _print(figures: Mapping[str, float | None], as_json: bool) -> None:
    rounded = {name: None if value is None else round(value, 5) for name, value in figures.items()}
    lines = [f"{name:8}{'-' if value is None else value}" for name, value in rounded.items()]
    print(json.dumps(rounded) if as_json else "\n".join(lines))
