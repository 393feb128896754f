"""Usage: usd_crowd.py FORM AGENTS FRAMES FOLDER

Writes a UsdSkel crowd of two bodies to FOLDER/crowd.usdc. Each agent has its own animation, colour and span of life, and
walks in its root joint or in its hips, far from the origin. FOLDER/crowd.json lists moments, as a frame, an offset in
frames, and each shown agent's points as UsdSkel skins them.

FORM is `instanced`, `inherited` (instanced from a class), `referenced`, `flattened`, `nested` (under one SkelRoot) or
`clips` (instanced, with a value clip to every 8 frames).
"""

import json
import math
import random
import sys
from pathlib import Path

from pxr import Gf, Sdf, Usd, UsdGeom, UsdSkel, Vt

JOINTS = ["root", "root/hips", "root/hips/chest"]
JOINT_HEIGHTS = [0, 0.5, 1.2]
OFFSETS = [-0.5, -0.25, 0, 0.125, 0.5]
CLIP_FRAMES = 8
RINGS = 7


def add_column(stage, path, skeleton, radius):
    """A tube up the Z axis, whose weights pass from the hips to the chest, and which a blend shape swells."""
    mesh = UsdGeom.Mesh.Define(stage, path)
    around = [(1, 0), (0, 1), (-1, 0), (0, -1)]
    shares = [ring / (RINGS - 1) for ring in range(RINGS) for _ in around]
    points = [
        (radius * x, radius * y, 2 * share) for (x, y), share in zip(around * RINGS, shares, strict=True)
    ]
    mesh.CreatePointsAttr(points)
    sides = [(4 * ring + side, 4 * ring + (side + 1) % 4) for ring in range(RINGS - 1) for side in range(4)]
    mesh.CreateFaceVertexCountsAttr([4] * len(sides))
    mesh.CreateFaceVertexIndicesAttr([corner for a, b in sides for corner in (a, b, b + 4, a + 4)])
    mesh.CreateSubdivisionSchemeAttr("none")

    binding = UsdSkel.BindingAPI.Apply(mesh.GetPrim())
    binding.CreateSkeletonRel().AddTarget(skeleton.GetPath())
    binding.CreateJointIndicesPrimvar(False, 2).Set([1, 2] * len(points))
    binding.CreateJointWeightsPrimvar(False, 2).Set(
        [weight for share in shares for weight in (1 - share, share)]
    )
    shape = UsdSkel.BlendShape.Define(stage, f"{path}/swell")
    shape.CreateOffsetsAttr([(x / 2, y / 2, 0) for x, y, _ in points])
    binding.CreateBlendShapesAttr(["swell"])
    binding.CreateBlendShapeTargetsRel().AddTarget(shape.GetPath())


def define_body(stage, path, radii):
    skeleton = UsdSkel.Skeleton.Define(stage, f"{path}/skeleton")
    skeleton.CreateJointsAttr(JOINTS)
    lifts = [0, JOINT_HEIGHTS[1], JOINT_HEIGHTS[2] - JOINT_HEIGHTS[1]]
    skeleton.CreateBindTransformsAttr([Gf.Matrix4d(1).SetTranslate((0, 0, z)) for z in JOINT_HEIGHTS])
    skeleton.CreateRestTransformsAttr([Gf.Matrix4d(1).SetTranslate((0, 0, z)) for z in lifts])
    for index, radius in enumerate(radii):
        add_column(stage, f"{path}/mesh{index}", skeleton, radius)


