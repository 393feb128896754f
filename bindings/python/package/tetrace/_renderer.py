"""A shot on a device."""

import itertools
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _nvrtc, _tetrace
from ._arguments import (
    MAX_MAGNITUDE,
    WHOLE_KINDS,
    Device,
    Path,
    check_count,
    numbers,
    one_for_each,
    packed,
    rows,
    whole_number,
    wrong_shape,
)
from ._errors import UsageError
from ._frame import Frame
from ._keys import to_text
from ._shot import Shot, add_shot

# The most of each that one call takes.
MAX_FRAMES = 1_000_000
MAX_RAYS = 2**24
MAX_COPIES = 2**24


@dataclass(frozen=True, eq=False)
class Hits:
    """The first surface that each ray meets. One that is partly clear counts where it is at least half opaque."""

    distance: NDArray[np.float64]
    """How far it is from the ray's origin, or infinity for a miss."""
    point: NDArray[np.float64]
    """Where it is, with the shape `(rays, 3)`, or NaN for a miss."""
    copy: NDArray[np.object_]
    """The copy's name, as Cryptomatte has it, or an empty string for a miss."""


def _ids(copies: ArrayLike) -> NDArray[np.int64]:
    array = numbers(copies, "copies", WHOLE_KINDS)
    if array.ndim > 1:
        raise wrong_shape(array, "copies", "(n,)")
    check_count(array.size, "copies", MAX_COPIES)
    return packed(array.reshape(-1), np.int64)


def _axes_and_positions(matrices: NDArray[Any]) -> NDArray[np.float64]:
    """Each matrix's columns, without its last row."""
    check_count(len(matrices), "transforms", MAX_COPIES)
    columns = packed(matrices[:, :3].transpose(0, 2, 1), np.float64)
    if not np.all(np.abs(columns) <= MAX_MAGNITUDE):
        raise UsageError(f"transforms must be made of numbers within ±{MAX_MAGNITUDE:g}")
    if not np.allclose(matrices[:, 3], [0, 0, 0, 1], rtol=0, atol=1e-6):
        raise UsageError(
            "a transform's last row must be [0, 0, 0, 1]; transpose one that has its position there"
        )
    return columns


