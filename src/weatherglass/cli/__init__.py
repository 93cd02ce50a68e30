"""The `weatherglass` command: parse, call, print."""

import io
import sys

import typer
from PIL import Image

from weatherglass.cli import dataset, demo, estimate, evaluate, pictures, services, training
from weatherglass.cli.common import INPUT_FAILED, WRONG_CALL, complain
from weatherglass.errors import WeatherglassError
from weatherglass.media.opening import MOST_PIXELS

app = typer.Typer(
    help="Estimate, remove and render the weather in pictures.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (
    demo.demo,
    estimate.estimate,
    pictures.restore,
    pictures.render,
    services.watch,
    services.serve,
    dataset.dataset,
    training.train,
    training.fit,
    training.pack,
    training.export,
):
    app.command()(command)
app.add_typer(evaluate.app, name="evaluate")


def main() -> None:
    Image.MAX_IMAGE_PIXELS = MOST_PIXELS  # Pillow's TIFF reader checks its own limit too
    if isinstance(sys.stdout, io.TextIOWrapper):  # a name may not fit the terminal's encoding
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="weatherglass")
    except WeatherglassError as error:
        complain(str(error))
        sys.exit(WRONG_CALL)
    except OSError as error:
        complain(f"{error.filename}: {error.strerror}" if error.filename else str(error))
        sys.exit(INPUT_FAILED)
