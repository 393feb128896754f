"""Prints the pixels at which Blender's cameras see a marker, with a shot's keys for each camera.

It exports those cameras to the working folder as glTF.
"""

import json

import bpy
from bpy_extras.object_utils import world_to_camera_view
from mathutils import Vector

WIDTH, HEIGHT = 320, 180
MARKER = Vector((0.9, 0.4, 0.7))


def y_up(vector):
    return [vector.x, vector.z, -vector.y]


def case(frame, keys):
    scene.frame_set(frame)
    seen = world_to_camera_view(scene, camera, MARKER)
    return {"frame": frame, "camera": keys, "pixel": [seen.x * WIDTH, (1 - seen.y) * HEIGHT]}


def written_out(frame, lens):
    scene.frame_set(frame)
    place = camera.matrix_world
    points = [place.translation, place @ Vector((0, 0, -1)), place.col[1].xyz]
    keys = "position = {}, look_at = {}, up = {}, ".format(*map(y_up, points))
    return case(frame, keys + lens)


bpy.ops.wm.read_factory_settings(use_empty=True)
scene = bpy.context.scene
scene.render.resolution_x, scene.render.resolution_y = WIDTH, HEIGHT
crane = bpy.data.objects.new("crane", None)
camera = bpy.data.objects.new("camera", bpy.data.cameras.new("camera"))
camera.parent = crane
camera.data.lens, camera.data.sensor_width, camera.data.ortho_scale = 35, 24.89, 7
for item in (crane, camera):
    scene.collection.objects.link(item)
for frame, position, tilt, turn in [(1, (0, -7, 2), 1.35, 0), (24, (1, -5, 3), 1.1, 0.7)]:
    camera.location, camera.rotation_euler = position, (tilt, 0.1, 0.05)
    crane.rotation_euler = (0, 0, turn)
    camera.keyframe_insert("location", frame=frame)
    camera.keyframe_insert("rotation_euler", frame=frame)
    crane.keyframe_insert("rotation_euler", frame=frame)

cases = []
for kind, lens in [
    ("PERSP", "focal_length = 35, film_back = [24.89, 18.66]"),
    ("ORTHO", f"orthographic = {7 * HEIGHT / WIDTH}"),
]:
    camera.data.type = kind
    bpy.ops.export_scene.gltf(filepath=f"{kind}.glb", export_cameras=True)
    cases += [case(frame, f"file = '{kind}.glb'") for frame in (1, 11, 24)]
    cases.append(written_out(7, lens))
print(json.dumps({"marker": y_up(MARKER), "cases": cases}))
