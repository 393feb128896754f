"""Exports a scaled, subdivided sheet that an image displaces, as sheet.usda in a folder.

`expected.json` has what Cycles sees at each pixel from the top left: the normal in the axes of Tetrace, and how far
the surface is in front of the origin.
"""

import json
import math
import sys
from pathlib import Path

import bpy
import numpy as np

SIDE, TEXELS = 32, 256
folder = Path(sys.argv[1])
bpy.ops.wm.read_factory_settings(use_empty=True)
scene = bpy.context.scene

v, u = (np.mgrid[0:TEXELS, 0:TEXELS] + 0.5) / TEXELS
heights = 0.5 + 0.3 * np.sin(14 * u + 1) * np.cos(9 * v) + 0.2 * v
picture = bpy.data.images.new("heights", TEXELS, TEXELS, float_buffer=True, is_data=True)
picture.pixels = np.stack([heights, heights, heights, np.ones_like(heights)], -1).ravel().tolist()
picture.file_format = "OPEN_EXR"
picture.save(filepath=str(folder / "heights.exr"))
picture = bpy.data.images.load(str(folder / "heights.exr"))
picture.colorspace_settings.name = "Non-Color"

# The sheet is arched, so that its normals differ.
bpy.ops.mesh.primitive_grid_add(x_subdivisions=4, y_subdivisions=4, size=1, rotation=(math.pi / 2, 0, 0))
sheet = bpy.context.object
sheet.scale = (2, 2, 2)
for vertex in sheet.data.vertices:
    vertex.co.z = -0.8 * vertex.co.x**2
sheet.data.shade_smooth()
sheet.modifiers.new("smooth", "SUBSURF").render_levels = 6

material = bpy.data.materials.new("relief")
material.displacement_method = "DISPLACEMENT"
sheet.data.materials.append(material)
nodes, links = material.node_tree.nodes, material.node_tree.links
texture, displacement = nodes.new("ShaderNodeTexImage"), nodes.new("ShaderNodeDisplacement")
texture.image = picture
displacement.inputs["Midlevel"].default_value = 0.4
displacement.inputs["Scale"].default_value = 0.12
links.new(texture.outputs["Color"], displacement.inputs["Height"])
links.new(displacement.outputs[0], nodes["Material Output"].inputs["Displacement"])
bpy.ops.wm.usd_export(filepath=str(folder / "sheet.usda"), generate_materialx_network=True)

bpy.ops.object.camera_add(location=(0, -5, 0), rotation=(math.pi / 2, 0, 0))
scene.camera = bpy.context.object
scene.camera.data.type = "ORTHO"
scene.camera.data.ortho_scale = 1.2
scene.render.engine = "CYCLES"
scene.render.resolution_x = scene.render.resolution_y = SIDE
scene.render.image_settings.file_format = "OPEN_EXR"
scene.render.filepath = str(folder / "seen.exr")
scene.cycles.samples = 1
scene.cycles.filter_width = 0.01
scene.cycles.use_denoising = False


def seen(output):
    """One of the Geometry node's vectors, which the sheet emits with one added."""
    raised, glow = nodes.new("ShaderNodeVectorMath"), nodes.new("ShaderNodeEmission")
    raised.inputs[1].default_value = (1, 1, 1)
    links.new(nodes.new("ShaderNodeNewGeometry").outputs[output], raised.inputs[0])
    links.new(raised.outputs[0], glow.inputs["Color"])
    links.new(glow.outputs[0], nodes["Material Output"].inputs["Surface"])
    bpy.ops.render.render(write_still=True)
    pixels = np.array(bpy.data.images.load(scene.render.filepath).pixels).reshape(SIDE, SIDE, 4)
    return pixels[::-1, :, :3].reshape(-1, 3) - 1


normals, positions = seen("Normal"), seen("Position")
rows = np.stack([normals[:, 0], normals[:, 2], -normals[:, 1], -positions[:, 1]], -1)
(folder / "expected.json").write_text(json.dumps(rows.tolist()))
