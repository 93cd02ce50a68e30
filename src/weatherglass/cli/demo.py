"""`demo`."""

from pathlib import Path
from typing import Annotated

import typer

from weatherglass import api
from weatherglass.cli.common import DeviceOption, Overwrite, Threads, printable, tell
from weatherglass.cli.estimate import print_table
from weatherglass.inference.estimator import Estimator
from weatherglass.inference.restorer import Restorer
from weatherglass.media.encoding import encode
from weatherglass.media.files import write_whole
from weatherglass.media.pictures import Picture, read
from weatherglass.media.sheets import side_by_side

SCENE = Path(__file__).with_name("demo-scene.jpg")  # SpaceX's DSCOVR launch, in the public domain
WEATHER = {"rain": 0.8, "foggy": 0.3}


def demo(
    out: Annotated[Path, typer.Option("--out", "-o", help="A folder.")] = Path("weatherglass-demo"),
    overwrite: Overwrite = False,
    device: DeviceOption = "auto",
    threads: Threads = None,
) -> None:
    """Render weather over a bundled photo, estimate it, remove it, and write the pictures."""
    stormy = Picture(api.render(read(SCENE).rgb, WEATHER, seed=1))
    title = "Rendered " + ",".join(f"{name}={strength}" for name, strength in WEATHER.items())
    report = Estimator.load(device=device, threads=threads).estimate(stormy.rgb)
    print_table(f"{title}. Estimated", report, brief=False)
    result = Restorer.load(device=device, threads=threads).restore_picture(stormy)
    print(f"Removed: {', '.join(result.removed) or 'nothing'}")

    sheet = Picture(side_by_side({"before": stormy.rgb, "after": result.picture.rgb}))
    for name, picture in {"before": stormy, "after": result.picture, "before-after": sheet}.items():
        path = out / f"{name}.png"
        if path.exists() and not overwrite:
            tell(f"skipped {path}: it exists (--overwrite replaces it)")
        else:
            write_whole(path, encode(picture, "PNG"))
            print(printable(f"Wrote {path}"))
    tell("Now try your own: weatherglass restore photo.jpg -o clean.jpg")
