"""A rendered frame in memory."""

from collections.abc import Mapping
from functools import cached_property
from types import MappingProxyType

import numpy as np
from numpy.typing import NDArray

from . import _tetrace
from ._arguments import Path


class Frame:
    """A picture that `Renderer.render` has made, with the passes that its shot asks for.

    Its arrays start at the top row, and cannot be written to.
    """

    def __init__(self, _native: _tetrace.Frame, /) -> None:
        self._native = _native

    @cached_property
    def pixels(self) -> NDArray[np.float32]:
        """Linear, premultiplied RGBA, with the shape `(height, width, 4)`."""
        width, height = self._native.size()
        return np.frombuffer(self._native.pixels(), np.float32).reshape(height, width, 4)

    @cached_property
    def channels(self) -> Mapping[str, NDArray[np.float32]]:
        """Each channel by its name in an EXR, such as `R`, `Z` or `N.X`, with the shape `(height, width)`."""
        channels = {name: self.pixels[..., index] for index, name in enumerate("RGBA")}
        for name, values in self._native.channels():
            channels[name] = np.frombuffer(values, np.float32).reshape(self.pixels.shape[:2])
        return MappingProxyType(channels)

    def save(self, path: Path) -> None:
        """Writes an `.exr` or a `.png`, whole or not at all. A `####` in its name becomes the frame's number."""
        self._native.save(path)
