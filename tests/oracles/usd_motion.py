"""Usage: usd_motion.py KIND COUNT FOLDER

Writes COUNT seeded stages of one kind to FOLDER/N.usdc. FOLDER/N.json lists moments of each, as a frame, an offset
in frames and the points that OpenUSD draws then, with the frame as the base time.
"""

import json
import random
import sys
from pathlib import Path

from pxr import Gf, Sdf, Usd, UsdGeom, UsdSkel

FRAMES = range(1, 7)
OFFSETS = [-0.5, -0.25, 0, 0.125, 0.5]
TRIANGLE = [(0, 0, 0), (1, 0, 0), (0, 0.5, 0.25)]


def vector(reach):
    return Gf.Vec3f(*(random.uniform(-reach, reach) for _ in range(3)))


def vectors(reach):
    return lambda count: [vector(reach) for _ in range(count)]


def rotations(count):
    turns = [Gf.Rotation(Gf.Vec3d(vector(1)), random.uniform(0, 80)) for _ in range(count)]
    return [Gf.Quatf(turn.GetQuat()) for turn in turns]


def random_frames():
    """The frames of an attribute's samples. None stands for a default value."""
    return random.choice(
        [
            [None],
            [random.choice(FRAMES)],
            list(FRAMES),
            list(range(-1, 9)),
            [1, 4, 6],
            [2, 5],
            [frame + offset for frame in FRAMES for offset in (-0.3, 0, 0.3)],
            sorted(random.uniform(0, 7) for _ in range(9)),
        ]
    )


def fill(attribute, frames, make, count_at):
    """Samples an attribute, now and then with the same value throughout."""
    stage = attribute.GetPrim().GetStage()
    codes_per_frame = stage.GetTimeCodesPerSecond() / stage.GetFramesPerSecond()
    same = make(20) if random.random() < 0.2 else None
    for frame in frames:
        count = count_at(frame)
        time = Usd.TimeCode.Default() if frame is None else frame * codes_per_frame
        attribute.Set(same[:count] if same else make(count), time)


def fill_rates(attribute, frames, make, count_at):
    """Rates mostly line up. Otherwise they are absent, too long, or sampled at other times."""
    choice = random.random()
    if choice < 0.5:
        fill(attribute, frames, make, count_at)
    elif choice < 0.6:
        fill(attribute, frames, make, lambda frame: count_at(frame) + 3)
    elif choice < 0.8:
        fill(attribute, random_frames(), make, count_at)


def triangle(stage, path):
    mesh = UsdGeom.Mesh.Define(stage, path)
    mesh.CreateFaceVertexCountsAttr([3])
    mesh.CreateFaceVertexIndicesAttr([0, 1, 2])
    mesh.CreatePointsAttr(TRIANGLE)
    return mesh


def placed(transforms):
    return [transform.Transform(Gf.Vec3d(*point)) for transform in transforms for point in TRIANGLE]


def instancer(stage):
    prim = UsdGeom.PointInstancer.Define(stage, "/Instancer")
    prim.CreatePrototypesRel().AddTarget(triangle(stage, "/Instancer/Triangle").GetPath())
    prim.CreateProtoIndicesAttr([0] * 4)
    ids = [2**53 + number for number in range(4)]
    prim.CreateIdsAttr(ids)
    prim.CreateInvisibleIdsAttr().Set([random.choice(ids)], stage.GetEndTimeCode())
    prim.GetInvisibleIdsAttr().Set([], stage.GetStartTimeCode())

    def four(_):
        return 4

    moves, turns = random_frames(), random_frames()
    fill(prim.CreatePositionsAttr(), moves, vectors(5), four)
    fill_rates(prim.CreateVelocitiesAttr(), moves, vectors(20), four)
    fill_rates(prim.CreateAccelerationsAttr(), moves, vectors(200), four)
    fill(prim.CreateOrientationsfAttr(), turns, rotations, four)
    fill_rates(prim.CreateAngularVelocitiesAttr(), turns, vectors(500), four)
    fill(prim.CreateScalesAttr(), random_frames(), vectors(2), four)
    return lambda time, base: placed(prim.ComputeInstanceTransformsAtTime(time, base))


def cache(stage):
    mesh = triangle(stage, "/Triangle")
    frames = random_frames()
    fill(mesh.GetPointsAttr(), frames, vectors(5), lambda _: 3)
    fill_rates(mesh.CreateVelocitiesAttr(), frames, vectors(20), lambda _: 3)
    fill_rates(mesh.CreateAccelerationsAttr(), frames, vectors(40), lambda _: 3)
    return mesh.ComputePointsAtTime


