"""Small meshes and shots for the tests."""

import numpy as np
import OpenEXR
import tetrace

DOWN = [0, -1, 0]

# A level square of side 1 around the origin, which faces up.
SQUARE = np.array([[-0.5, 0, -0.5], [-0.5, 0, 0.5], [0.5, 0, 0.5], [0.5, 0, -0.5]])
QUAD = [[0, 1, 2, 3]]


def from_above(**keys):
    """A shot of 8×8 pixels under a white sky. Each pixel is one unit wide, with +X to the right and −Z at the top."""
    camera = {"position": [0, 10, 0], "look_at": [0, 0, 0], "up": [0, 0, -1], "orthographic": 8}
    render = {"size": [8, 8], "spp": 4, "filter": "box", "aov": ["albedo", "normal"]}
    return tetrace.Shot({"camera": camera, "render": render, "environment": {"color": [1, 1, 1]}} | keys)


def of_mesh(mesh, **asset):
    return from_above(assets={"sheet": {"file": mesh, **asset}}, place=[{"asset": "sheet"}])


def tiles(table, **scatter):
    """A white square for each row of a table."""
    tile = {
        "file": tetrace.Mesh(SQUARE, QUAD),
        "materials": {"default": {"base_color": [1, 1, 1], "specular": 0}},
    }
    return from_above(assets={"tile": tile}, scatter=[{"asset": "tile", "table": table, **scatter}])


def three_tiles():
    return tiles({"x": [-2.5, 0.5, 2.5], "y": 0, "z": 0.5})


def layer(frame, name, components="RGB"):
    return np.stack([frame.channels[f"{name}.{component}"] for component in components], axis=-1)


def read_exr(path):
    with OpenEXR.File(str(path), separate_channels=True) as file:
        return {name: channel.pixels for name, channel in file.channels().items()}


def assert_same_channels(actual, expected):
    assert sorted(actual) == sorted(expected)
    for name, values in expected.items():
        np.testing.assert_array_equal(actual[name], values, err_msg=name)
