"""Usage: blender_grooms.py curves|grooms FOLDER

Exports curves with Blender, and writes what Blender makes of them to `expected.json`. Points are in metres with Y up.

`curves` writes each kind of curve to NAME.usdc and NAME.abc. Blender's answer is the evaluated points of each.

`grooms` bends and swells a furry limb over frames 1 to 5. The answer is its hair's points in each frame.

- `animated.usdc` and `animated.abc` have the hair's own keys.
- `bind.usdc` has the hair as it is without its modifier. `posed.usdc` and `posed.abc` have it frozen at frame 1.
- `limb.glb` and `limb.fbx` have no hair, and `hair.usdc` and `hair.abc` have nothing else.
"""

import json
import math
import sys

import bpy
from mathutils import Vector

FOLDER = sys.argv[2]
FRAMES = range(1, 6)
RADIUS = 0.2
SIDES = 24
RINGS = 40


def y_up(points):
    return [(point[0], point[2], -point[1]) for point in points]


def add_object(name, data):
    added = bpy.data.objects.new(name, data)
    bpy.context.scene.collection.objects.link(added)
    return added


def evaluated(original):
    return original.evaluated_get(bpy.context.evaluated_depsgraph_get())


def hair_curves(strands):
    """Its radii fall from 4 mm at each root to 1 mm at each tip."""
    curves = bpy.data.hair_curves.new("hair")
    curves.add_curves([len(strand) for strand in strands])
    curves.attributes["position"].data.foreach_set(
        "vector", [x for strand in strands for p in strand for x in p]
    )
    radii = [0.004 - 0.003 * index / (len(strand) - 1) for strand in strands for index in range(len(strand))]
    curves.attributes.new("radius", "FLOAT", "POINT").data.foreach_set("value", radii)
    return curves


def export(name, formats, is_animated=False, is_selected=False):
    bpy.context.scene.frame_set(1)
    if "usdc" in formats:
        bpy.ops.wm.usd_export(
            filepath=f"{FOLDER}/{name}.usdc",
            export_animation=is_animated,
            export_hair=True,
            selected_objects_only=is_selected,
        )
    if "abc" in formats:
        end = FRAMES[-1] if is_animated else 1
        bpy.ops.wm.alembic_export(filepath=f"{FOLDER}/{name}.abc", start=1, end=end, selected=is_selected)


def spiral(count, x):
    return [(x + math.cos(0.5 * index), math.sin(0.5 * index), 0.2 * index) for index in range(count)]


def legacy_curve(kind, is_cyclic, reaches_ends=False, order=4, weight=1):
    curve = bpy.data.curves.new("curve", "CURVE")
    curve.dimensions = "3D"
    spline = curve.splines.new(kind)
    points = spline.bezier_points if kind == "BEZIER" else spline.points
    points.add(6)
    for index, (point, position) in enumerate(zip(points, spiral(7, 0), strict=True)):
        if kind == "BEZIER":
            point.co = position
            point.handle_left_type = point.handle_right_type = "AUTO"
        else:
            point.co = (*position, weight if index % 2 else 1)
    spline.use_cyclic_u = is_cyclic
    spline.use_endpoint_u = reaches_ends
    spline.order_u = order
    return curve


def catmull_rom(is_cyclic):
    curves = hair_curves([spiral(7, 0), spiral(4, 3)])
    curves.attributes.new("cyclic", "BOOLEAN", "CURVE").data.foreach_set("value", [is_cyclic] * 2)
    return curves


def export_curves():
    kinds = {
        "hair": lambda: catmull_rom(False),
        "hair_loop": lambda: catmull_rom(True),
        "poly": lambda: legacy_curve("POLY", False),
        "poly_loop": lambda: legacy_curve("POLY", True),
        "bezier": lambda: legacy_curve("BEZIER", False),
        "bezier_loop": lambda: legacy_curve("BEZIER", True),
        "nurbs": lambda: legacy_curve("NURBS", False),
        "nurbs_loop": lambda: legacy_curve("NURBS", True),
        "nurbs_clamped": lambda: legacy_curve("NURBS", False, reaches_ends=True),
        "nurbs_quadratic": lambda: legacy_curve("NURBS", False, order=3),
        "nurbs_rational": lambda: legacy_curve("NURBS", False, order=5, weight=2),
    }
    points = {}
    for name, make in kinds.items():
        bpy.ops.wm.read_factory_settings(use_empty=True)
        curves = add_object(name, make())
        export(name, ["usdc", "abc"])
        curves.select_set(True)
        bpy.context.view_layer.objects.active = curves
        bpy.ops.object.convert(target="MESH")
        points[name] = y_up(vertex.co for vertex in bpy.context.object.data.vertices)

    bpy.ops.wm.read_factory_settings(use_empty=True)
    bpy.ops.mesh.primitive_plane_add()
    plane = bpy.context.object
    plane.modifiers.new("hair", "PARTICLE_SYSTEM")
    settings = plane.particle_systems[0].settings
    settings.type = "HAIR"
    settings.count = 5
    export("particles", ["usdc", "abc"])
    particles = evaluated(plane).particle_systems[0].particles
    points["particles"] = y_up(key.co for particle in particles for key in particle.hair_keys)

    bpy.ops.wm.read_factory_settings(use_empty=True)
    bpy.ops.object.pointcloud_random_add()
    export("cloud", ["usdc"])
    points["cloud"] = y_up(point.co for point in bpy.context.object.data.points)
    return points


