"""`train`, `pack` and `export`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from weatherglass.cli.common import DeviceOption, Threads, needs_extra, progress_bar, spare, tell

Overrides = Annotated[
    list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Change a recipe's setting.")
]


def train(
    recipe: Annotated[Path, typer.Argument(help="A TOML recipe.")],
    out: Annotated[Path, typer.Option("--out", "-o", help="The run's folder.")],
    overrides: Overrides = None,
    device: DeviceOption = "auto",
    threads: Threads = None,
) -> None:
    """Train a network. The same command resumes a stopped run."""
    with needs_extra("train"):
        from weatherglass.training import loop
        from weatherglass.training.recipe import read_recipe
        from weatherglass.training.run_folder import Standing

    settings = read_recipe(recipe, overrides or ())
    bar = progress_bar(counted=False)
    row = bar.add_task("Training", total=1)

    def watch(standing: Standing, done: float) -> None:
        bar.start()
        bar.update(row, completed=done, description=f"Step {standing.step}")
        if standing.history[-1]["step"] == standing.step:
            tell(", ".join(f"{name} {value:.5g}" for name, value in standing.history[-1].items()))

    try:
        best = loop.train(settings, out, device, watch, threads).best
    finally:
        bar.stop()
    print(json.dumps({name: value for name, value in best.items() if value == value}))
    tell(f"Step {best['step']} was the best. Next: weatherglass export {out} -o MODEL.onnx")


def pack(
    recipes: Annotated[list[Path], typer.Argument(help="TOML recipes.")],
    out: Annotated[Path, typer.Option("--out", "-o", help="The file to write.")],
    megabytes: Annotated[float, typer.Option(min=0, help="The pictures' share of it.")] = 25,
    overrides: Overrides = None,
) -> None:
    """Put pictures, labels and starting weights in one file, to train with no network."""
    with needs_extra("train"):
        from weatherglass.training.pack import write_pack
        from weatherglass.training.recipe import read_recipe

    settings = [read_recipe(recipe, overrides or ()) for recipe in recipes]
    spare(out, [*recipes, *(Path(p) for s in settings for p in (s.data, s.start_from))])
    count, total, quality = write_pack(settings, out, megabytes)
    tell(f"{count} of {total} pictures at quality {quality}: {out.stat().st_size / 1e6:.1f} MB.")
    tell(f"Train on it with --set data={out}")


def export(
    runs: Annotated[list[Path], typer.Argument(metavar="RUN...", help="Runs or model files.")],
    out: Annotated[Path, typer.Option("--out", "-o", help="The ONNX file to write.")],
) -> None:
    """Write a run's best weights as an ONNX model, checked against the trained network."""
    with needs_extra("train"):
        from weatherglass.training import export as exporting

    spare(out, [*runs, *(file for run in runs for file in run.glob("*.safetensors"))])
    borrowed, difference = exporting.export(runs, out)
    for part in borrowed:
        tell(f"The {part} is the shipped model's.")
    tell(f"Wrote {out}: within {difference:.1g} of PyTorch at {len(exporting.SIZES)} sizes.")
