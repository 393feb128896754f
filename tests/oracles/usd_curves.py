"""Usage: usd_curves.py FOLDER

Writes curves with OpenUSD, and prints what OpenUSD makes of them as JSON.

- `forms.usdc` has a prim for each type, basis and wrap. Its varying widths count up from one, and are as many as
  OpenUSD asks for. The answer is each prim's count of segments, and its last width.
- `skinned.usdc` has curves and points under joints and a blend shape. The answer is their baked points in each frame.
"""

import json
import sys

from pxr import Gf, Sdf, Usd, UsdGeom, UsdSkel

FOLDER = sys.argv[1]
FRAMES = (1, 2, 3)


def new_stage(name):
    stage = Usd.Stage.CreateNew(f"{FOLDER}/{name}.usdc")
    UsdGeom.SetStageMetersPerUnit(stage, 1)
    return stage


def zigzag(count):
    return [(index % 2, index / 4, index % 3) for index in range(count)]


def write_forms():
    stage = new_stage("forms")
    answers = {}
    for basis in ("linear", "bezier", "bspline", "catmullRom"):
        for wrap in ("nonperiodic", "periodic", "pinned"):
            counts = [6, 9] if wrap == "periodic" else [4, 10]
            curves = UsdGeom.BasisCurves.Define(stage, f"/{basis}_{wrap}")
            curves.CreateTypeAttr("linear" if basis == "linear" else "cubic")
            curves.CreateBasisAttr("bezier" if basis == "linear" else basis)
            curves.CreateWrapAttr(wrap)
            curves.CreateCurveVertexCountsAttr(counts)
            curves.CreatePointsAttr(zigzag(sum(counts)))
            segments = sum(curves.ComputeSegmentCounts(1))
            widths = range(1, segments + (0 if wrap == "periodic" else len(counts)) + 1)
            curves.CreateWidthsAttr(list(widths))
            curves.SetWidthsInterpolation("varying")
            answers[str(curves.GetPath())] = (segments, widths[-1])
    stage.Save()
    return answers


def write_skinned():
    stage = new_stage("skinned")
    stage.SetStartTimeCode(FRAMES[0])
    stage.SetEndTimeCode(FRAMES[-1])
    root = UsdSkel.Root.Define(stage, "/Root")
    skeleton = UsdSkel.Skeleton.Define(stage, "/Root/Skeleton")
    skeleton.CreateJointsAttr(["A", "A/B"])
    skeleton.CreateBindTransformsAttr([Gf.Matrix4d(1), Gf.Matrix4d(1).SetTranslate((0, 1, 0))])
    skeleton.CreateRestTransformsAttr(skeleton.GetBindTransformsAttr().Get())
    animation = UsdSkel.Animation.Define(stage, "/Root/Skeleton/Bend")
    animation.CreateJointsAttr(["A/B"])
    animation.CreateBlendShapesAttr(["curl"])
    UsdSkel.BindingAPI.Apply(skeleton.GetPrim()).CreateAnimationSourceRel().SetTargets([animation.GetPath()])
    for frame in FRAMES:
        turn = Gf.Matrix4d(Gf.Rotation((0, 0, 1), 25 * frame), Gf.Vec3d(0, 1, 0))
        animation.SetTransforms([turn], frame)
        animation.CreateBlendShapeWeightsAttr().Set([frame / 3], frame)

    curves = UsdGeom.BasisCurves.Define(stage, "/Root/Curves")
    curves.CreateCurveVertexCountsAttr([4, 4])
    shapes = [curves, UsdGeom.Points.Define(stage, "/Root/Points")]
    for shape in shapes:
        shape.CreatePointsAttr(zigzag(8))
        shape.CreateWidthsAttr([0.1] * 8)
        binding = UsdSkel.BindingAPI.Apply(shape.GetPrim())
        binding.CreateSkeletonRel().SetTargets([skeleton.GetPath()])
        binding.CreateJointIndicesPrimvar(False, 2).Set([0, 1] * 8)
        binding.CreateJointWeightsPrimvar(False, 2).Set(
            [x for index in range(8) for x in (1 - index / 7, index / 7)]
        )
        curl = UsdSkel.BlendShape.Define(stage, shape.GetPath().AppendChild("Curl"))
        curl.CreateOffsetsAttr([(0, 0, 1), (1, 0, 0)])
        curl.CreatePointIndicesAttr([3, 6])
        binding.CreateBlendShapesAttr(["curl"])
        binding.CreateBlendShapeTargetsRel().SetTargets([Sdf.Path(curl.GetPath())])
    stage.Save()

    stage.SetEditTarget(stage.GetSessionLayer())
    UsdSkel.BakeSkinning(root)
    return [
        [tuple(point) for shape in shapes for point in shape.GetPointsAttr().Get(frame)] for frame in FRAMES
    ]


print(json.dumps([write_forms(), write_skinned()]))