def on_limb(u, v, height=0):
    angle = 2 * math.pi * u
    return Vector(((RADIUS + height) * math.cos(angle), (RADIUS + height) * math.sin(angle), 2 * v))


def add_armature():
    bpy.ops.object.armature_add(enter_editmode=True, location=(0.5, 0.25, 0))
    armature = bpy.context.object
    lower = armature.data.edit_bones[0]
    upper = armature.data.edit_bones.new("Upper")
    upper.head, upper.tail, upper.parent = (0, 0, 1), (0, 0, 2), lower
    bpy.ops.object.mode_set(mode="OBJECT")
    for frame in FRAMES:
        for bone, angle in zip(armature.pose.bones, (0.1 * frame, 0.2 + 0.15 * frame), strict=True):
            bone.rotation_mode = "XYZ"
            bone.rotation_euler = (angle, 0, 0)
            bone.keyframe_insert("rotation_euler", frame=frame)
    return armature


def add_limb(armature):
    mesh = bpy.data.meshes.new("limb")
    corners = ((0, 0), (1, 0), (1, 1), (0, 1))
    quads = [[(side + i, ring + j) for i, j in corners] for ring in range(RINGS) for side in range(SIDES)]
    points = [on_limb(side / SIDES, ring / RINGS) for ring in range(RINGS + 1) for side in range(SIDES)]
    mesh.from_pydata(points, [], [[ring * SIDES + side % SIDES for side, ring in quad] for quad in quads])
    mesh.shade_smooth()
    uvs = [x for quad in quads for side, ring in quad for x in (side / SIDES, ring / RINGS)]
    mesh.uv_layers.new(name="UVMap").data.foreach_set("uv", uvs)

    limb = add_object("Limb", mesh)
    limb.parent = armature
    groups = [limb.vertex_groups.new(name=bone.name) for bone in armature.data.bones]
    for vertex in mesh.vertices:
        share = min(max(vertex.co.z - 0.5, 0), 1)
        for group, weight in zip(groups, (1 - share, share), strict=True):
            group.add([vertex.index], weight, "REPLACE")
    limb.shape_key_add(name="Basis")
    swell = limb.shape_key_add(name="Swell")
    for point in swell.data:
        point.co.xy *= 1.5
    for frame in FRAMES:
        swell.value = frame / 5
        swell.keyframe_insert("value", frame=frame)
    limb.modifiers.new("skin", "ARMATURE").object = armature
    return limb


def add_hair(limb):
    bpy.ops.object.select_all(action="DESELECT")
    limb.select_set(True)
    bpy.context.view_layer.objects.active = limb
    bpy.ops.object.curves_empty_hair_add()
    hair = bpy.context.object

    uvs = [((index * 0.618) % 1 * 0.98 + 0.01, (index + 0.5) / 100) for index in range(100)]
    strands = []
    for u, v in uvs:
        side, across = divmod(u * SIDES, 1)
        root = on_limb(side / SIDES, v).lerp(on_limb((side + 1) / SIDES, v), across)
        strands.append([root] + [on_limb(u, v + 0.0005 * step**2, 0.015 * step) for step in (1, 2, 3)])
    hair.data = hair_curves(strands)
    hair.data.surface = limb
    hair.data.surface_uv_map = "UVMap"
    roots = hair.data.attributes.new("surface_uv_coordinate", "FLOAT2", "CURVE")
    roots.data.foreach_set("vector", [x for uv in uvs for x in uv])
    return hair


def export_grooms():
    bpy.ops.wm.read_factory_settings(use_empty=True)
    scene = bpy.context.scene
    scene.frame_end = FRAMES[-1]
    limb = add_limb(add_armature())
    bpy.ops.export_scene.gltf(
        filepath=f"{FOLDER}/limb.glb",
        export_animation_mode="SCENE",
        export_anim_scene_split_object=False,
        export_anim_slide_to_zero=True,
    )
    bpy.ops.export_scene.fbx(
        filepath=f"{FOLDER}/limb.fbx", bake_anim_use_all_actions=False, bake_anim_use_nla_strips=False
    )
    hair = add_hair(limb)

    frames = []
    for frame in FRAMES:
        scene.frame_set(frame)
        posed = evaluated(hair)
        frames.append(y_up(posed.matrix_world @ point.position for point in posed.data.points))
    export("animated", ["usdc", "abc"], is_animated=True)
    export("hair", ["usdc", "abc"], is_selected=True)

    first_frame = [point.position.copy() for point in evaluated(hair).data.points]
    hair.modifiers.clear()
    export("bind", ["usdc"], is_animated=True)
    for point, position in zip(hair.data.points, first_frame, strict=True):
        point.position = position
    export("posed", ["usdc", "abc"], is_animated=True)
    return frames


result = export_curves() if sys.argv[1] == "curves" else export_grooms()
with open(f"{FOLDER}/expected.json", "w") as file:
    json.dump(result, file)
