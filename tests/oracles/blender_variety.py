"""Usage: blender_variety.py FOLDER

Exports a figure with shape keys that no clip moves, two skinned extras and a rigid one, and a torch by itself.
Then dresses one in Blender, and writes its vertices at some frames to FOLDER/FRAME, as float32 in glTF's axes.
"""

import math
import sys
from pathlib import Path

import bpy
import numpy as np
from mathutils import Euler, Matrix

folder = Path(sys.argv[1])
bpy.ops.wm.read_factory_settings(use_empty=True)
scene = bpy.context.scene
scene.frame_end = 21

bpy.ops.object.armature_add()
skeleton = bpy.context.object
bpy.ops.object.mode_set(mode="EDIT")
trunk = skeleton.data.edit_bones[0]
trunk.name = "Trunk"
arm = skeleton.data.edit_bones.new("Arm")
arm.head, arm.tail, arm.roll, arm.parent = (0, 0, 1), (0.5, 0.2, 2), 0.4, trunk
bpy.ops.object.mode_set(mode="OBJECT")
for frame, angles in [(1, (0, 0, 0)), (11, (0.9, 0.3, -0.5)), (21, (0.2, 0, 0))]:
    for bone in skeleton.pose.bones:
        bone.rotation_quaternion = Euler(angles).to_quaternion()
        bone.keyframe_insert("rotation_quaternion", frame=frame)
scene.frame_set(1)


def add_ball(name, location, radius):
    bpy.ops.mesh.primitive_ico_sphere_add(subdivisions=2, radius=radius, location=location)
    bpy.ops.object.transform_apply()
    bpy.context.object.name = name
    return bpy.context.object


def skin(ball):
    groups = [ball.vertex_groups.new(name=name) for name in ("Trunk", "Arm")]
    for vertex in ball.data.vertices:
        share = min(max(vertex.co.z - 0.5, 0), 1)
        for group, weight in zip(groups, (1 - share, share), strict=True):
            group.add([vertex.index], weight, "REPLACE")
    ball.parent = skeleton
    ball.modifiers.new("skin", "ARMATURE").object = skeleton
    return ball


body = skin(add_ball("Body", (0, 0, 1), 0.8))
skin(add_ball("Scarf", (0.9, 0, 1.2), 0.3))
collar = skin(add_ball("Collar", (-0.9, 0, 1.2), 0.3))
add_ball("Pin", (0, 2, 0), 0.1)

# The body and the collar both have the key `Fat`.
shapes = {"Fat": lambda p: (1.5 * p.x, 1.3 * p.y, p.z), "Lean": lambda p: (p.x, p.y + 0.3 * p.z**2, p.z)}
keys = []
for ball, names in [(body, ["Lean", "Fat"]), (collar, ["Fat"])]:
    ball.shape_key_add(name="Basis")
    for name in names:
        key = ball.shape_key_add(name=name, from_mix=False)
        key.slider_min, key.value = -1, 0
        for point in key.data:
            point.co = shapes[name](point.co)
        keys.append(key)

bpy.ops.export_scene.gltf(filepath=str(folder / "figure.glb"), export_anim_slide_to_zero=True)
bpy.ops.export_scene.fbx(filepath=str(folder / "figure.fbx"), bake_anim_simplify_factor=0)
bpy.ops.wm.usd_export(filepath=str(folder / "figure.usdc"), export_animation=True)

bpy.ops.mesh.primitive_monkey_add()
torch = bpy.context.object
bpy.ops.wm.obj_export(
    filepath=str(folder / "torch.obj"),
    export_selected_objects=True,
    export_materials=False,
    forward_axis="Y",
    up_axis="Z",
)

# Blender hangs a child from its bone's tail, and a joint is at the bone's head.
torch.parent, torch.parent_type, torch.parent_bone = skeleton, "BONE", "Arm"
torch.matrix_parent_inverse = Matrix.Translation((0, -skeleton.data.bones["Arm"].length, 0))
torch.location = (0.1, 1.2, -0.3)
torch.rotation_euler = [math.radians(degrees) for degrees in (20, 30, 40)]
torch.scale = (0.5, 0.5, 0.5)
for key in keys:
    key.value = {"Fat": 0.7, "Lean": -0.4}[key.name]

for frame in (1, 6, 11):
    scene.frame_set(frame)
    posed = [shown.evaluated_get(bpy.context.evaluated_depsgraph_get()) for shown in (body, collar, torch)]
    points = [shown.matrix_world @ vertex.co for shown in posed for vertex in shown.data.vertices]
    np.array([(x, z, -y) for x, y, z in points], dtype="<f4").tofile(folder / str(frame))
