"""A table of copies or of tracks in arrays, under the headings that its file would have."""

from collections.abc import Iterator
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _tetrace
from ._arguments import NUMBER_KINDS, as_array, check_count, packed, texts, wrong_shape
from ._errors import UsageError

# The keys of a scatter that name tables, and the most rows that each may have.
MAX_ROWS = {"table": 2**24, "tracks": 2**27}


def _headings(table: Any) -> list[str]:
    """Those of a dict, of a structured array or of a data frame."""
    if isinstance(table, np.ndarray) and table.dtype.names is not None:
        return list(table.dtype.names)
    if not hasattr(table, "keys"):
        raise UsageError(f"a table must be a path or a dict of columns, and not {type(table).__name__}")
    return list(table.keys())


def _columns(heading: str, array: NDArray[Any]) -> Iterator[tuple[str, NDArray[Any]]]:
    """Vectors become a column for each component, such as `position.x` or `tint.r`."""
    if array.ndim < 2:
        yield heading, array
        return
    if array.shape[1:] not in ((3,), (4,)):
        raise wrong_shape(array, f"the column `{heading}`", "(rows,), (rows, 3) or (rows, 4)")
    is_color = str(heading).lower().startswith(("tint", "variety"))
    for component, column in zip("rgba" if is_color else "xyzw", array.T, strict=False):
        yield f"{heading}.{component}", column


def _holds_only_numbers(column: NDArray[Any]) -> bool:
    return column.dtype.kind == "O" and all(isinstance(cell, Real) for cell in column)


def _native_column(heading: str, column: NDArray[Any], rows: int) -> tuple[str, bool, NDArray[Any]]:
    """Its heading, whether it is text, and its numbers or else a row of code points for each cell."""
    if column.ndim == 0:
        column = np.broadcast_to(column, rows)
    if column.dtype.kind in NUMBER_KINDS or _holds_only_numbers(column):
        return str(heading), False, packed(column, np.float64)
    column = texts(column, f"the column `{heading}`")
    width = max(1, column.itemsize // np.dtype("U1").itemsize)
    return str(heading), True, np.array(column, f"U{width}", order="C").view(np.uint32).reshape(-1, width)


def add_table(job: _tetrace.Job, name: str, table: Any, max_rows: int) -> None:
    """Copies a table into a job, in place of the file with this name."""
    arrays = [(heading, as_array(table[heading], f"the column `{heading}`")) for heading in _headings(table)]
    columns = [column for heading, array in arrays for column in _columns(heading, array)]
    rows = max((len(column) for _, column in columns if column.ndim > 0), default=1)
    check_count(rows, "rows", max_rows)
    job.add_table(name, (_native_column(heading, column, rows) for heading, column in columns))
