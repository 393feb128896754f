"""Exports a card whose colour and emission read different UV sets, as USD, glTF and Alembic, into a folder.

`expected.json` has what Cycles sees of each texture, at the centres of 5×5 texels from the top left.
"""

import json
import random
import sys
from pathlib import Path

import bpy

TEXELS = 5
# Only the pixel at each texel's centre is kept, and Cycles reads the nearest texel there. It would otherwise mix
# texels before it makes them linear, where glTF does so after.
SIDE = 3 * TEXELS
CENTRES = range(1, SIDE, 3)
folder = Path(sys.argv[1])
rng = random.Random(1)
bpy.ops.wm.read_factory_settings(use_empty=True)
scene = bpy.context.scene

# The card faces -Y, which is +Z once Y is up. Its second set is turned and repeats.
mesh = bpy.data.meshes.new("Card")
mesh.from_pydata([(-1, 0, -1), (1, 0, -1), (1, 0, 1), (-1, 0, 1)], [], [(0, 1, 2, 3)])
for name, uvs in [
    ("First", [(0, 0), (1, 0), (1, 1), (0, 1)]),
    ("Second", [(0.4, 1), (0.4, 0), (1.4, 0), (1.4, 1)]),
]:
    for corner, uv in zip(mesh.uv_layers.new(name=name).data, uvs):
        corner.uv = uv
scene.collection.objects.link(bpy.data.objects.new("Card", mesh))

material = bpy.data.materials.new("Paint")
mesh.materials.append(material)
nodes, links = material.node_tree.nodes, material.node_tree.links
surface = nodes["Principled BSDF"]
surface.inputs["Emission Strength"].default_value = 1


def add_texture(name, uv_set, socket):
    image = bpy.data.images.new(name, TEXELS, TEXELS)
    image.pixels = [
        value for _ in range(TEXELS**2) for value in (rng.random(), rng.random(), rng.random(), 1)
    ]
    image.save(filepath=str(folder / f"{name}.png"))
    coordinates = nodes.new("ShaderNodeUVMap")
    coordinates.uv_map = uv_set
    texture = nodes.new("ShaderNodeTexImage")
    texture.image = bpy.data.images.load(str(folder / f"{name}.png"))
    links.new(coordinates.outputs["UV"], texture.inputs["Vector"])
    links.new(texture.outputs["Color"], surface.inputs[socket])
    return texture


textures = {
    "color": add_texture("color", "First", "Base Color"),
    "emission": add_texture("emission", "Second", "Emission Color"),
}
bpy.ops.wm.usd_export(filepath=str(folder / "card.usda"))
bpy.ops.export_scene.gltf(filepath=str(folder / "card.glb"))
bpy.ops.wm.alembic_export(filepath=str(folder / "card.abc"), start=1, end=1, as_background_job=False)

bpy.ops.object.camera_add(location=(0, -5, 0), rotation=(1.5707963, 0, 0))
scene.camera = bpy.context.object
scene.camera.data.type = "ORTHO"
scene.camera.data.ortho_scale = 2
scene.render.engine = "CYCLES"
scene.render.resolution_x = scene.render.resolution_y = SIDE
scene.render.image_settings.file_format = "OPEN_EXR"
scene.cycles.samples = 4
scene.cycles.filter_width = 0.01
scene.cycles.use_denoising = False

expected = {}
for name, texture in textures.items():
    texture.interpolation = "Closest"
    links.new(texture.outputs["Color"], nodes["Material Output"].inputs["Surface"])
    scene.render.filepath = str(folder / f"{name}.exr")
    bpy.ops.render.render(write_still=True)
    values = list(bpy.data.images.load(scene.render.filepath).pixels)
    starts = [4 * (row * SIDE + column) for row in reversed(CENTRES) for column in CENTRES]
    expected[name] = [values[start : start + 3] for start in starts]
(folder / "expected.json").write_text(json.dumps(expected))
