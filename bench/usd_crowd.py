"""Usage: usd_crowd.py TETRACE FOLDER BODY KIND AGENTS [FRAMES]

Prints what a UsdSkel crowd costs to load, with nothing cooked yet. As in a crowd from Houdini, each agent has a SkelRoot, a
colour and a SkelAnimation of its own. It plays BODY's animation at its own pace, and travels in its root joint.
The stage has 48 frames by default. It is written to FOLDER, unless it is there already.

BODY is a USD file with one skeleton, or a glTF file, which needs bpy. KIND is `instanced`, `referenced` (not instanceable),
`flattened` (each agent has its own meshes) or `clips` (instanced, with a value clip to every 16 frames).
"""

import math
import random
import sys
import time
from pathlib import Path
from typing import Any

from measure import cost_of_frame, usage_of, write_apart

CLIP_FRAMES = 16
# The body's animation is sampled this often, and agents mix those poses.
POSES = 96
METRES_APART = 2
METRES_A_FRAME = 0.06


def convert(gltf: Path, path: Path) -> None:
    import bpy

    bpy.ops.wm.read_factory_settings(use_empty=True)
    bpy.ops.import_scene.gltf(filepath=str(gltf), disable_bone_shape=True)
    action = next((action for action in bpy.data.actions if "run" in action.name), bpy.data.actions[0])
    armature = next(each for each in bpy.data.objects if each.type == "ARMATURE")
    armature.animation_data.action = action
    bpy.context.scene.frame_start, bpy.context.scene.frame_end = map(int, action.frame_range)
    bpy.ops.wm.usd_export(filepath=str(path), export_animation=True, convert_world_material=False)


class Body:
    """An agent's definition, which is a body with no animation, and the poses that it had."""

    def __init__(self, source: Path, path: Path) -> None:
        import numpy as np
        from pxr import Usd, UsdGeom, UsdSkel

        original = Usd.Stage.Open(str(source))
        skeleton = next(prim for prim in original.Traverse() if prim.IsA(UsdSkel.Skeleton))
        animation = UsdSkel.Animation(UsdSkel.BindingAPI(skeleton).GetInheritedAnimationSource())
        first, *_, last = animation.GetRotationsAttr().GetTimeSamples()
        codes = np.linspace(first, last, POSES, endpoint=False)
        self.joints = animation.GetJointsAttr().Get()
        self.translations = np.array([animation.GetTranslationsAttr().Get(code) for code in codes])
        self.rotations = np.array([np.array(animation.GetRotationsAttr().Get(code)) for code in codes])
        self.scales = animation.GetScalesAttr().Get(first)
        self.roots = [index for index, joint in enumerate(self.joints) if "/" not in joint]
        self.up_axis = UsdGeom.GetStageUpAxis(original)
        self.metres_per_unit = UsdGeom.GetStageMetersPerUnit(original)
        to_world = np.array(UsdGeom.Xformable(skeleton).ComputeLocalToWorldTransform(first))[:3, :3]
        self.from_ground = np.linalg.inv(to_world)[[0, 2 if self.up_axis == "Y" else 1]]
        self.from_ground /= self.metres_per_unit

        stage = Usd.Stage.CreateInMemory()
        agent = UsdSkel.Root.Define(stage, "/Agent").GetPrim()
        stage.SetDefaultPrim(agent)
        stage.DefinePrim("/Agent/Body").GetReferences().AddReference(str(source.resolve()))
        stage = Usd.Stage.Open(stage.Flatten())
        for prim in stage.Traverse():
            prim.RemoveProperty("skel:animationSource")
        stage.Export(str(path))


