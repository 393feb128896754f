"""A mesh in arrays."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _tetrace
from ._arguments import WHOLE_KINDS, as_array, check_count, numbers, packed, texts, wrong_shape
from ._errors import InputError

# The most triangles in a mesh, and the most points over all of its frames.
MAX_ITEMS = 2**28


@dataclass(frozen=True, eq=False)
class Mesh:
    """A polygon mesh, which takes the place of an asset's `file`.

    Its arrays are checked and copied when a `Renderer`, `cook` or `validate` reads it. Each of `normals`, `uvs` and
    `colors` has a row for each point, or else the shape `(faces, corners, ...)` and a row for each corner.
    """

    points: ArrayLike
    """`(points, 3)`, or `(frames, points, 3)` for a mesh that moves, and loops."""
    faces: ArrayLike
    """`(faces, corners)` indices of points, which run anticlockwise when a face is seen from the front."""
    _: KW_ONLY
    normals: ArrayLike | None = None
    """Only for a mesh that does not move."""
    smooth: bool = False
    """Whether a mesh with no `normals` is shaded smoothly. Otherwise its faces are flat."""
    uvs: ArrayLike | None = None
    """Texture coordinates, whose origin is the image's bottom left."""
    colors: ArrayLike | None = None
    """Linear RGB, which multiplies the base colour."""
    materials: ArrayLike | None = None
    """The name of each face's material, for the asset's `materials` to change. The default is `default`."""


def _points_by_frame(mesh: Mesh) -> NDArray[np.float32]:
    points = numbers(mesh.points, "a mesh's points")
    if points.ndim not in (2, 3) or points.shape[-1] != 3 or points.size == 0:
        raise wrong_shape(points, "a mesh's points", "(points, 3) or (frames, points, 3)")
    check_count(points.size // 3, "points", MAX_ITEMS)
    return packed(points, np.float32).reshape(-1, *points.shape[-2:])


def _faces(mesh: Mesh, point_count: int) -> NDArray[np.uint32]:
    faces = numbers(mesh.faces, "a mesh's faces", WHOLE_KINDS)
    if faces.ndim != 2 or faces.shape[1] < 3 or faces.size == 0:
        raise wrong_shape(faces, "a mesh's faces", "(faces, corners), with 3 or more corners")
    check_count(len(faces) * (faces.shape[1] - 2), "triangles", MAX_ITEMS)
    for point in (faces.min(), faces.max()):
        if not 0 <= point < point_count:
            raise InputError(f"a mesh's face uses point {point}, but there are {point_count}")
    return packed(faces, np.uint32)


def _on_corners(
    values: ArrayLike | None, name: str, width: int, faces: NDArray[np.uint32], point_count: int
) -> NDArray[np.float32]:
    if values is None:
        return np.empty(0, np.float32)
    array = numbers(values, name)
    for_points, for_corners = (point_count, width), (*faces.shape, width)
    if array.shape not in (for_points, for_corners):
        raise wrong_shape(array, name, f"{for_points} or {for_corners}")
    return packed(array[faces] if array.shape == for_points else array, np.float32)


def _materials(mesh: Mesh, face_count: int) -> tuple[list[str], NDArray[Any]]:
    """The materials' names, and each face's index among those."""
    if mesh.materials is None:
        return [], np.empty(0)
    name = "a mesh's materials"
    of_faces = as_array(mesh.materials, name)
    if of_faces.shape != (face_count,):
        raise wrong_shape(of_faces, name, f"({face_count},)")
    if of_faces.dtype.kind not in WHOLE_KINDS:
        of_faces = texts(of_faces, name)
    names, indices = np.unique(of_faces, return_inverse=True)
    return [str(name) for name in names], indices


def add_mesh(job: _tetrace.Job, name: str, mesh: Mesh) -> None:
    """Copies a mesh into a job, in place of the file with this name."""
    points = _points_by_frame(mesh)
    point_count = points.shape[1]
    faces = _faces(mesh, point_count)
    materials, face_materials = _materials(mesh, len(faces))
    arrays = {
        "points": list(points),
        "face_sizes": np.full(len(faces), faces.shape[1], np.uint32),
        "corners": faces,
        "normals": _on_corners(mesh.normals, "a mesh's normals", 3, faces, point_count),
        "smooth": bool(mesh.smooth),
        "uvs": _on_corners(mesh.uvs, "a mesh's uvs", 2, faces, point_count),
        "colors": _on_corners(mesh.colors, "a mesh's colors", 3, faces, point_count),
        "materials": materials,
        "face_materials": packed(face_materials, np.uint32),
    }
    job.add_mesh(name, arrays)
