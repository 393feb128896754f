"""Usage: blender_crowds.py blend MODEL.glb FOLDER CLIP CLIP TIME:TIME:WEIGHT...
       blender_crowds.py split Fox.glb FOLDER

`blend` lays one clip over another as two NLA strips, and writes each pose to FOLDER/N.
`split` exports the body with no clip, and its run with no mesh, as glTF and as FBX. It writes the
pose half a second into the run to FOLDER/pose.

A pose is every vertex, as float32 in glTF's axes.
"""

import sys
from pathlib import Path

import bpy
import numpy as np

FPS = 24


def load(model):
    """Returns the armature, with no animation on it."""
    bpy.ops.wm.read_factory_settings(use_empty=True)
    bpy.ops.import_scene.gltf(filepath=model, disable_bone_shape=True, bone_heuristic="TEMPERANCE")
    armature = next(item for item in bpy.context.scene.objects if item.type == "ARMATURE")
    armature.animation_data_clear()
    for bone in armature.pose.bones:
        bone.matrix_basis.identity()
    return armature


def write_pose(path):
    graph = bpy.context.evaluated_depsgraph_get()
    points = []
    for source in bpy.context.scene.objects:
        if source.type == "MESH":
            posed = source.evaluated_get(graph)
            points += [posed.matrix_world @ vertex.co for vertex in posed.data.vertices]
    np.array([(x, z, -y) for x, y, z in points], dtype="<f4").tofile(path)


def add_strip(armature, clip, seconds, influence):
    """Adds a strip that is this many seconds into its clip at frame 0."""
    strip = armature.animation_data.nla_tracks.new().strips.new(clip, 0, bpy.data.actions[clip])
    strip.frame_start_ui = strip.action_frame_start - seconds * FPS
    strip.blend_type = "REPLACE"
    strip.use_animated_influence = True
    strip.fcurves.find("influence").keyframe_points.clear()
    strip.influence = influence
    strip.keyframe_insert("influence", frame=0)


def rotation_curves(clip):
    """The four curves of each bone's quaternion."""
    by_bone = {}
    for curve in bpy.data.actions[clip].layers[0].strips[0].channelbags[0].fcurves:
        if curve.data_path.endswith("rotation_quaternion"):
            by_bone.setdefault(curve.data_path, []).append(curve)
    return by_bone


def take_short_way(first, first_time, second, second_time):
    """Strips mix quaternions as they are stored, so those of opposite signs would go the long way round."""
    first_curves = rotation_curves(first)
    for bone, curves in rotation_curves(second).items():
        pairs = zip(first_curves.get(bone, []), curves, strict=False)
        if sum(a.evaluate(first_time * FPS) * b.evaluate(second_time * FPS) for a, b in pairs) < 0:
            for key in [key for curve in curves for key in curve.keyframe_points]:
                key.co.y = -key.co.y


def blend(model, folder, first, second, *poses):
    for number, pose in enumerate(poses):
        first_time, second_time, weight = map(float, pose.split(":"))
        armature = load(model)
        armature.animation_data_create()
        take_short_way(first, first_time, second, second_time)
        add_strip(armature, first, first_time, 1)
        add_strip(armature, second, second_time, weight)
        bpy.context.scene.frame_set(0)
        write_pose(Path(folder) / str(number))


def export(path, is_animated):
    bpy.ops.export_scene.gltf(filepath=f"{path}.glb", export_animations=is_animated)
    bpy.ops.export_scene.fbx(
        filepath=f"{path}.fbx",
        add_leaf_bones=False,
        bake_anim=is_animated,
        bake_anim_use_all_actions=False,
        bake_anim_use_nla_strips=False,
        bake_anim_simplify_factor=0,
    )


def split(model, folder):
    armature = load(model)
    for material in list(bpy.data.materials):
        bpy.data.materials.remove(material)
    export(f"{folder}/body", False)

    for action in [action for action in bpy.data.actions if action.name != "Run"]:
        bpy.data.actions.remove(action)
    run = bpy.data.actions["Run"]
    armature.animation_data_create().action = run
    armature.animation_data.action_slot = run.slots[0]
    scene = bpy.context.scene
    scene.frame_start, scene.frame_end = 0, int(run.frame_range[1])
    scene.frame_set(FPS // 2)
    write_pose(Path(folder) / "pose")

    for mesh in [item for item in scene.objects if item.type == "MESH"]:
        bpy.data.objects.remove(mesh)
    export(f"{folder}/run", True)

    bpy.context.view_layer.objects.active = armature
    bpy.ops.object.mode_set(mode="EDIT")
    for bone in armature.data.edit_bones:
        bone.use_connect = False
    for bone in armature.data.edit_bones:
        bone.translate(bone.head.copy())
    bpy.ops.object.mode_set(mode="OBJECT")
    export(f"{folder}/stretched", True)


{"blend": blend, "split": split}[sys.argv[1]](*sys.argv[2:])
