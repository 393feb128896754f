"""Turns a shot's keys, as Python holds them, into the text of a shot file."""

import os
from collections.abc import Mapping
from typing import Any

import numpy as np

from . import _tetrace
from ._arguments import check_count, whole_number
from ._errors import UsageError
from ._mesh import Mesh, add_mesh
from ._table import MAX_ROWS, add_table

# TOML's parser takes no deeper nesting.
MAX_DEPTH = 80
# No key takes nearly so many. Larger arrays belong in a mesh or a table.
MAX_VALUES = 2**20

# The keys and the indices that lead to a value, outermost first.
Place = tuple[str | int, ...]


def _describe(place: Place) -> str:
    return "".join(f"[{part!r}]" for part in place)


class _Writer:
    """Makes values plain. Each mesh and table goes to a job, if there is one, and leaves a name in its place."""

    def __init__(self, job: _tetrace.Job | None) -> None:
        self.job = job
        self.meshes = 0
        self.tables = 0

    def keys(self, keys: Mapping[str, Any], place: Place) -> dict[str, Any]:
        if not all(isinstance(key, str) for key in keys):
            raise UsageError(f"the keys of {_describe(place) or 'a shot'} must be text")
        # Meshes and tables get the same names whatever order the keys were given in.
        return {key: self.value(keys[key], (*place, key)) for key in sorted(keys) if keys[key] is not None}

    def value(self, value: Any, place: Place) -> Any:
        if len(place) > MAX_DEPTH:
            raise UsageError(f"keys may be nested to {MAX_DEPTH} levels")
        if isinstance(value, str | os.PathLike):
            return os.fspath(value)
        match place:
            case ("assets", _, "file") if self.job and isinstance(value, Mesh):
                self.meshes += 1
                name = f"<mesh {self.meshes}>"
                add_mesh(self.job, name, value)
                return name
            case ("scatter", _, str(key)) if self.job and key in MAX_ROWS:
                self.tables += 1
                name = f"<table {self.tables}>"
                add_table(self.job, name, value, MAX_ROWS[key])
                return name
        return self.plain_value(value, place)

    def plain_value(self, value: Any, place: Place) -> Any:
        if isinstance(value, np.ndarray | np.generic):
            check_count(max(value.size, *value.shape, 0), f"values in {_describe(place)}", MAX_VALUES)
            value = value.tolist()
        if isinstance(value, Mapping):
            return self.keys(value, place)
        if isinstance(value, list | tuple):
            return [self.value(item, (*place, index)) for index, item in enumerate(value)]
        if isinstance(value, bool | float | str):
            return value
        if isinstance(value, int):
            return whole_number(value, _describe(place))
        raise UsageError(f"{_describe(place)} cannot be of the type {type(value).__name__}")


def to_text(keys: Mapping[str, Any], job: _tetrace.Job | None = None) -> str:
    """The keys as TOML. One whose value is `None` is left out."""
    return _tetrace.to_toml(_Writer(job).keys(keys, ()))