def animate(stage, number, frames):
    """Every third agent travels in its transform too, every fourth lives only a while, and every fifth never swells."""
    draw = random.Random(number)
    pace, phase = draw.uniform(0.2, 0.5), draw.uniform(0, 6)
    start = Gf.Vec3f(200 + 3 * number, draw.uniform(-5, 5), 0)
    animation = UsdSkel.Animation.Define(stage, f"/Crowd/animation{number}")
    translations, rotations = animation.CreateTranslationsAttr(), animation.CreateRotationsAttr()
    weights = animation.CreateBlendShapeWeightsAttr()
    agent = stage.OverridePrim(f"/Crowd/agent{number}")
    place = (
        agent.CreateAttribute("xformOp:translate", Sdf.ValueTypeNames.Double3) if number % 3 == 0 else None
    )
    visibility = agent.CreateAttribute("visibility", Sdf.ValueTypeNames.Token) if number % 4 == 1 else None
    for frame in frames:
        swing = math.sin(pace * frame + phase)
        lifts = [Gf.Vec3f(0), Gf.Vec3f(0, 0, 0.5), Gf.Vec3f(0, 0, 0.7)]
        lifts[number // 2 % 2] += start + Gf.Vec3f(swing / 4, pace * frame, 0)
        translations.Set(lifts, frame)
        turns = [((0, 0, 1), 0), ((0, 0, 1), 40 * number + frame), ((1, number % 3, 0), 50 * swing)]
        rotations.Set(
            [Gf.Quatf(Gf.Rotation(Gf.Vec3d(*axis), angle).GetQuat()) for axis, angle in turns], frame
        )
        weights.Set([0 if number % 5 == 0 else swing**2], frame)
        if place:
            place.Set((0, 0, frame / 50), frame)
        if visibility:
            visibility.Set("inherited" if 3 <= frame < 100 else "invisible", frame)


def add_agent(stage, form, number):
    animation = UsdSkel.Animation(stage.GetPrimAtPath(f"/Crowd/animation{number}"))
    animation.CreateJointsAttr(JOINTS)
    animation.CreateBlendShapesAttr(["swell"])
    animation.CreateScalesAttr([(1, 1, 1)] * len(JOINTS))
    agent = stage.DefinePrim(f"/Crowd/agent{number}", "Xform" if form == "nested" else "SkelRoot")
    definition = f"/Definitions/body{number % 2}"
    if form == "inherited":
        agent.GetInherits().AddInherit(definition)
    else:
        agent.GetReferences().AddInternalReference(definition)
    agent.SetInstanceable(form in ("instanced", "inherited", "clips"))
    if form == "referenced":
        Usd.ModelAPI(agent).SetKind("component")
    UsdSkel.BindingAPI.Apply(agent).CreateAnimationSourceRel().AddTarget(animation.GetPath())
    UsdGeom.PrimvarsAPI(agent).CreatePrimvar("displayColor", Sdf.ValueTypeNames.Color3fArray).Set(
        [(number / 64, 0, 0)]
    )
    if number % 3 == 0:
        UsdGeom.Xformable(agent).CreateXformOpOrderAttr(["xformOp:translate"])


def add_clips(crowd, count, frames, folder):
    starts = frames[::CLIP_FRAMES]
    for start in [None, *starts]:
        clip = Usd.Stage.CreateNew(str(folder / f"clip{'s' if start is None else start}.usdc"))
        for number in range(count):
            animate(clip, number, [] if start is None else range(start, start + CLIP_FRAMES))
        clip.Save()
    clips = Usd.ClipsAPI(crowd)
    clips.SetClipPrimPath("/Crowd")
    clips.SetClipManifestAssetPath("./clips.usdc")
    clips.SetClipAssetPaths([f"./clip{start}.usdc" for start in starts])
    clips.SetClipActive([(start, index) for index, start in enumerate(starts)])


def skinned_points(stage, cache, number, frame, offset):
    """An agent's points in the world, with Y up. There are none while it is hidden."""
    agent = stage.GetPrimAtPath(f"/Crowd/agent{number}")
    if UsdGeom.Imageable(agent).ComputeVisibility(frame) == "invisible":
        return []
    time = frame + offset
    skeleton = UsdSkel.Skeleton(agent.GetChild("skeleton"))
    query = cache.GetSkelQuery(skeleton)
    to_world = skeleton.ComputeLocalToWorldTransform(time)
    found = []
    for mesh in agent.GetFilteredChildren(Usd.TraverseInstanceProxies()):
        if mesh.IsA(UsdGeom.Mesh):
            points = Vt.Vec3fArray(list(UsdGeom.Mesh(mesh).GetPointsAttr().Get()))
            shapes = UsdSkel.BlendShapeQuery(UsdSkel.BindingAPI(mesh))
            weights = shapes.ComputeSubShapeWeights(query.GetAnimQuery().ComputeBlendShapeWeights(time))
            indices, offsets = shapes.ComputeBlendShapePointIndices(), shapes.ComputeSubShapePointOffsets()
            assert shapes.ComputeDeformedPoints(*weights, indices, offsets, points)
            assert cache.GetSkinningQuery(mesh).ComputeSkinnedPoints(
                query.ComputeSkinningTransforms(time), points, time
            )
            found += [(x, z, -y) for x, y, z in (to_world.Transform(Gf.Vec3d(point)) for point in points)]
    return found


def main():
    form, count, last, folder = sys.argv[1], int(sys.argv[2]), int(sys.argv[3]), Path(sys.argv[4])
    stage = Usd.Stage.CreateNew(str(folder / "layer.usdc"))
    stage.SetStartTimeCode(1)
    stage.SetEndTimeCode(last)
    UsdGeom.SetStageUpAxis(stage, "Z")
    stage.CreateClassPrim("/Definitions")
    for index, radii in enumerate([[0.2, 0.1], [0.3]]):
        define_body(stage, f"/Definitions/body{index}", radii)
    crowd = stage.DefinePrim("/Crowd", "SkelRoot" if form == "nested" else "Xform")
    UsdGeom.Camera.Define(stage, "/Camera")

    # A simulation has a frame to spare at each end.
    frames = range(last + 2)
    for number in range(count):
        animate(stage, number, [] if form == "clips" else frames)
        add_agent(stage, form, number)
    if form == "clips":
        add_clips(crowd, count, frames, folder)
    (stage if form == "flattened" else stage.GetRootLayer()).Export(str(folder / "crowd.usdc"))

    cache = UsdSkel.Cache()
    for root in stage.Traverse():
        if root.IsA(UsdSkel.Root):
            cache.Populate(UsdSkel.Root(root), Usd.TraverseInstanceProxies())
    moments = [
        [frame, offset, [skinned_points(stage, cache, number, frame, offset) for number in range(count)]]
        for frame in [1, 2, 3, 65, 99, 100, 128, 129, last]
        for offset in OFFSETS
        if frame <= last
    ]
    (folder / "crowd.json").write_text(json.dumps(moments))


main()
