"""CSV that is safe to open in a spreadsheet."""

import csv
import io
from collections.abc import Iterable


def csv_line(cells: Iterable[object]) -> str:
    """Text that a spreadsheet would run as a formula gets an apostrophe before it."""
    line = io.StringIO()
    csv.writer(line).writerow(
        f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(tuple("=+-@")) else cell
        for cell in cells
    )
    return line.getvalue().removesuffix("\r\n")


def csv_file(rows: Iterable[Iterable[object]]) -> bytes:
    return "".join(f"{csv_line(row)}\n" for row in rows).encode(errors="backslashreplace")
