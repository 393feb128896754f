"""Exports one animated scene to the working folder in four formats, and names its frames from Cycles."""

import json
from pathlib import Path

import bpy

WIDTH, HEIGHT, FRAMES = 128, 72, (1, 7, 12)


def key(thing, path, *values):
    for frame, value in zip((1, 13), values, strict=True):
        setattr(thing, path, value)
        thing.keyframe_insert(path, frame=frame)


def added(operator, **settings):
    operator(**settings)
    return bpy.context.object


bpy.ops.wm.read_factory_settings(use_empty=True)
scene, mesh = bpy.context.scene, bpy.ops.mesh
scene.frame_start, scene.frame_end = 1, 13
scene.render.resolution_x, scene.render.resolution_y = WIDTH, HEIGHT

rig = added(bpy.ops.object.armature_add, location=(-2, 0, 0), enter_editmode=True)
upper = rig.data.edit_bones.new("upper")
upper.head, upper.tail, upper.parent = (0, 0, 1), (0, 0, 2), rig.data.edit_bones[0]
bpy.ops.object.mode_set(mode="OBJECT")
limb = added(mesh.primitive_uv_sphere_add, segments=12, ring_count=8)
limb.parent, limb.modifiers.new("skin", "ARMATURE").object = rig, rig
groups = [limb.vertex_groups.new(name=bone.name) for bone in rig.data.bones]
for vertex in limb.data.vertices:
    share = (vertex.co.z + 1) / 2
    vertex.co = (vertex.co.x * 0.4, vertex.co.y * 0.4, 2 * share)
    for group, weight in zip(groups, (1 - share, share), strict=True):
        group.add([vertex.index], weight, "REPLACE")
key(rig.pose.bones["upper"], "rotation_quaternion", (1, 0, 0, 0), (0.8, 0, 0, 0.6))
key(rig, "location", (-2, 0, 0), (-1.5, 0, 0.3))

blob = added(mesh.primitive_ico_sphere_add, radius=0.5, location=(0, 0, 0.5), rotation=(0.3, 0, 0))
blob.shape_key_add()
spike = blob.shape_key_add(name="spike")
for point in spike.data:
    point.co.z += 3 * max(point.co.z, 0)
key(spike, "value", 0, 1)

arm = added(bpy.ops.object.empty_add, location=(2, 0, 1))
key(arm, "rotation_euler", (0, 0, 0), (0.3, 1.4, 0.2))
head = added(mesh.primitive_monkey_add, size=1, location=(0.6, 0, 0))
head.parent, head.scale = arm, (-1, 1, 1.4)
twin = bpy.data.objects.new("twin", head.data)
twin.location = (1, 1, 2.3)
scene.collection.objects.link(twin)
# Each format would split a warped quad in its own way.
head.modifiers.new("split", "TRIANGULATE")
twin.modifiers.new("split", "TRIANGULATE")

added(bpy.ops.object.light_add, type="SUN", rotation=(1, 0, 0.4))
added(bpy.ops.object.light_add, type="POINT", location=(0, -3, 3)).data.energy = 100
scene.camera = added(bpy.ops.object.camera_add)
scene.camera.data.lens = 40
key(scene.camera, "location", (0, -8, 2), (2, -7.5, 3))
key(scene.camera, "rotation_euler", (1.47, 0, 0), (1.34, 0.05, 0.22))

scene.frame_set(1)
bpy.ops.export_scene.gltf(
    filepath="scene.glb",
    export_cameras=True,
    export_lights=True,
    export_animation_mode="ACTIVE_ACTIONS",
    export_anim_slide_to_zero=True,
)
bpy.ops.export_scene.fbx(
    filepath="scene.fbx", bake_anim_use_all_actions=False, bake_anim_use_nla_strips=False
)
bpy.ops.wm.usd_export(filepath="scene.usdc", export_animation=True)
bpy.ops.wm.alembic_export(filepath="scene.abc", as_background_job=False)

scene.render.engine, scene.render.film_transparent = "CYCLES", True
scene.cycles.samples, scene.cycles.max_bounces = 64, 0
scene.cycles.use_denoising = scene.cycles.use_adaptive_sampling = False
scene.render.image_settings.file_format = "OPEN_EXR"
renders = {}
for frame in FRAMES:
    scene.frame_set(frame)
    scene.render.filepath = f"{Path.cwd()}/cycles.{frame}.exr"
    bpy.ops.render.render(write_still=True)
    renders[frame] = scene.render.filepath
print(json.dumps(renders))
