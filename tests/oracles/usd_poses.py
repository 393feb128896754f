"""Usage: usd_poses.py STAGE FOLDER CODE...

Writes every point that OpenUSD would draw at each time code, in metres with Y up, to FOLDER/N as float32.
"""

import sys
from pathlib import Path

import numpy as np
from pxr import Gf, Sdf, Usd, UsdGeom, UsdSkel


def own_points(prim, time):
    """A sphere has the rings that Tetrace gives it, and a cone the rim."""
    turns = np.linspace(0, 2 * np.pi, 64, endpoint=False)

    def ring(radius, height):
        return [(radius * np.cos(turn), radius * np.sin(turn), height) for turn in turns]

    if prim.IsA(UsdGeom.Mesh):
        return UsdGeom.Mesh(prim).GetPointsAttr().Get(time) or []
    if prim.IsA(UsdGeom.Cube):
        half = UsdGeom.Cube(prim).GetSizeAttr().Get(time) / 2
        return [(x, y, z) for x in (-half, half) for y in (-half, half) for z in (-half, half)]
    if prim.IsA(UsdGeom.Sphere):
        radius = UsdGeom.Sphere(prim).GetRadiusAttr().Get(time)
        tilts = np.linspace(0, np.pi, 33)
        return [point for tilt in tilts for point in ring(radius * np.sin(tilt), radius * np.cos(tilt))]
    if prim.IsA(UsdGeom.Cone):
        cone = UsdGeom.Cone(prim)
        half = cone.GetHeightAttr().Get(time) / 2
        return [(0, 0, half), (0, 0, -half), *ring(cone.GetRadiusAttr().Get(time), -half)]
    return []


def points(prim, time, above, purpose="default"):
    imageable = UsdGeom.Imageable(prim)
    if not prim.IsActive() or imageable and imageable.GetVisibilityAttr().Get(time) == "invisible":
        return
    if imageable and imageable.GetPurposeAttr().HasAuthoredValue():
        purpose = imageable.GetPurposeAttr().Get()
    place, xformable = above, UsdGeom.Xformable(prim)
    if xformable:
        place = xformable.GetLocalTransformation(time)
        place = place if xformable.GetResetXformStack() else place * above
    drawn = purpose in ("default", "render")
    if prim.IsA(UsdGeom.PointInstancer):
        instancer = UsdGeom.PointInstancer(prim)
        prototypes = instancer.GetPrototypesRel().GetTargets()
        indices = instancer.GetProtoIndicesAttr().Get(time) or []
        transforms = instancer.ComputeInstanceTransformsAtTime(
            time, time, instancer.ExcludeProtoXform, instancer.IgnoreMask
        )
        mask = instancer.ComputeMaskAtTime(time) or [True] * len(indices)
        for index, transform, shown in zip(indices, transforms, mask, strict=False):
            if shown and drawn:
                yield from points(prim.GetStage().GetPrimAtPath(prototypes[index]), time, transform * place)
        return
    if drawn:
        yield from (place.Transform(Gf.Vec3d(*map(float, point))) for point in own_points(prim, time))
    for child in prim.GetFilteredChildren(Usd.TraverseInstanceProxies(Usd.PrimAllPrimsPredicate)):
        if child.GetSpecifier() == Sdf.SpecifierDef:
            yield from points(child, time, place, purpose)


def main():
    stage, codes = Usd.Stage.Open(sys.argv[1]), [float(code) for code in sys.argv[3:]]
    stage.SetEditTarget(stage.GetSessionLayer())
    if any(prim.IsA(UsdSkel.Root) for prim in stage.Traverse()):
        UsdSkel.BakeSkinning(stage.Traverse())
    unit = UsdGeom.GetStageMetersPerUnit(stage) if UsdGeom.StageHasAuthoredMetersPerUnit(stage) else 1
    for number, code in enumerate(codes):
        found = np.array(list(points(stage.GetPseudoRoot(), code, Gf.Matrix4d(1)))).reshape(-1, 3) * unit
        if UsdGeom.GetStageUpAxis(stage) == "Z":
            found = found[:, [0, 2, 1]] * [1, 1, -1]
        found.astype("<f4").tofile(Path(sys.argv[2]) / str(number))


main()
