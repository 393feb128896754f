"""Has Blender export two control meshes to a folder, and say where its OpenSubdiv puts their limit surfaces.

`head.*` is Suzanne, with her UVs, her open borders, and creases of several sharpnesses. `limb.*` has a
shape key, then an Armature, then a Subsurf. `NAME.json` has, for some frames, each corner of level 2 with Y up: its
position and its UV.
"""

import json
import math
import sys
from pathlib import Path

import bpy

FOLDER = Path(sys.argv[1])
LEVEL = 2
LAST_FRAME = 5


def subdivide(thing):
    modifier = thing.modifiers.new("Subsurf", "SUBSURF")
    modifier.levels = modifier.render_levels = LEVEL
    modifier.quality = 10
    modifier.boundary_smooth = "PRESERVE_CORNERS"
    return modifier


def corners_at(thing, frame):
    bpy.context.scene.frame_set(frame)
    mesh = thing.evaluated_get(bpy.context.evaluated_depsgraph_get()).data
    corners = set()
    for loop, uv in zip(mesh.loops, mesh.uv_layers.active.data):
        x, y, z = thing.matrix_world @ mesh.vertices[loop.vertex_index].co
        corners.add((x, z, -y, *uv.uv))
    return sorted(corners)


def export(name, thing, frames, last_frame):
    (FOLDER / f"{name}.json").write_text(json.dumps([(frame, corners_at(thing, frame)) for frame in frames]))
    scene = bpy.context.scene
    scene.frame_end = last_frame
    scene.frame_set(1)
    path = str(FOLDER / name)
    bpy.ops.wm.usd_export(filepath=f"{path}.usda", export_animation=len(frames) > 1)
    bpy.ops.wm.alembic_export(
        filepath=f"{path}.abc", end=last_frame, subdiv_schema=True, as_background_job=False
    )
    bpy.ops.export_scene.fbx(
        filepath=f"{path}.fbx",
        use_subsurf=True,
        use_mesh_edges=True,
        add_leaf_bones=False,
        bake_anim_use_all_actions=False,
        bake_anim_use_nla_strips=False,
        bake_anim_simplify_factor=0,
    )


def paint(thing):
    """Gives a mesh a texture, since a reader may drop UVs that nothing uses."""
    image = bpy.data.images.new("paint", 2, 2)
    image.save(filepath=str(FOLDER / "paint.png"))
    material = bpy.data.materials.new("Paint")
    nodes = material.node_tree.nodes
    texture = nodes.new("ShaderNodeTexImage")
    texture.image = bpy.data.images.load(str(FOLDER / "paint.png"))
    material.node_tree.links.new(texture.outputs["Color"], nodes["Principled BSDF"].inputs["Base Color"])
    thing.data.materials.append(material)


def head():
    bpy.ops.mesh.primitive_monkey_add()
    thing = bpy.context.object
    edges = thing.data.attributes.new("crease_edge", "FLOAT", "EDGE")
    for index in range(0, 400, 3):
        edges.data[index].value = (0.25, 0.5, 0.7, 1.0)[index // 3 % 4]
    paint(thing)
    subdivide(thing)
    export("head", thing, [1], 1)


def limb():
    bpy.ops.object.armature_add(location=(0, 0, -1), enter_editmode=True)
    rig = bpy.context.object
    upper = rig.data.edit_bones[0]
    lower = rig.data.edit_bones.new("Lower")
    lower.head, lower.tail, lower.parent = upper.tail, (0, 0, 2), upper
    bpy.ops.object.mode_set(mode="OBJECT")

    bpy.ops.mesh.primitive_cylinder_add(vertices=6, radius=0.4)
    thing = bpy.context.object
    bpy.ops.object.mode_set(mode="EDIT")
    bpy.ops.mesh.subdivide(number_cuts=2)
    bpy.ops.object.mode_set(mode="OBJECT")
    groups = [thing.vertex_groups.new(name=name) for name in ("Bone", "Lower")]
    for vertex in thing.data.vertices:
        share = min(max(vertex.co.z + 0.5, 0), 1)
        for group, weight in zip(groups, (1 - share, share)):
            group.add([vertex.index], weight, "REPLACE")
    thing.parent = rig
    thing.matrix_parent_inverse = rig.matrix_world.inverted()
    thing.modifiers.new("Armature", "ARMATURE").object = rig

    thing.shape_key_add(name="Basis")
    bulge = thing.shape_key_add(name="Bulge")
    for point in bulge.data:
        point.co.x += 0.3 * (0 < point.co.z < 0.5 and point.co.x > 0)
    bone = rig.pose.bones["Lower"]
    bone.rotation_mode = "XYZ"
    for frame, amount in ((1, 0), (LAST_FRAME, 1)):
        bone.rotation_euler = (amount * math.radians(80), amount * math.radians(40), 0)
        bone.keyframe_insert("rotation_euler", frame=frame)
        bulge.value = amount
        bulge.keyframe_insert("value", frame=frame)
    paint(thing)
    subdivide(thing)
    # At the last frame, a clip starts again.
    export("limb", thing, [1, 3, 4], LAST_FRAME)


for make in (head, limb):
    bpy.ops.wm.read_factory_settings(use_empty=True)
    make()
