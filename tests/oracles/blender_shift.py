"""Exports a zooming camera with lens shift as USD and Alembic, and prints where Blender sees a marker through it."""

import json

import bpy
from bpy_extras.object_utils import world_to_camera_view
from mathutils import Vector

MARKER = Vector((0.9, 0.4, 0.7))
FRAME = 3

bpy.ops.wm.read_factory_settings(use_empty=True)
scene = bpy.context.scene
scene.frame_end = 5
camera = bpy.data.objects.new("camera", bpy.data.cameras.new("camera"))
scene.collection.objects.link(camera)
for frame, position, lens, shift in [(1, (0, -7, 2), 30, 0.05), (5, (1, -6, 2), 45, 0.2)]:
    camera.location, camera.rotation_euler = position, (1.35, 0.1, 0.05)
    camera.data.lens, camera.data.shift_x, camera.data.shift_y = lens, shift, -shift / 2
    camera.keyframe_insert("location", frame=frame)
    for name in ("lens", "shift_x", "shift_y"):
        camera.data.keyframe_insert(name, frame=frame)

cases = []
# Blender's Alembic does not say how the sensor is fitted, so only its default can be read from one.
for fit, size, formats in [
    ("AUTO", (160, 90), ["usdc", "abc"]),
    ("AUTO", (120, 100), ["usdc", "abc"]),
    ("AUTO", (90, 160), ["usdc", "abc"]),
    ("HORIZONTAL", (90, 160), ["usdc"]),
    ("VERTICAL", (160, 90), ["usdc"]),
]:
    camera.data.sensor_fit = fit
    scene.render.resolution_x, scene.render.resolution_y = size
    name = f"{fit}_{size[0]}"
    bpy.ops.wm.usd_export(filepath=f"{name}.usdc", export_animation=True)
    bpy.ops.wm.alembic_export(filepath=f"{name}.abc", as_background_job=False)
    scene.frame_set(FRAME)
    seen = world_to_camera_view(scene, camera, MARKER)
    pixel = [seen.x * size[0], (1 - seen.y) * size[1]]
    cases += [{"file": f"{name}.{ending}", "size": size, "pixel": pixel} for ending in formats]
print(json.dumps({"marker": [MARKER.x, MARKER.z, -MARKER.y], "frame": FRAME, "cases": cases}))
