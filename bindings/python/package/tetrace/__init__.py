"""Tetrace path-traces shots in which thousands of dense meshes each move in their own way.

A `Shot` holds the keys of a shot file, with NumPy arrays in place of any meshes and tables. A `Renderer` puts it on
a device, to edit it, render it and trace rays at it:

    shot = tetrace.Shot.open("forest.toml")
    shot["render"]["spp"] = 16
    tetrace.Renderer(shot).render(1).save("forest.exr")

Every call that does any work releases the GIL, and obeys Ctrl-C.
"""

from ._errors import (
    BugError,
    CancelledError,
    DeviceError,
    Error,
    InputError,
    OutOfMemoryError,
    TetraceWarning,
    UsageError,
    ValidationError,
    WriteError,
)
from ._frame import Frame
from ._jobs import Cooked, cook, validate
from ._mesh import Mesh
from ._renderer import Hits, Renderer
from ._shot import Shot
from ._tetrace import VERSION as _VERSION

__version__: str = _VERSION

__all__ = [
    "BugError",
    "CancelledError",
    "Cooked",
    "DeviceError",
    "Error",
    "Frame",
    "Hits",
    "InputError",
    "Mesh",
    "OutOfMemoryError",
    "Renderer",
    "Shot",
    "TetraceWarning",
    "UsageError",
    "ValidationError",
    "WriteError",
    "cook",
    "validate",
]

# Tracebacks and pickles then name no private module.
for _name in __all__:
    globals()[_name].__module__ = __name__
