"""Exports Blender's start-up scene, with a few ordinary additions, to the working folder in every format.

`plain.*` has nothing that Tetrace lacks. `rich.*` adds a subdivided cube and a material with more lobes.
`unlit.glb` has a material that takes no light, and `shadowless.fbx` a light that casts no shadow.
"""

import json
from pathlib import Path

import bpy

FORMATS = {
    "glb": lambda path: bpy.ops.export_scene.gltf(filepath=path, export_cameras=True, export_lights=True),
    "fbx": lambda path: bpy.ops.export_scene.fbx(filepath=path, use_subsurf=True),
    "usda": lambda path: bpy.ops.wm.usd_export(filepath=path),
    "abc": lambda path: bpy.ops.wm.alembic_export(
        filepath=path, end=1, subdiv_schema=True, face_sets=True, vcolors=True, as_background_job=False
    ),
    "obj": lambda path: bpy.ops.wm.obj_export(filepath=path, export_pbr_extensions=True),
    "ply": lambda path: bpy.ops.wm.ply_export(filepath=path),
}


def export(stem):
    for extension, write in FORMATS.items():
        write(str(Path.cwd() / f"{stem}.{extension}"))


def add_material(thing, name):
    material = bpy.data.materials.new(name)
    thing.data.materials.append(material)
    return material.node_tree, material.node_tree.nodes["Principled BSDF"]


def add_texture(tree, name, color):
    image = bpy.data.images.new(name, 4, 4)
    image.pixels = color * 16
    path = str(Path.cwd() / f"{name}.png")
    image.save(filepath=path)
    texture = tree.nodes.new("ShaderNodeTexImage")
    texture.image = bpy.data.images.load(path)
    return texture


bpy.ops.wm.read_factory_settings()
bpy.ops.object.light_add(type="SUN")
bpy.ops.object.light_add(type="SPOT")
bpy.ops.mesh.primitive_monkey_add(location=(3, 0, 0))
bpy.ops.object.shade_smooth()
tree, surface = add_material(bpy.context.object, "Paint")
tree.links.new(add_texture(tree, "color", [0.8, 0.2, 0.1, 1]).outputs["Color"], surface.inputs["Base Color"])
normal_map = tree.nodes.new("ShaderNodeNormalMap")
tree.links.new(add_texture(tree, "normal", [0.5, 0.5, 1, 1]).outputs["Color"], normal_map.inputs["Color"])
tree.links.new(normal_map.outputs["Normal"], surface.inputs["Normal"])
export("plain")

bpy.ops.mesh.primitive_cube_add(location=(-3, 0, 0))
pebble = bpy.context.object
pebble.name = pebble.data.name = "Pebble"
pebble.modifiers.new("smooth", "SUBSURF")
tree, surface = add_material(pebble, "Brushed")
surface.inputs["Anisotropic"].default_value = 0.7
export("rich")

tree.links.new(
    tree.nodes.new("ShaderNodeBackground").outputs[0], tree.nodes["Material Output"].inputs["Surface"]
)
FORMATS["glb"](str(Path.cwd() / "unlit.glb"))

bpy.data.objects.remove(pebble)
bpy.data.objects["Spot"].data.use_shadow = False
FORMATS["fbx"](str(Path.cwd() / "shadowless.fbx"))
print(json.dumps({"formats": list(FORMATS)}))
