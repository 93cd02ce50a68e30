"""The papers' experiments. A recipe's task chooses the paper, and its other settings the scale."""

from collections.abc import Callable, Iterator, Sequence

from weatherglass.errors import WeatherglassError, unknown_name
from weatherglass.evaluation.plots import figure_bytes
from weatherglass.media.files import write_whole
from weatherglass.training.studies import meformer, rsformer, segmentation
from weatherglass.training.studies.bench import Bench, Lacking
from weatherglass.training.studies.table import Table

__all__ = ["Bench", "make_tables"]

STUDIES: dict[str, dict[str, Callable[[Bench], Table]]] = {
    "estimator": meformer.TABLES,
    "cleaner": rsformer.TABLES,
    "segmenter": segmentation.TABLES,
}


def make_tables(bench: Bench, only: Sequence[str] = ()) -> Iterator[str]:
    """Write each table and its plot, and yield its Markdown."""
    if not (tables := STUDIES.get(bench.recipe.task)):
        raise WeatherglassError(f"neither paper has a {bench.recipe.task} to study")
    for name in set(only) - tables.keys():
        raise unknown_name("table", name, tables)
    for name in only or tables:
        try:
            table = tables[name](bench)
        except Lacking as lack:
            if only:
                raise
            bench.tell(f"left out the table {name}: {lack}")
            continue
        write_whole(bench.folder / f"{name}.png", figure_bytes(table.plot(), "png"))
        write_whole(bench.folder / f"{name}.md", f"{table.markdown()}\n![]({name}.png)\n".encode())
        yield table.markdown()
