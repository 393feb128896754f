"""Usage: blender_scaled_limb.py MODEL.glb

Writes a limb of two bones, of which the second twists, bends and scales unevenly.
"""

import sys

import bpy
from mathutils import Euler


def add_armature():
    bpy.ops.object.armature_add(location=(0, 0, 0), enter_editmode=True)
    armature = bpy.context.object
    lower = armature.data.edit_bones[0]
    upper = armature.data.edit_bones.new("Upper")
    upper.head, upper.tail, upper.parent = (0, 0, 1), (0, 0, 2), lower
    bpy.ops.object.mode_set(mode="OBJECT")

    bone = armature.pose.bones["Upper"]
    for frame, share in [(0, 0), (12, 1)]:
        bone.rotation_quaternion = Euler((0.6 * share, 1.9 * share, 0)).to_quaternion()
        bone.scale = (1 + 0.6 * share, 1 - 0.3 * share, 1 + 0.2 * share)
        bone.keyframe_insert("rotation_quaternion", frame=frame)
        bone.keyframe_insert("scale", frame=frame)
    return armature


def add_skin(armature):
    bpy.ops.mesh.primitive_uv_sphere_add(segments=12, ring_count=12, radius=1, location=(0, 0, 1))
    skin = bpy.context.object
    bpy.ops.object.transform_apply()
    lower, upper = (skin.vertex_groups.new(name=bone.name) for bone in armature.data.bones)
    for vertex in skin.data.vertices:
        lower.add([vertex.index], 1 - vertex.co.z / 2, "REPLACE")
        upper.add([vertex.index], vertex.co.z / 2, "REPLACE")
    skin.parent = armature
    skin.modifiers.new("Armature", "ARMATURE").object = armature


bpy.ops.wm.read_factory_settings(use_empty=True)
add_skin(add_armature())
bpy.ops.export_scene.gltf(filepath=sys.argv[1])
