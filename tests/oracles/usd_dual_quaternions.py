"""Usage: usd_dual_quaternions.py STAGE

Writes a stage with two tubes on one skeleton, of which only the first asks for dual quaternions. Its joints twist,
bend and scale unevenly, its root rests away from where it was bound, and a blend shape swells the tubes.
"""

import math
import sys

from pxr import Gf, Usd, UsdGeom, UsdSkel

SIDES, RINGS = 8, 13
JOINTS = ["hip", "hip/knee", "hip/knee/ankle"]


def translation(*offset):
    return Gf.Matrix4d(1).SetTranslate(Gf.Vec3d(*offset))


def turn(axis, degrees):
    return Gf.Quatf(Gf.Rotation(Gf.Vec3d(*axis), degrees).GetQuat())


def add_skeleton(stage):
    skeleton = UsdSkel.Skeleton.Define(stage, "/Root/Skeleton")
    skeleton.CreateJointsAttr(JOINTS)
    skeleton.CreateBindTransformsAttr([translation(0, 0, height) for height in range(3)])
    offsets = [(2, 1, 0.5), (0, 0, 1), (0, 0, 1)]
    skeleton.CreateRestTransformsAttr([translation(*offset) for offset in offsets])

    animation = UsdSkel.Animation.Define(stage, "/Root/Animation")
    animation.CreateJointsAttr(JOINTS)
    animation.CreateBlendShapesAttr(["swell"])
    animation.CreateTranslationsAttr(offsets)
    for code in range(1, 6):
        share = (code - 1) / 4
        turns = [turn((1, 1, 0), 200 * share), turn((0, 0.2, 1), 130 * share), turn((1, 0, 0), -70 * share)]
        animation.CreateRotationsAttr().Set(turns, code)
        scales = [(1.25, 1.25, 1.25), (1 + share, 1, 1 - share / 2), (1, 1 + share / 2, 1)]
        animation.CreateScalesAttr().Set(scales, code)
        animation.CreateBlendShapeWeightsAttr().Set([share], code)
    UsdSkel.BindingAPI.Apply(skeleton.GetPrim()).CreateAnimationSourceRel().AddTarget(animation.GetPath())
    return skeleton


def add_tube(stage, skeleton, method, x):
    mesh = UsdGeom.Mesh.Define(stage, f"/Root/{method}")
    angles = [2 * math.pi * side / SIDES for side in range(SIDES)]
    points = [(0.3 * math.cos(a), 0.3 * math.sin(a), ring / 4) for ring in range(RINGS) for a in angles]
    corners = []
    for first in range(0, SIDES * (RINGS - 1), SIDES):
        for side in range(SIDES):
            here, after = first + side, first + (side + 1) % SIDES
            corners += [here, after, after + SIDES, here + SIDES]
    mesh.CreatePointsAttr(points)
    mesh.CreateFaceVertexIndicesAttr(corners)
    mesh.CreateFaceVertexCountsAttr([4] * (len(corners) // 4))

    binding = UsdSkel.BindingAPI.Apply(mesh.GetPrim())
    binding.CreateSkeletonRel().AddTarget(skeleton.GetPath())
    binding.CreateSkinningMethodAttr(method)
    binding.CreateGeomBindTransformAttr(translation(x, 0, 0))
    weights = []
    for _, _, height in points:
        nearness = [math.exp(-2 * (height - joint - 0.45) ** 2) for joint in range(3)]
        weights += [weight / sum(nearness) for weight in nearness]
    binding.CreateJointIndicesPrimvar(False, 3).Set([0, 1, 2] * len(points))
    binding.CreateJointWeightsPrimvar(False, 3).Set(weights)

    shape = UsdSkel.BlendShape.Define(stage, mesh.GetPath().AppendChild("swell"))
    shape.CreateOffsetsAttr([(point[0] / 2, point[1] / 3, 0) for point in points])
    binding.CreateBlendShapesAttr(["swell"])
    binding.CreateBlendShapeTargetsRel().AddTarget(shape.GetPath())


def main():
    stage = Usd.Stage.CreateNew(sys.argv[1])
    UsdGeom.SetStageUpAxis(stage, "Z")
    UsdGeom.SetStageMetersPerUnit(stage, 0.5)
    stage.SetStartTimeCode(1)
    stage.SetEndTimeCode(5)
    UsdSkel.Root.Define(stage, "/Root").AddTranslateOp().Set((3, -2, 1))
    skeleton = add_skeleton(stage)
    add_tube(stage, skeleton, "dualQuaternion", 0.2)
    add_tube(stage, skeleton, "classicLinear", -0.6)
    stage.Save()


main()
