"""Renders the alpha of grids with Tetrace, in the working folder, and prints how far that is from OpenVDB's.

Usage: openvdb_grids.py TETRACE ASSETS. OpenVDB gives each grid's voxels and transform, and the optical depth
through those is summed here. It writes some grids of its own, and reads the real ones.
"""

import importlib
import json
import subprocess
import sys
from pathlib import Path

import bpy
import numpy as np
import OpenImageIO as oiio

bpy.utils.expose_bundled_modules()
vdb = importlib.import_module("openvdb")

SIDE, STEPS = 24, 300
# Each pixel is the mean of this many rays a side.
RAYS = 3


def blobs(kind, number):
    """Smooth lumps around the origin, with empty space between them."""
    x, y, z = np.mgrid[-20:20, -14:14, -17:17]
    values = np.sin(x / 4 + 1) * np.cos(y / 5) * np.sin(z / 3 + 2) - 0.1
    grid = kind()
    grid.copyFromArray(np.maximum(values, 0).astype(number), ijk=(-20, -14, -17))
    return grid


def made_grids():
    turned = blobs(vdb.FloatGrid, np.float32)
    turned.transform.postScale((0.1, 0.25, 0.15))
    turned.transform.postRotate(0.5, vdb.Axis.Z)
    turned.transform.postRotate(0.9, vdb.Axis.X)
    turned.transform.postTranslate((40, -7, 3))
    half = blobs(vdb.FloatGrid, np.float32)
    half.saveFloatAsHalf = True
    tiles = vdb.FloatGrid()
    tiles.fill((-128, -128, 0), (5, 20, 127), 1)
    tiles.fill((-70, 0, 40), (60, 90, 77), 3)
    tiles.prune()
    return {"turned": turned, "half": half, "double": blobs(vdb.DoubleGrid, np.float64), "tiles": tiles}


def interpolate(voxels, points):
    below = np.floor(points).astype(int)
    within = points - below
    total = 0
    for corner in np.ndindex(2, 2, 2):
        places = np.clip(below + corner, 0, np.array(voxels.shape) - 1)
        weights = np.where(corner, within, 1 - within).prod(-1)
        total = total + weights * voxels[tuple(np.moveaxis(places, -1, 0))]
    return total


def compare(file, name, grid):
    low, high = (np.array(corner) for corner in grid.evalActiveVoxelBoundingBox())
    voxels = np.zeros(high - low + 3)
    grid.copyToArray(voxels, ijk=tuple((low - 1).tolist()))
    box = [np.where(corner, high + 1, low - 1).tolist() for corner in np.ndindex(2, 2, 2)]
    corners = np.array([grid.transform.indexToWorld(corner) for corner in box])
    centre, width = corners.mean(0), np.ptp(corners, axis=0).max()

    # The camera looks down -Z, and rows go down.
    across = (np.arange(SIDE * RAYS) + 0.5) / (SIDE * RAYS) - 0.5
    y, x, z = np.meshgrid(-across, across, (np.arange(STEPS) + 0.5) / STEPS - 0.5, indexing="ij")
    origin = np.array(grid.transform.worldToIndex(centre.tolist()))
    axes = np.array([grid.transform.worldToIndex((centre + axis).tolist()) for axis in np.eye(3)]) - origin
    points = origin - (low - 1) + width * np.stack([x, y, z], -1) @ axes
    depths = interpolate(voxels, points).mean(-1) * width
    density = 2 / depths.max()
    theirs = (1 - np.exp(-density * depths)).reshape(SIDE, RAYS, SIDE, RAYS).mean((1, 3))

    Path("shot.toml").write_text(
        f"render = {{ size = [{SIDE}, {SIDE}], spp = 256, bounces = 0, filter = 'box', transparent = true }}\n"
        f"camera.position = {(centre + [0, 0, width]).tolist()}\n"
        f"camera.look_at = {centre.tolist()}\n"
        f"camera.orthographic = {width}\n"
        f"volume = [{{ file = '{file}', grid = '{name}', density = {density} }}]"
    )
    subprocess.run([sys.argv[1], "render", "shot.toml", "-o", "a.exr"], check=True, stdout=subprocess.DEVNULL)
    ours = oiio.ImageInput.open("a.exr").read_image("float")[..., 3]
    return float(np.abs(ours - theirs).sum() / theirs.sum())


made = made_grids()
for name, grid in made.items():
    grid.name = name
vdb.write("made.vdb", grids=list(made.values()))
errors = {name: compare("made.vdb", name, grid) for name, grid in made.items()}
for file in sorted(Path(sys.argv[2], "vdb").glob("*.vdb")):
    for index, grid in enumerate(vdb.readAll(str(file))[0]):
        errors[f"{file.name} {index}"] = compare(file, f"{grid.name}[{index}]", grid)
print(json.dumps(errors))
