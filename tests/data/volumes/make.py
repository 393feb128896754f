"""Writes the small OpenVDB files beside this one. It needs bpy, for the OpenVDB that comes with Blender."""

import importlib
from pathlib import Path

import bpy
import numpy as np

bpy.utils.expose_bundled_modules()
vdb = importlib.import_module("openvdb")
FOLDER = Path(__file__).parent


def cube(name: str, values: np.ndarray, background: float = 0.0):
    """A grid of 16 voxels a side, which fill the cube from -1 to 1."""
    grid = vdb.FloatGrid(background)
    grid.copyFromArray(np.broadcast_to(values, (16, 16, 16)).astype(np.float32), ijk=(0, 0, 0))
    grid.prune()
    grid.name = name
    grid.transform = vdb.createLinearTransform(voxelSize=1 / 8)
    grid.transform.postTranslate([1 / 16 - 1] * 3)
    return grid


# The ramp rises from 0 to 1 along X.
ramp = cube("ramp", (np.arange(16)[:, None, None] + 0.5) / 16)
temperature = cube("temperature", np.array(1))
temperature.saveFloatAsHalf = True
vdb.write(str(FOLDER / "cube.vdb"), grids=[cube("density", np.array(1)), ramp, temperature])
vdb.write(str(FOLDER / "thin.vdb"), grids=[cube("density", np.array(0.25))])

level_set = vdb.createLevelSetSphere(radius=1, center=(4, 4, 4), voxelSize=0.25)
level_set.name = "surface"
velocity = vdb.Vec3SGrid()
velocity.fill((0, 0, 0), (7, 7, 7), (1, 0, 0))
velocity.name = "vel"
frustum = cube("frustum", np.array(1))
frustum.transform = vdb.createFrustumTransform((0, 0, 0), (8, 8, 8), taper=0.5, depth=1)
vast = cube("vast", np.array(1))
vast.fill((40_000, 40_000, 40_000), (40_007, 40_007, 40_007), 1)
twins = [cube("smoke", np.array(0.5)), cube("smoke", np.array(1))]
mist = cube("mist", np.array(1), background=0.5)
vdb.write(str(FOLDER / "kinds.vdb"), grids=[level_set, velocity, frustum, vast, mist, *twins])
