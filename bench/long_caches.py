"""Usage: long_caches.py TETRACE FOLDER KIND FRAMES [FLAG...]

Prints the CPU seconds and the memory that the middle frame of a long cache takes to render, with nothing cooked yet.
The cache is a rippling sheet of 2,500 points. It is written to FOLDER, unless it is there already.

KIND is `usdc`, `clips` (a file to each frame), `instancer` (a triangle on each point) or `abc`. The last needs bpy, and
the others usd-core.
"""

import sys
from pathlib import Path
from typing import Any

from measure import cost_of_frame, write_apart

SIDE = 50


def points_at(frame: int) -> Any:
    import numpy as np

    x, z = np.meshgrid(np.linspace(-1, 1, SIDE), np.linspace(-1, 1, SIDE))
    y = 0.05 * np.sin(3 * np.hypot(x, z) - frame / 5)
    return np.stack([x, y, z], axis=-1).reshape(-1, 3).astype(np.float32)


def write_usd(path: Path, kind: str, frames: range) -> None:
    from pxr import Usd, UsdGeom

    stage = Usd.Stage.CreateNew(str(path))
    stage.SetStartTimeCode(frames[0])
    stage.SetEndTimeCode(frames[-1])
    if kind == "instancer":
        instancer = UsdGeom.PointInstancer.Define(stage, "/Sheet")
        triangle = UsdGeom.Mesh.Define(stage, "/Sheet/Triangle")
        triangle.CreateFaceVertexCountsAttr([3])
        triangle.CreateFaceVertexIndicesAttr([0, 1, 2])
        triangle.CreatePointsAttr([(0, 0, 0), (0, 0, 0.04), (0.04, 0, 0)])
        instancer.CreatePrototypesRel().AddTarget(triangle.GetPath())
        instancer.CreateProtoIndicesAttr([0] * SIDE**2)
        points = instancer.CreatePositionsAttr()
    else:
        mesh = UsdGeom.Mesh.Define(stage, "/Sheet")
        cells = [row * SIDE + column for row in range(SIDE - 1) for column in range(SIDE - 1)]
        mesh.CreateFaceVertexCountsAttr([4] * len(cells))
        mesh.CreateFaceVertexIndicesAttr([cell + step for cell in cells for step in (0, SIDE, SIDE + 1, 1)])
        points = mesh.CreatePointsAttr()

    if kind == "clips":
        write_clips(stage.GetPrimAtPath("/Sheet"), path.with_suffix(""), frames)
    else:
        for frame in frames:
            points.Set(points_at(frame), frame)
    stage.Save()


def write_clips(prim: Any, folder: Path, frames: range) -> None:
    from pxr import Usd, UsdGeom

    for frame in [None, *frames]:
        clip = Usd.Stage.CreateNew(str(folder / f"{frame or 'manifest'}.usdc"))
        points = UsdGeom.Mesh.Define(clip, "/Sheet").CreatePointsAttr()
        if frame:
            points.Set(points_at(frame), frame)
        clip.Save()
    clips = Usd.ClipsAPI(prim)
    clips.SetClipPrimPath("/Sheet")
    clips.SetClipManifestAssetPath(f"./{folder.name}/manifest.usdc")
    clips.SetClipAssetPaths([f"./{folder.name}/{frame}.usdc" for frame in frames])
    clips.SetClipActive([(frame, index) for index, frame in enumerate(frames)])
    clips.SetClipTimes([(frame, frame) for frame in frames])


def write_alembic(path: Path, _: str, frames: range) -> None:
    import bpy

    bpy.ops.wm.read_factory_settings(use_empty=True)
    bpy.ops.mesh.primitive_grid_add(x_subdivisions=SIDE - 1, y_subdivisions=SIDE - 1)
    wave = bpy.context.object.modifiers.new("wave", "WAVE")
    wave.height = 0.1
    wave.speed = 0.0317
    bpy.ops.wm.alembic_export(filepath=str(path), start=frames[0], end=frames[-1], normals=False, uvs=False)


def main() -> None:
    tetrace, folder, kind, count, *flags = sys.argv[1:]
    path = Path(folder) / f"{kind}_{count}.{'abc' if kind == 'abc' else 'usdc'}"
    if not path.exists():
        write_apart(write_alembic if kind == "abc" else write_usd, path, kind, range(1, int(count) + 1))
    print(f"{kind}, {count} frames: {cost_of_frame(tetrace, path, int(count) // 2, flags)}")


if __name__ == "__main__":
    main()
