"""The jobs beside rendering: cooking a model, and validating a shot's seams."""

from dataclasses import dataclass

import numpy as np

from . import _nvrtc, _tetrace
from ._arguments import Device, Path, whole_number
from ._errors import ValidationError
from ._mesh import Mesh, add_mesh
from ._shot import Shot, add_shot


@dataclass(frozen=True)
class Cooked:
    """What `cook` has made."""

    tets: int
    """How many tets its cage has."""
    max_error: float | None
    """The furthest that it strays from the true motion, as a fraction of its diagonal, if it has any motion."""


def cook(model: Mesh | Path, cage: Path, *, tolerance: float | None = None) -> Cooked:
    """Cuts a model into a cage, and saves both as a `.cage` file.

    `model` is a mesh, a file or `builtin:NAME`. `tolerance` is the worst error allowed, as a fraction of its diagonal.
    """
    job = _tetrace.Job()
    if isinstance(model, Mesh):
        mesh, model = model, "<mesh>"
        add_mesh(job, model, mesh)
    return Cooked(*job.cook(model, cage, tolerance))


def validate(shot: Shot | Path, *, device: Device = "auto", rays: int | None = None) -> int:
    """Checks that a shot's cages leak no light, as `tetrace validate` does, and returns how many rays were traced.

    It raises `ValidationError` if the shot fails. `rays` replaces that command's default.
    """
    rays = None if rays is None else whole_number(rays, "rays", np.uint64)
    if device != "cpu":
        _nvrtc.load()
    job = _tetrace.Job()
    has_passed, traced, faults = job.validate(add_shot(job, shot), device, rays)
    if not has_passed:
        found = ", ".join(f"{key} = {count}" for key, count in faults if count > 0)
        raise ValidationError(f"the shot failed validation with {traced} rays: {found}")
    return traced