def fluid(stage):
    """A mesh that gains a triangle at each frame."""
    mesh = UsdGeom.Mesh.Define(stage, "/Fluid")
    for frame in FRAMES:
        time = frame * stage.GetStartTimeCode()
        mesh.CreateFaceVertexCountsAttr().Set([3] * frame, time)
        mesh.CreateFaceVertexIndicesAttr().Set(list(range(3 * frame)), time)
    fill(mesh.CreatePointsAttr(), FRAMES, vectors(5), lambda frame: 3 * frame)
    fill(mesh.CreateVelocitiesAttr(), FRAMES, vectors(20), lambda frame: random.choice([3 * frame] * 4 + [2]))
    return mesh.ComputePointsAtTime


def transforms(stage):
    path = ""
    for _ in range(3):
        path += "/Group"
        prim = stage.DefinePrim(path, random.choice(["Xform", "Xform", "Scope", "", "Unheard"]))
        names = ["xformOp:translate", "xformOp:rotateXYZ", "xformOp:scale"]
        prim.CreateAttribute("xformOpOrder", Sdf.ValueTypeNames.TokenArray).Set(names)
        for name, reach in zip(names, [5, 90, 2], strict=True):

            def value(_, reach=reach):
                return Sdf.ValueBlock() if random.random() < 0.25 else vector(reach)

            attribute = prim.CreateAttribute(name, Sdf.ValueTypeNames.Float3)
            for frame in random_frames():
                attribute.Set(value(frame), Usd.TimeCode.Default() if frame is None else frame + 0.01)
    mesh = triangle(stage, path + "/Triangle")
    return lambda time, _: placed([mesh.ComputeLocalToWorldTransform(time)])


def skin(stage):
    root = UsdSkel.Root.Define(stage, "/Root")
    skeleton = UsdSkel.Skeleton.Define(stage, "/Root/Skeleton")
    animation = UsdSkel.Animation.Define(stage, "/Root/Skeleton/Animation")
    for prim in skeleton, animation:
        prim.CreateJointsAttr(["a", "a/b"])
    skeleton.CreateBindTransformsAttr([Gf.Matrix4d(1)] * 2)
    skeleton.CreateRestTransformsAttr([Gf.Matrix4d(1)] * 2)
    fill(animation.CreateTranslationsAttr(), [0, 3, 7], vectors(2), lambda _: 2)
    fill(animation.CreateRotationsAttr(), [0, 7], rotations, lambda _: 2)
    animation.CreateScalesAttr([(1, 1, 1)] * 2)
    UsdSkel.BindingAPI.Apply(root.GetPrim()).CreateAnimationSourceRel().AddTarget(animation.GetPath())

    # Each property lies on one or two of the mesh and its ancestors.
    group = UsdGeom.Xform.Define(stage, "/Root/Group")
    mesh = triangle(stage, "/Root/Group/Triangle")
    bindings = [UsdSkel.BindingAPI.Apply(prim.GetPrim()) for prim in (root, group, mesh)]

    def owners():
        return random.sample(bindings, random.randint(1, 2))

    for binding in owners():
        binding.CreateSkeletonRel().AddTarget(skeleton.GetPath())
    for binding in owners():
        binding.CreateJointIndicesPrimvar(True, 2).Set(random.sample([0, 1], 2))
    for binding in owners():
        weight = random.random()
        binding.CreateJointWeightsPrimvar(True, 2).Set([weight, 1 - weight])
    for binding in owners():
        binding.CreateJointsAttr(random.sample(["a", "a/b"], 2))
    for binding in owners():
        binding.CreateGeomBindTransformAttr(Gf.Matrix4d(1).SetTranslate(Gf.Vec3d(vector(2))))

    cache = UsdSkel.Cache()
    cache.Populate(root, Usd.PrimDefaultPredicate)

    def points(time, base):
        joints = cache.GetSkelQuery(skeleton).ComputeSkinningTransforms(time)
        skinned = mesh.GetPointsAttr().Get(base)
        assert cache.GetSkinningQuery(mesh.GetPrim()).ComputeSkinnedPoints(joints, skinned, time)
        return skinned

    return points


KINDS = {"instancer": instancer, "cache": cache, "fluid": fluid, "transforms": transforms, "skin": skin}


def main():
    kind, count, folder = KINDS[sys.argv[1]], int(sys.argv[2]), Path(sys.argv[3])
    for seed in range(count):
        random.seed(seed)
        codes_per_frame = random.choice([1, 1, 2])
        stage = Usd.Stage.CreateNew(str(folder / f"{seed}.usdc"))
        stage.SetFramesPerSecond(24)
        stage.SetTimeCodesPerSecond(24 * codes_per_frame)
        stage.SetStartTimeCode(FRAMES[0] * codes_per_frame)
        stage.SetEndTimeCode(FRAMES[-1] * codes_per_frame)
        points_at = kind(stage)
        stage.Save()
        moments = []
        for frame in FRAMES:
            for offset in OFFSETS:
                points = points_at((frame + offset) * codes_per_frame, frame * codes_per_frame)
                moments.append([frame, offset, [list(point) for point in points]])
        (folder / f"{seed}.json").write_text(json.dumps(moments))


main()
