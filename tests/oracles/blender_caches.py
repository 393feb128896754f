"""Usage: blender_caches.py FOLDER

Exports a triangle to Alembic over frames 1 to 200. Its height is the frame's number at each whole frame.

- `subframes.abc` has two samples a frame, and is a unit higher than that between frames.
- `velocities.abc` has one, with a velocity of -48 units a second.
"""

import sys

import bpy

FRAMES = 200


def export(name, samples, has_velocities):
    bpy.ops.wm.read_factory_settings(use_empty=True)
    mesh = bpy.data.meshes.new("triangle")
    mesh.from_pydata([(0, 0, 0), (1, 0, 0), (0, 1, 0)], [], [(0, 1, 2)])
    triangle = bpy.data.objects.new("triangle", mesh)
    bpy.context.scene.collection.objects.link(triangle)
    if has_velocities:
        mesh.attributes.new("velocity", "FLOAT_VECTOR", "POINT").data.foreach_set("vector", [0, 0, -48] * 3)

    lift = triangle.modifiers.new("lift", "DISPLACE")
    lift.direction = "Z"
    lift.mid_level = 0
    for step in range(2, 2 * FRAMES + 2):
        lift.strength = step / 2 + step % 2
        lift.keyframe_insert("strength", frame=step / 2)
    bpy.ops.wm.alembic_export(
        filepath=f"{sys.argv[1]}/{name}.abc", start=1, end=FRAMES, xsamples=samples, gsamples=samples
    )


export("subframes", 2, False)
export("velocities", 1, True)
