"""The `weatherglass` command: parse, call, print."""

import gc
import io
import os
import sys
from importlib import import_module

import typer
from PIL import Image

from weatherglass.cli.common import INPUT_FAILED, WRONG_CALL, complain
from weatherglass.errors import WeatherglassError
from weatherglass.media.opening import MOST_PIXELS

# Each command, and the module here that has it under that name.
COMMANDS = {
    "demo": "demo",
    "estimate": "estimate",
    "restore": "pictures",
    "render": "pictures",
    "segment": "segment",
    "watch": "services",
    "serve": "services",
    "dataset": "dataset",
    "train": "training",
    "fit": "training",
    "study": "training",
    "pack": "training",
    "export": "training",
    "evaluate": "evaluate",
}


def _app(arguments: list[str]) -> typer.Typer:
    """With only the command that is called, as building them all takes longer than an estimate."""
    app = typer.Typer(
        help="Estimate, remove and render the weather in pictures.",
        callback=lambda: None,  # so that one command is still called by its name
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
    )
    for name in [word for word in arguments[:1] if word in COMMANDS] or COMMANDS:
        command = getattr(import_module(f"{__name__}.{COMMANDS[name]}"), name)
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:
            app.command()(command)
    return app


def main() -> None:
    Image.MAX_IMAGE_PIXELS = MOST_PIXELS  # Pillow's TIFF reader checks its own limit too
    if isinstance(sys.stdout, io.TextIOWrapper):  # a name may not fit the terminal's encoding
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app = _app(sys.argv[1:])
        plain = not {"--model", "--device", "--threads"} & {*sys.argv}
        if sys.argv[1:2] == ["estimate"] and plain and any(map(os.path.isfile, sys.argv[2:3])):
            import_module(f"{__name__}.estimate").default_estimator()
        gc.freeze()  # what is imported by now need not be searched again, as it would at the exit
        app(prog_name="weatherglass")
    except WeatherglassError as error:
        complain(str(error))
        sys.exit(WRONG_CALL)
    except OSError as error:
        complain(f"{error.filename}: {error.strerror}" if error.filename else str(error))
        sys.exit(INPUT_FAILED)