class Renderer:
    """A shot on a device, which can be edited and rendered for as long as it is kept.

    Cameras, lights and materials are given in the keys of a shot file. An edit that is refused changes nothing.
    Any thread may use a renderer, which takes its calls in turn.
    """

    def __init__(self, shot: Shot | Path, *, device: Device = "auto") -> None:
        """Reads a shot, or whatever `tetrace render` takes, cooks what is not in the cache, and loads the device."""
        if device != "cpu":
            _nvrtc.load()
        job = _tetrace.Job()
        self._native = job.load(add_shot(job, shot), device)
        self._frames = tuple(self._native.frames)

    @property
    def device(self) -> str:
        """The device that it is on: `optix`, `cuda` or `cpu`."""
        return self._native.device

    @property
    def frames(self) -> tuple[int, ...]:
        """The shot's own frames, in rising order. Any other can be rendered too."""
        return self._frames

    def _frame_or_first(self, frame: int | None) -> int:
        return self._frames[0] if frame is None else whole_number(frame, "a frame", np.int32)

    def render(self, frame: int | None = None) -> Frame:
        """Renders a frame, by default the shot's first. If it was the last to be stopped, it goes on from there."""
        return Frame(self._native.render(self._frame_or_first(frame)))

    def render_sequence(self, names: Path, frames: Iterable[int] | None = None) -> list[int]:
        """Renders frames to files, by default the shot's own, and returns those that it has written.

        `names` has `####` for the frame's number. A file that is whole, and was made from the same shot, arrays and
        edits, is left alone. A frame that is stopped is kept in a checkpoint.
        """
        listed = list(itertools.islice(self._frames if frames is None else frames, MAX_FRAMES + 1))
        if len(listed) > MAX_FRAMES:
            raise UsageError(f"a sequence may have {MAX_FRAMES} frames")
        return self._native.render_sequence(
            [whole_number(frame, "a frame", np.int32) for frame in listed], names
        )

    def trace(self, origins: ArrayLike, directions: ArrayLike, frame: int | None = None) -> Hits:
        """Finds what rays hit at a frame. Both arrays have the shape `(rays, 3)`, or are one vector for all rays."""
        starts = rows(origins, "origins", (3,))
        headings = rows(directions, "directions", (3,))
        count = len(headings) if len(starts) == 1 else len(starts)
        check_count(count, "rays", MAX_RAYS)
        distances, points, copies, names = self._native.trace(
            self._frame_or_first(frame),
            packed(one_for_each(starts, "origins", count, "rays"), np.float64),
            packed(one_for_each(headings, "directions", count, "origins"), np.float64),
        )
        return Hits(
            distance=np.frombuffer(distances, np.float64),
            point=np.frombuffer(points, np.float64).reshape(-1, 3),
            copy=np.array(names, object)[np.frombuffer(copies, np.int64)],
        )

    def cancel(self) -> None:
        """Stops another thread's render or trace, and any calls that wait behind it. They raise `CancelledError`."""
        self._native.cancel()

    def set_camera(self, **keys: Any) -> None:
        """Replaces the camera with the one that the keys of a `[camera]` give."""
        self._native.set_camera(to_text(keys))

    @property
    def lights(self) -> list[int]:
        """The lights' ids: those of any stage, then the shot's own in their order, then those that were added."""
        return self._native.lights()

    def add_light(self, **keys: Any) -> int:
        """Adds the light that the keys of a `[[light]]` give, and returns its id."""
        return self._native.add_light(to_text(keys))

    def set_light(self, light: int, /, **keys: Any) -> None:
        """Replaces a light with the one that the keys of a `[[light]]` give."""
        self._native.set_light(whole_number(light, "a light's id"), to_text(keys))

    def remove_light(self, light: int, /) -> None:
        """Removes a light. The others keep their ids."""
        self._native.remove_light(whole_number(light, "a light's id"))

    @property
    def materials(self) -> list[str]:
        """The materials' names, as Cryptomatte has them: `ASSET/MATERIAL`."""
        return self._native.materials()

    def change_material(self, material: str, /, **keys: Any) -> None:
        """Changes a material by the keys of an asset's `materials`. What they do not name stays as it is."""
        self._native.change_material(material, to_text(keys))

    def find_copies(self, pattern: str = "*") -> NDArray[np.int64]:
        """The ids of the copies whose names match a pattern with `*` and `?`, in the shot's order."""
        return np.frombuffer(self._native.find_copies(pattern), np.int64)

    def copy_names(self, copies: ArrayLike) -> list[str]:
        """The names of the copies with these ids, as Cryptomatte and `Hits` have them."""
        return self._native.copy_names(_ids(copies))

    def move_copies(self, copies: ArrayLike, transforms: ArrayLike) -> None:
        """Stands copies in new places, where they travel no more. Their clips and their wind go on.

        `transforms` is a 4×4 matrix for each, or one for all, with the position in its last column.
        """
        ids = _ids(copies)
        matrices = one_for_each(rows(transforms, "transforms", (4, 4)), "transforms", len(ids), "copies")
        self._native.move_copies(ids, _axes_and_positions(matrices))

    def tint_copies(self, copies: ArrayLike, tints: ArrayLike) -> None:
        """Sets the colours that copies' base colours are multiplied by: an RGB for each, or one for all."""
        ids = _ids(copies)
        colors = packed(one_for_each(rows(tints, "tints", (3,)), "tints", len(ids), "copies"), np.float32)
        if not np.all(np.isfinite(colors) & (colors >= 0)):
            raise UsageError("tints must be numbers that are not negative")
        self._native.tint_copies(ids, colors)

    def add_copies(self, like: int, name: str, transforms: ArrayLike) -> NDArray[np.int64]:
        """Adds copies that are like another but for their transforms, and returns their ids.

        They are named as a scatter's are: `name/1`, `name/2` and so on.
        """
        columns = _axes_and_positions(rows(transforms, "transforms", (4, 4)))
        return np.frombuffer(
            self._native.add_copies(whole_number(like, "a copy's id"), name, columns), np.int64
        )

    def remove_copies(self, copies: ArrayLike) -> None:
        """Removes copies. The others keep their ids."""
        self._native.remove_copies(_ids(copies))