def animate(layer: Any, body: Body, number: int, count: int, frames: range) -> None:
    """Gives an agent's animation its samples. With no frames, it only declares the attributes."""
    import numpy as np
    from pxr import Sdf, Vt

    draw = random.Random(number)
    side = math.ceil(math.sqrt(count))
    start = METRES_APART * np.array([number % side, number // side])
    heading = draw.uniform(0, 2 * math.pi)
    velocity = METRES_A_FRAME * np.array([math.cos(heading), math.sin(heading)])
    phases = draw.uniform(0, POSES) + draw.uniform(1.5, 3) * np.array(frames)
    before = phases.astype(int) % POSES
    after = (before + 1) % POSES
    share = (phases % 1)[:, None, None]

    translations = body.translations[before] + share * (body.translations[after] - body.translations[before])
    travel = (start + np.array(frames)[:, None] * velocity) @ body.from_ground
    translations[:, body.roots] += travel[:, None]
    signs = np.sign((body.rotations[before] * body.rotations[after]).sum(axis=2, keepdims=True))
    rotations = (1 - share) * body.rotations[before] + share * signs * body.rotations[after]
    rotations += np.random.default_rng(number).normal(0, 0.02, rotations.shape[1:])
    rotations /= np.linalg.norm(rotations, axis=2, keepdims=True)

    prim = Sdf.CreatePrimInLayer(layer, f"/Crowd/animation_{number}")
    types = Sdf.ValueTypeNames
    for name, kind, samples in [
        ("translations", types.Float3Array, map(Vt.Vec3fArray.FromNumpy, translations.astype("f"))),
        ("rotations", types.QuatfArray, map(Vt.QuatfArray.FromNumpy, rotations.astype("f"))),
        ("scales", types.Half3Array, [body.scales] * len(frames)),
    ]:
        attribute = Sdf.AttributeSpec(prim, name, kind)
        for frame, sample in zip(frames, samples, strict=True):
            layer.SetTimeSample(attribute.path, frame, sample)


def add_agent(layer: Any, body: Body, number: int, definition: str, is_instance: bool) -> None:
    from pxr import Sdf

    types = Sdf.ValueTypeNames
    animation = layer.GetPrimAtPath(f"/Crowd/animation_{number}")
    animation.specifier = Sdf.SpecifierDef
    animation.typeName = "SkelAnimation"
    Sdf.AttributeSpec(animation, "joints", types.TokenArray, Sdf.VariabilityUniform).default = body.joints

    agent = Sdf.PrimSpec(animation.nameParent, f"agent_{number}", Sdf.SpecifierDef, "SkelRoot")
    agent.referenceList.Prepend(Sdf.Reference(definition))
    agent.instanceable = is_instance
    agent.SetInfo("apiSchemas", Sdf.TokenListOp.Create(["SkelBindingAPI"]))
    Sdf.RelationshipSpec(agent, "skel:animationSource").targetPathList.Prepend(animation.path)
    colour = Sdf.AttributeSpec(agent, "primvars:displayColor", types.Color3fArray)
    colour.default = [(number % 7 / 7, number % 5 / 5, number % 3 / 3)]


def write_clips(crowd: Any, body: Body, count: int, frames: range, folder: Path) -> None:
    from pxr import Sdf, Usd

    starts = frames[::CLIP_FRAMES]
    for start in [None, *starts]:
        layer = Sdf.Layer.CreateNew(str(folder / f"{start or 'manifest'}.usdc"))
        for number in range(count):
            animate(layer, body, number, count, range(start, start + CLIP_FRAMES) if start else range(0))
        layer.Save()
    clips = Usd.ClipsAPI(crowd)
    clips.SetClipPrimPath("/Crowd")
    clips.SetClipManifestAssetPath(f"./{folder.name}/manifest.usdc")
    clips.SetClipAssetPaths([f"./{folder.name}/{start}.usdc" for start in starts])
    clips.SetClipActive([(start, index) for index, start in enumerate(starts)])


def write_crowd(path: Path, source: Path, kind: str, count: int, frames: range) -> None:
    from pxr import Gf, Sdf, Usd, UsdGeom

    definition = path.with_name(f"{source.stem}_agent.usdc")
    body = Body(source, definition)
    stage = Usd.Stage.CreateInMemory("crowd.usdc")
    stage.SetStartTimeCode(frames[0])
    stage.SetEndTimeCode(frames[-1])
    UsdGeom.SetStageUpAxis(stage, body.up_axis)
    UsdGeom.SetStageMetersPerUnit(stage, body.metres_per_unit)
    crowd = UsdGeom.Xform.Define(stage, "/Crowd").GetPrim()

    # The camera stands at a corner of the crowd, and looks across it.
    up = Gf.Vec3d(0, 1, 0) if body.up_axis == "Y" else Gf.Vec3d(0, 0, 1)
    across = Gf.Vec3d(1, 1, 1) - up
    eye = (4 * up - 6 * across) / body.metres_per_unit
    view = Gf.Matrix4d().SetLookAt(eye, 10 * across / body.metres_per_unit, up)
    UsdGeom.Camera.Define(stage, "/Camera").AddTransformOp().Set(view.GetInverse())

    layer = stage.GetRootLayer()
    with Sdf.ChangeBlock():
        for number in range(count):
            animate(layer, body, number, count, range(0) if kind == "clips" else frames)
            add_agent(layer, body, number, str(definition.resolve()), kind in ("instanced", "clips"))
    if kind == "clips":
        write_clips(crowd, body, count, frames, path.with_suffix(""))
    (stage if kind == "flattened" else layer).Export(str(path))


def main() -> None:
    tetrace, folder, body, kind, count, *rest = sys.argv[1:]
    frames = range(1, 1 + int(rest[0] if rest else 48))
    source = Path(body)
    if source.suffix in (".glb", ".gltf"):
        source = Path(folder) / f"{source.stem}.usdc"
        if not source.exists():
            write_apart(convert, Path(body), source)
    path = Path(folder) / f"{source.stem}_{kind}_{count}_{len(frames)}.usdc"
    if not path.exists():
        write_apart(write_crowd, path, source, kind, int(count), frames)

    start = time.monotonic()
    usage = usage_of([tetrace, "info", str(path)])
    seconds = f"{time.monotonic() - start:.1f} s ({usage.ru_utime + usage.ru_stime:.1f} s of CPU)"
    print(f"{path.stem}: info takes {seconds}, {usage.ru_maxrss / 1024:.0f} MB")
    print(f"{path.stem}: the middle frame takes {cost_of_frame(tetrace, path, len(frames) // 2, [])}")


if __name__ == "__main__":
    main()
